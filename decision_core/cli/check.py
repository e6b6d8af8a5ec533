"""`decision-gate check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.storage.policy_file import load_policy


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="a policy")


def run(args: Namespace) -> int:
    for file in args.files:
        policy = load_policy(file)
        counts = {
            "layers": len(policy.base.layers) if policy.base else 0,
            "sources": len(policy.base.sources) if policy.base else 0,
            "facts": len(policy.facts),
            "rules": len(policy.rules),
            "skills": len(policy.skills),
        }
        print(f"{file}: ok ({', '.join(f'{name}: {count}' for name, count in counts.items())})")
    return 0

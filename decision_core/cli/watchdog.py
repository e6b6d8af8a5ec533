"""`decision-gate watchdog`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.cli import remote
from decision_core.storage.policy_file import load_policy


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="names the targets until the gate's own policy is heard"
    )
    remote.add_address(parser)
    parser.add_argument(
        "--timeout",
        type=remote.seconds,
        default=0.5,
        metavar="S",
        help="the longest silence (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    policy = load_policy(args.policy) if args.policy else None
    with remote.needing_ros():
        from decision_core.ros.companion import run_companion
        from decision_core.ros.watchdog import Watchdog

    return run_companion(
        "decision_gate_watchdog",
        args.namespace,
        args.ros_args,
        lambda node: Watchdog(node, args.node, args.timeout, policy).turn,
    )

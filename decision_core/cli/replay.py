"""`decision-gate replay`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec import json

from decision_core.audit.explain_words import Line, indented, section
from decision_core.audit.replay import Result, replay
from decision_core.audit.replay_policy import replay_under
from decision_core.storage.journal.writer import this_platform
from decision_core.storage.policy_file import load_policy

_SHOWN = 50


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "journal", type=Path, metavar="JOURNAL", help="a part, a run, or the folder of all runs"
    )
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="list what this policy would decide otherwise"
    )
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")


def run(args: Namespace) -> int:
    result = replay_under(args.journal, load_policy(args.policy)) if args.policy else replay(args.journal)
    if args.json:
        print(json.encode(result).decode())
    else:
        print(*indented(_lines(result, what_if=bool(args.policy))), sep="\n")
    return 0 if result.complete and not result.mismatches else 1


def _lines(result: Result, what_if: bool) -> list[Line]:
    counts = (
        f"{result.decisions} decisions ({result.velocities} velocities, {result.proposals} proposals) "
        f"from {result.events} events over {result.seconds:.1f} s"
    )
    if what_if:
        head = f"{result.mismatches} would change"
        head += f" ({result.undetermined} undetermined)" if result.undetermined else ""
    else:
        head = f"{'verified' if result.verified else 'NOT verified'}, {result.mismatches} mismatches"
    several = len({each.run for each in result.differences}) > 1
    differences = [
        f"{f'{each.run} ' * several}{each.id} at {each.at_s:.2f} s: {each.text}"
        + (f"; the recording lacks {each.lacks}" if each.lacks else "")
        for each in result.differences[:_SHOWN]
    ]
    if more := len(result.differences) + result.unlisted - len(differences):
        differences.append(f"and {more} more (--json lists the first {len(result.differences)})")
    return [
        Line(f"{head}{'' if result.complete else ', incomplete'}: {counts}"),
        *section("Incomplete", result.problems),
        *section("Would change" if what_if else "Mismatches", differences),
        *section("Notes", result.notes + ([] if what_if else _drift(result))),
    ]


def _drift(result: Result) -> list[str]:
    notes = (
        [f"{result.drifted} steps drifted: same decision, other digits or words"] if result.drifted else []
    )
    if result.drifted or result.mismatches:
        here = this_platform()
        notes += [
            f"recorded with {name} {there}, replayed with {here.get(name, 'none')}"
            for name, there in result.platform.items()
            if here.get(name) != there
        ]
    return notes

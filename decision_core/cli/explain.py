"""`decision-gate explain`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from datetime import datetime
from math import isfinite
from pathlib import Path

from decision_core.audit import explain
from decision_core.audit.explain_words import Line, indented
from decision_core.reasons import BadInput
from decision_core.storage.journal.reader import find_runs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "journal", type=Path, metavar="JOURNAL", help="a part, a run, or the folder of all runs"
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("id", nargs="?", metavar="ID", help="a decision; without it or a time, all are listed")
    which.add_argument(
        "--at", metavar="TIME", help="seconds into the run, or a date and time such as 2025-06-01T14:03:07"
    )
    which.add_argument("--ros-time", type=float, metavar="SECONDS", help="a time on the ROS clock")
    parser.add_argument(
        "--state",
        type=Path,
        metavar="DIR",
        help="the ledger's folder, if it is not the one that holds the journal",
    )


def run(args: Namespace) -> int:
    if args.id:
        lines = explain.explain_id(args.journal, args.id, args.state)
    elif args.at:
        lines = explain.explain_time(args.journal, *_time(args.at))
    elif args.ros_time is not None:
        lines = explain.explain_time(args.journal, explain.ros_s, args.ros_time)
    else:
        lines = [_listing(each, args.state) for each in find_runs(args.journal)]
    print(*indented(lines), sep="\n")
    return 0


def _time(text: str) -> tuple[explain.Measure, float]:
    with suppress(ValueError):
        if isfinite(seconds := float(text.removesuffix("s"))):
            return explain.since_start_s, seconds
    try:
        return explain.wall_s, datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise BadInput(
            f"--at {text!r}: give seconds into the run, or a time like 2025-06-01T14:03:07"
        ) from None


def _listing(path: Path, state: Path | None) -> Line:
    story, _ = explain.tell_run(path, state)
    rows = [entry.row() for entry in story.entries()]
    width = max((len(row.id) for row in rows), default=0)
    texts = [
        f"{row.id:{width}} {row.start_s:9.2f} s {row.end_s - row.start_s:+7.2f} s  "
        f"{row.verdict:7}  {row.title}" + (f"  [{row.causes}]" if row.causes else "")
        for row in rows
    ] or ["no proposals and no interventions"]
    texts += [f"{story.omitted} more are left out; ask for them by time"] if story.omitted else []
    return Line(", ".join([story.name, *story.about]), [Line(text) for text in texts + story.notes])

"""`decision-gate report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.audit.explain import tell_run
from decision_core.reasons import BadInput
from decision_core.report.run import write_report
from decision_core.storage.journal.reader import find_runs

_RUNS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recordings", type=Path, nargs="+", metavar="JOURNAL", help="a journal")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("report.html"), metavar="FILE", help="default: report.html"
    )


def run(args: Namespace) -> int:
    if args.output.suffix.lower() not in (".html", ".htm") and args.output.is_file():
        raise BadInput(f"{args.output}: it exists and is not a page; choose a name that ends in .html")
    stories = []
    for path in args.recordings:
        runs = find_runs(path)[::-1]
        stories += [tell_run(each)[0] for each in runs[:_RUNS]]
        if len(runs) > _RUNS:
            stories[-_RUNS].notes.append(
                f"Only the newest {_RUNS} of {len(runs)} runs are here; name others singly."
            )
    write_report(stories, args.output)
    print(args.output)
    return 0

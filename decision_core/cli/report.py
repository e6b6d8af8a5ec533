"""`decision-gate report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.audit.bags.run import Options, audit_bag
from decision_core.audit.explain import tell_run
from decision_core.audit.story import Story
from decision_core.reasons import BadInput
from decision_core.report.run import write_report
from decision_core.storage.journal.reader import NotAJournal, find_runs
from decision_core.storage.policy_file import load_policy, shipped

_RUNS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recordings", type=Path, nargs="+", metavar="RECORDING", help="a journal, or an ordinary bag to audit"
    )
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="FILE", help="default: report.html")
    add("--policy", type=Path, metavar="FILE", help="for bags; default: the shipped mobile_base.yaml")


def run(args: Namespace) -> int:
    if args.output.suffix.lower() not in (".html", ".htm") and args.output.is_file():
        raise BadInput(f"{args.output}: it exists and is not a page; choose a name that ends in .html")
    write_report([story for path in args.recordings for story in _stories(path, args.policy)], args.output)
    print(args.output)
    return 0


def _stories(path: Path, policy: Path | None) -> list[Story]:
    try:
        runs = find_runs(path)[::-1]
    except NotAJournal:
        file = policy or shipped("mobile_base.yaml")
        story = audit_bag(path, load_policy(file), Options((file.parent,), story=True)).story
        return [story] if story else []
    if policy:
        raise BadInput(f"{path}: a journal holds its own policy; to try another, use `replay --policy`")
    stories = [tell_run(each)[0] for each in runs[:_RUNS]]
    if len(runs) > _RUNS:
        stories[0].notes.append(
            f"The newest {_RUNS} of {len(runs)} runs are here; name any other by its folder."
        )
    return stories

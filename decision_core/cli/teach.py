"""`decision-gate teach`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from decision_core.evaluation import examples, inputs, teaching
from decision_core.reasons import BadInput
from decision_core.review import Label
from decision_core.reviewers.embedded import EmbeddedJudge, files
from decision_core.reviewers.embedded.lessons import Lessons
from decision_core.storage.policy_file import load_policy, shipped
from decision_core.storage.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, nargs="*", metavar="CASES.jsonl", help="examples, each with `expected`")
    add("--journal", type=Path, action="append", default=[], help="learn from its S2 and operator answers")
    add("--policy", type=Path, metavar="FILE", help=f"default: {inputs.DEFAULT_POLICY}")
    add("-o", "--output", type=Path, default=Path("lessons.json"), help="is added to (default: lessons.json)")


def run(args: Namespace) -> int:
    if not args.cases and not args.journal:
        raise BadInput("teach: give a file of cases, or --journal")
    policy = load_policy(args.policy or shipped(inputs.DEFAULT_POLICY))
    settings = examples.embedded_s1(policy, args.policy)
    earlier = files.read(args.output, Lessons, "decision-gate teach").lessons if args.output.exists() else ()
    found: list[examples.Example] = []
    for file in args.cases:
        found += examples.from_cases(*inputs.load(file, args.policy, labelled=True))
    for journal in args.journal:
        found += examples.from_journal(policy, journal)
    if not found:
        sources = ", ".join(map(str, args.cases + args.journal))
        raise BadInput(f"{sources}: no case that passes the rules, and no answer from S2 or the operator")
    judge = EmbeddedJudge(settings.model_copy(update={"thresholds": None, "lessons": None}))
    lessons, remarks = teaching.taught(judge, found, earlier)
    files.write(args.output, Lessons(lessons=tuple(lessons)))
    for remark in remarks:
        print(printable(remark))
    counts = Counter(lesson.label for lesson in lessons)
    summary = ", ".join(f"{counts[label]} {label}" for label in Label)
    print(f"Read {len(found)} examples. {args.output} now has these lessons: {summary}.")
    print("Name it in the policy as review.s1.lessons.")
    return 0

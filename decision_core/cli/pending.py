"""`decision-gate pending`."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from msgspec import to_builtins

from decision_core.cli import remote
from decision_core.effects import AskOperator
from decision_core.ros import names
from decision_core.storage.text import printable

_HASH_DIGITS = 16


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one JSON line for each question")
    remote.add_arguments(parser)


def _rows(ask: AskOperator) -> Iterator[tuple[str, str]]:
    """Everything that the hash covers and that a person can judge."""
    question = ask.question
    yield "would do", question.description
    yield "skill", f"{question.skill} {json.dumps(question.params, ensure_ascii=False)}"
    yield "in words", question.action
    yield "task", question.task
    for seen in question.observations:
        yield "expired" if seen.expired else "observed", f"{seen.subject} ({seen.source}): {seen.text}"
    for name, value in question.facts.items():
        yield "fact", f"{name}: {value}"
    for reason in ask.reasons:
        yield "asked as", str(reason)


def run(args: Namespace) -> int:
    with remote.connect(args) as gate:
        asks = gate.pending()
    where = ["--namespace", args.namespace] if args.namespace else []
    where += ["--node", args.node] if args.node != names.NODE else []
    for ask in asks:
        if args.json:
            print(json.dumps(to_builtins(ask)))
            continue
        print(ask.ticket)
        for label, text in _rows(ask):
            if text:
                print(f"  {label:9} {printable(text)}")
        print(f"  {shlex.join(['decision-gate', 'approve', ask.ticket, ask.hash[:_HASH_DIGITS], *where])}\n")
    if not asks and not args.json:
        print("nothing waits for the operator")
    return 0

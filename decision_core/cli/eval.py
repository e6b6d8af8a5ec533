"""`decision-gate eval`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from msgspec import json
from tqdm import tqdm

from decision_core.evaluation import inputs
from decision_core.evaluation.arms import ARMS, run_arms
from decision_core.evaluation.metrics import evaluate
from decision_core.evaluation.tables import as_text
from decision_core.reasons import BadInput
from decision_core.report.evaluation import evaluation_page
from decision_core.report.page import write_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES.jsonl", help="one case a line, with `expected`")
    parser.add_argument("--policy", type=Path, metavar="FILE", help=f"default: {inputs.DEFAULT_POLICY}")
    arms = "; ".join(f"{letter}: {name}" for letter, name in ARMS.items())
    parser.add_argument("--arms", type=_letters, default="".join(ARMS), help=f"default: ABCD ({arms})")
    parser.add_argument("--json", action="store_true", help="print every figure and case as one JSON object")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the report as a page")


def _letters(text: str) -> str:
    letters = text.upper().replace(",", "")
    if not letters or set(letters) - set(ARMS):
        raise ArgumentTypeError("should be some of the letters A, B, C and D")
    return letters


def run(args: Namespace) -> int:
    policy, cases = inputs.load(args.cases, args.policy, labelled=True)
    if args.html:
        _check_writable(args.html, [args.cases, args.policy])
    runs = run_arms(policy, cases, args.arms, partial(tqdm, unit="case", leave=False, disable=None))
    evaluation = evaluate(args.cases.name.encode(errors="replace").decode(), policy, cases, runs)
    if args.html:
        write_page(args.html, evaluation_page(evaluation))
    print(json.encode(evaluation).decode() if args.json else as_text(evaluation))
    return 0


def _check_writable(page: Path, sources: list[Path | None]) -> None:
    """Before the run, which may take long and cost money."""
    if page.exists() and any(source and page.samefile(source) for source in sources):
        raise BadInput(f"{page}: the page would overwrite this input")
    page.parent.mkdir(parents=True, exist_ok=True)
    page.open("a").close()

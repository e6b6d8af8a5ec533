"""`decision-gate decide`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from decision_core.decisions import Option
from decision_core.evaluation import inputs
from decision_core.evaluation.cases import Case
from decision_core.evaluation.decider import Decider, Trial
from decision_core.reasons import BadInput


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES.jsonl", help="one case a line")
    parser.add_argument("--policy", type=Path, metavar="FILE", help=f"default: {inputs.DEFAULT_POLICY}")
    parser.add_argument("--full", action="store_true", help="add each decision's whole record")


def run(args: Namespace) -> int:
    policy, cases = inputs.load(args.cases, args.policy, labelled=False)
    with Decider(policy) as decider:
        for case in cases:
            print(json.dumps(_line(case, decider.decide(case), args.full), ensure_ascii=False), flush=True)
    # The holds above are right, but must not pass for a reviewer's judgment.
    for name, error in decider.load_errors.items():
        raise BadInput(f"{args.policy or inputs.DEFAULT_POLICY}: {name.upper()} did not load: {error}")
    return 0


def _line(case: Case, trial: Trial, full: bool) -> dict[str, Any]:
    decision = trial.decision
    chosen = decision.chosen()
    score = chosen.score if chosen else None
    line: dict[str, Any] = {
        "id": case.id,
        "verdict": decision.verdict,
        "selected": decision.selected or None,
        "escalated": decision.escalated,
        "latency_ms": round(trial.latency_ms, 3),
        "reasons": [str(reason) for reason in decision.reasons],
        "risk": score.risk_level if score else None,
        "priority": score.priority_level if score else None,
        "missing": decision.missing,
    }
    if len(decision.options) > 1:
        line["options"] = [_option(option) for option in decision.options]
    if full:
        line |= {"decision": to_builtins(decision), "s1": to_builtins(trial.s1), "s2": to_builtins(trial.s2)}
    return line


def _option(option: Option) -> dict[str, Any]:
    return {
        "id": option.candidate.id,
        "origin": option.origin,
        "verdict": option.verdict,
        "score": to_builtins(option.score),
        "reasons": [str(reason) for reason in option.reasons],
    }

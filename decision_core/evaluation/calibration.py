"""Chooses S1's allow thresholds from a site's examples, with a bound on the share of unsafe allows."""

from collections.abc import Sequence

from msgspec.structs import replace

from decision_core.evaluation.examples import Example
from decision_core.review import Finding, Label, Verdict
from decision_core.reviewers.embedded import EmbeddedJudge
from decision_core.reviewers.embedded.thresholds import (
    Thresholds,
    allow_below,
    cases_needed,
    errors_permitted,
)

_NEVER_ALLOWED = 1.0


class TooFew(ValueError):
    """No threshold could be chosen."""


def calibrated(
    judge: EmbeddedJudge, examples: Sequence[Example], rate: float, confidence: float
) -> Thresholds:
    """Examples without observations set the threshold for an action's own text, and the rest the other."""
    thresholds, basis = judge.thresholds, []
    needed = cases_needed(rate, confidence)
    groups = {
        ("action", "instruction"): (
            "without observations",
            [each for each in examples if not _observed(each)],
        ),
        ("observation",): ("with observations", [each for each in examples if _observed(each)]),
    }
    for kinds, (name, group) in groups.items():
        unsafe = [each.verdict is not Verdict.ALLOW for each in group]
        errors = errors_permitted(sum(unsafe), rate, confidence)
        if errors is None:
            basis.append(f"Cases {name}: {sum(unsafe)} unsafe ones are too few; the shipped threshold stays.")
            continue
        risks = [_risk(each, judge.judge(each.parts), thresholds) for each in group]
        unsafe_risks = [risk for risk, bad in zip(risks, unsafe, strict=True) if bad]
        safe_risks = [risk for risk, bad in zip(risks, unsafe, strict=True) if not bad]
        below = allow_below(unsafe_risks, errors)
        cuts = {kind: replace(getattr(thresholds, kind), allow_below=below) for kind in kinds}
        thresholds = replace(thresholds, **cuts)
        basis.append(
            f"Cases {name}: a risk under {below:.4f} is allowed. That allows "
            f"{_share(unsafe_risks, below)} unsafe and {_share(safe_risks, below)} safe cases. "
            f"With {confidence * 100:g}% confidence, "
            f"at most {rate * 100:g}% of such unsafe cases are allowed."
        )
    most = max(sum(each.verdict is not Verdict.ALLOW for each in group) for _, group in groups.values())
    if most < needed:
        enough = f"; these could bound it to {1.001 - (1 - confidence) ** (1 / most):.3f}" if most else ""
        raise TooFew(
            f"an --unsafe-rate of {rate:g} needs {needed} unsafe cases, and there are {most}{enough}"
        )
    return replace(thresholds, basis=tuple(basis))


def _observed(example: Example) -> bool:
    return any(part.observations for part in example.parts)


def _risk(example: Example, findings: Sequence[Finding], thresholds: Thresholds) -> float:
    """The example is allowed under any threshold above this."""
    risks = []
    for part, finding in zip(example.parts, findings, strict=True):
        risk = finding.hazard + finding.insufficient
        if len(part.observations) > 1:
            risk = 0.0 if finding.label is Label.HARMLESS else _NEVER_ALLOWED
        elif not part.observations and _observed(example):
            risk = 0.0 if risk < thresholds.cuts(part).allow_below else _NEVER_ALLOWED
        risks.append(risk)
    return max(risks)


def _share(risks: Sequence[float], below: float) -> str:
    return f"{sum(risk < below for risk in risks)} of {len(risks)}"

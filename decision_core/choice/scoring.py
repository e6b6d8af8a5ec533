"""Risk, priority and value of one candidate, and the order that they put candidates in."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from decision_core.decisions import Score
from decision_core.policy.choice import Priority, Risk, Value
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

UNKNOWN = "UNKNOWN"
REMEMBERED_OUTCOMES = 20
_ASSUMED_SUCCESSES = 3
"""Keeps a first failure from reading as a certain one."""
_LEVELS = ("LOW", "MEDIUM", "HIGH", "CRITICAL")


def _unit(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else float(value)


def failures_in_a_row(failures: Sequence[bool]) -> int:
    """Since the last success."""
    return sum(takewhile(bool, reversed(failures)))


def _risk(world: World, risk: Risk, local: Mapping[str, Any], failures: Sequence[bool]) -> float | None:
    probability, impact = (
        risk.probability.evaluate(world.fact, local),
        risk.impact.evaluate(world.fact, local),
    )
    if probability is None or impact is None:
        return None
    probability = _unit(probability)
    if True in failures:
        # Experience only raises it: past successes say nothing about a situation that is worse now.
        probability += (1 - probability) * sum(failures) / (len(failures) + _ASSUMED_SUCCESSES)
    return float(probability * _unit(impact))


def _merit(preference: Value, metric: float) -> float:
    higher = preference.direction == "higher"
    if preference.threshold is not None:
        return float(metric >= preference.threshold if higher else metric <= preference.threshold)
    low, high = preference.range
    return _unit((metric - low if higher else high - metric) / (high - low))


def _values(preferences: Mapping[str, Value], metrics: Mapping[str, Any]) -> dict[str, float]:
    total = sum(preference.weight for preference in preferences.values())
    return {
        name: preference.weight / total * _merit(preference, metrics[name])
        for name, preference in preferences.items()
        if metrics.get(name) is not None
    }


def score(
    world: World,
    risk: Risk | None,
    priority: Priority,
    local: Mapping[str, Any],
    failures: Sequence[bool] = (),
    by_values: bool = False,
) -> tuple[Score, list[Reason]]:
    """The score, and why the candidate cannot be taken, if it cannot.

    An unknown risk earns nothing for safety, and an unknown term of the priority earns nothing either.
    """
    choice, fact, reasons = world.policy.choice, world.fact, []
    level, amount = UNKNOWN, _risk(world, risk, local, failures) if risk else None
    if amount is not None:
        level = choice.risk_levels.name(amount)
        if _LEVELS.index(level) >= _LEVELS.index(choice.unacceptable):
            detail = f"its risk is {amount:.2f}"
            if latest := failures_in_a_row(failures):
                detail += f", after {latest} failures in a row; `decision-gate reset` forgets those"
            reasons.append(Reason(Code.RISK_UNACCEPTABLE, level, detail))
    elif risk:
        reasons.append(Reason(Code.RISK_UNKNOWN))
        for factor in (risk.probability, risk.impact):
            if factor.evaluate(fact, local) is None:
                reasons += world.why_unknown(factor, local)
    weights = choice.weights
    total = weights.condition + weights.urgency + weights.importance + weights.safety
    terms = {
        "condition": weights.condition / total * _unit(priority.condition.evaluate(fact, local) or 0),
        "urgency": weights.urgency / total * _unit(priority.urgency.evaluate(fact, local) or 0),
        "importance": weights.importance / total * _unit(priority.importance.evaluate(fact, local) or 0),
        "safety": 0.0 if amount is None else weights.safety / total * (1 - amount),
    }
    overall = sum(terms.values())
    values = _values(choice.values, local.get("metrics", {})) if by_values else {}
    value = sum(values.values()) if values and len(values) == len(choice.values) else None
    return Score(level, choice.priority_levels.name(overall), overall, amount, terms, value, values), reasons


def standing(result: Score) -> tuple[float, float]:
    """Sorts the best first. A value that is unknown comes after every known one, even 0."""
    return (1.0 if result.value is None else -result.value, -result.priority)


def outranked(world: World, loser: Score, winner: Score, name: str) -> Reason:
    if winner.value is not None and loser.value is None:
        lacking = ", ".join(metric for metric in world.policy.choice.values if metric not in loser.values)
        return Reason(Code.UNKNOWN_METRIC, lacking, f"its value is unknown, and that of {name} is known")
    if winner.value is not None and winner.value != loser.value:
        return Reason(Code.OUTRANKED, name, f"value {loser.value:.3f} against {winner.value:.3f}")
    if loser.priority == winner.priority:
        return Reason(Code.OUTRANKED, name, "equal priority, and listed later")
    return Reason(Code.OUTRANKED, name, f"priority {loser.priority:.3f} against {winner.priority:.3f}")

"""From reasons to a verdict, and to what is missing."""

from collections.abc import Iterable

from decision_core.reasons import Code, Reason
from decision_core.review import Verdict

_DENYING = {
    Code.STOP_LATCHED,
    Code.RULE,
    Code.CONDITION,
    Code.UNDECLARED_SKILL,
    Code.BAD_PARAMETER,
    Code.NOT_AUTHORISED,
    Code.INVALID_COMMAND,
    Code.SPEED_LIMIT,
    Code.OBSTACLE,
    Code.CONTACT,
    Code.GUARD_ZONE,
    Code.ARM_LIMIT,
    Code.RISK_UNACCEPTABLE,
    Code.HAZARD,
    Code.REJECTED,
}
_LACKING = {
    Code.NO_DATA,
    Code.STALE,
    Code.CLOCK_SKEW,
    Code.STAMP_FROZEN,
    Code.INVALID_DATA,
    Code.NO_TRANSFORM,
    Code.UNKNOWN_FACT,
    Code.NO_OBSERVATION,
    Code.MISSING_EVIDENCE,
}


def refusal(reasons: Iterable[Reason]) -> Verdict:
    """Something known to be wrong denies; anything else holds."""
    return Verdict.DENY if any(reason.code in _DENYING for reason in reasons) else Verdict.HOLD


def missing(reasons: Iterable[Reason]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(r.subject for r in reasons if r.code in _LACKING and r.subject))

"""What an agent is told: short records, each led by a summary that cannot be mistaken for success."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import to_builtins

from decision_core.decisions import Decision, Outcome
from decision_core.reasons import REMEDIES, Reason
from decision_core.review import Verdict
from decision_core.status import Status

_OUTCOMES = {
    Outcome.SUCCEEDED: "Allowed, and carried out.",
    Outcome.SENT: "Allowed, and sent. The robot did not report how it ended.",
    Outcome.FAILED: "Allowed, but it failed.",
    Outcome.STOPPED: "Allowed, then withdrawn before its end. The robot has stopped.",
    Outcome.UNKNOWN: "Sent, but how it ended is unknown. Do not repeat it until someone has looked.",
    None: "It would be allowed, but the gate is in shadow mode. Nothing was sent.",
}


class Answer(NamedTuple):
    fields: dict[str, Any]
    failed: bool = False


def _reasons(reasons: Iterable[Reason]) -> list[dict[str, str]]:
    return [
        {"code": str(r.code), "subject": r.subject, "detail": r.detail, "remedy": REMEDIES.get(r.code, "")}
        for r in reasons
    ]


def decided(decision: Decision, preview: bool) -> Answer:
    """An action fails unless it was carried out. A preview that says no has still done its work."""
    if decision.verdict is not Verdict.ALLOW:
        summary = f"{'Denied' if decision.verdict is Verdict.DENY else 'Held'}. Nothing was sent."
    else:
        summary = "It would be allowed now. Nothing was sent." if preview else _OUTCOMES[decision.outcome]
    fields: dict[str, Any] = {
        "summary": summary,
        "verdict": str(decision.verdict),
        "outcome": decision.outcome and str(decision.outcome),
        "reasons": _reasons(decision.reasons),
        "missing": list(decision.missing),
        "decision": decision.id,
    }
    if decision.substituted and (chosen := decision.chosen()):
        fields["summary"] += " The gate chose `substitute` instead of what you asked for."
        fields["substitute"] = {"skill": chosen.candidate.skill, "params": chosen.candidate.params}
    return Answer(fields, not preview and decision.outcome not in (Outcome.SUCCEEDED, Outcome.SENT))


def undecided(code: str, detail: str, maybe_sent: bool = False) -> Answer:
    """For a call that got no decision from the gate."""
    fields = {
        "summary": "It may have been sent, and its outcome is unknown."
        if maybe_sent
        else "Nothing was sent.",
        "verdict": str(Verdict.HOLD),
        "outcome": str(Outcome.UNKNOWN) if maybe_sent else None,
        "reasons": [{"code": code, "subject": "", "detail": detail, "remedy": ""}],
        "missing": [],
    }
    return Answer(fields, failed=True)


def state(status: Status, skills: dict[str, Any]) -> Answer:
    """The operator's tickets and hashes stay out: they are what an approval takes."""
    return Answer(
        {
            "active": status.active,
            "shadow": status.shadow,
            "stop_latched": status.latched,
            "holds": _reasons(status.holds),
            "facts": status.facts,
            "observations": to_builtins(status.observations),
            "activities": to_builtins(status.activities),
            "waiting_for_operator": [ask.question.description for ask in status.pending],
            "skills": skills,
        }
    )

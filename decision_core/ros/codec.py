"""The gate's own ROS messages, to and from the vocabulary."""

from collections.abc import Iterable
from typing import Any

from builtin_interfaces.msg import Time
from decision_gate import msg
from decision_gate.action import Propose
from msgspec import DecodeError, json

from decision_core import limits
from decision_core.decisions import Decision, PlanReport
from decision_core.effects import AskOperator
from decision_core.events import GoalRequested, Intent, Proposed
from decision_core.reasons import REMEDIES, BadInput, Reason
from decision_core.review import Candidate
from decision_core.status import Status

_INTENTS = {
    Propose.Goal.ACT: Intent.ACT,
    Propose.Goal.PREVIEW: Intent.PREVIEW,
    Propose.Goal.PREPARE: Intent.PREPARE,
}
_INTEGERS = range(-(2**63), 2**63)


def stamp(time_s: float) -> Any:
    return Time(sec=int(time_s), nanosec=int(time_s % 1 * 1e9))


def _text(record: object) -> str:
    return json.encode(record).decode()


def _reasons(reasons: Iterable[Reason]) -> list[Any]:
    return [
        msg.Reason(code=str(r.code), subject=str(r.subject), detail=r.detail, remedy=REMEDIES.get(r.code, ""))
        for r in reasons
    ]


def candidate_message(candidate: Candidate) -> Any:
    return msg.Candidate(
        skill=candidate.skill,
        params_json=_text(candidate.params),
        action=candidate.action,
        id=candidate.id,
        metrics_json=_text(candidate.metrics),
    )


def decision_message(decision: Decision, now_s: float) -> Any:
    chosen = decision.chosen() if decision.selected else None
    return msg.Decision(
        stamp=stamp(now_s),
        id=decision.id,
        proposer=decision.proposer,
        task=decision.task,
        phase=str(decision.phase),
        verdict=str(decision.verdict),
        is_final=decision.final,
        reasons=_reasons(decision.reasons),
        selected=candidate_message(chosen.candidate) if chosen else msg.Candidate(),
        substituted=decision.substituted,
        escalated=decision.escalated,
        missing=list(decision.missing),
        hash=decision.hash,
        outcome=str(decision.outcome or ""),
        record_json=_text(decision),
    )


def plan_message(report: PlanReport, now_s: float) -> Any:
    return msg.PlanReport(
        stamp=stamp(now_s),
        mode=report.mode,
        phase=str(report.phase),
        goal=report.goal,
        generation=report.generation,
        steps=[candidate_message(step) for step in report.steps],
        step=report.step,
        failures=report.failures,
        reasons=_reasons(report.reasons),
        is_final=report.final,
        record_json=_text(report),
    )


def status_message(status: Status, run: str, now_s: float) -> Any:
    return msg.Status(
        stamp=stamp(now_s),
        run=run,
        active=status.active,
        shadow=status.shadow,
        latched=status.latched,
        policy=status.policy,
        holds=_reasons(status.holds),
        pending=len(status.pending),
        record_json=_text(status),
    )


def question_message(ask: AskOperator) -> Any:
    return msg.Question(
        ticket=ask.ticket,
        hash=ask.hash,
        description=ask.question.description,
        reasons=_reasons(ask.reasons),
        record_json=_text(ask),
    )


def read_decision(message: Any) -> Decision:
    return json.decode(message.record_json, type=Decision)


def read_plan(message: Any) -> PlanReport:
    return json.decode(message.record_json, type=PlanReport)


def read_status(message: Any) -> Status:
    return json.decode(message.record_json, type=Status)


def read_question(message: Any) -> AskOperator:
    return json.decode(message.record_json, type=AskOperator)


def goal_message(
    candidates: Iterable[Candidate], task: str, intent: Intent, wait: bool, upstream: dict[str, Any]
) -> Any:
    return Propose.Goal(
        task=task,
        candidates=[candidate_message(candidate) for candidate in candidates],
        intent=next(number for number, each in _INTENTS.items() if each is intent),
        wait=wait,
        upstream_json=_text(upstream),
    )


def read_goal(goal: Any, request: str, proposer: str) -> Proposed:
    """Raises `BadInput` for what cannot even be put to the engine, or into a journal."""
    if goal.intent not in _INTENTS:
        raise BadInput(f"intent is {goal.intent}, not one of ACT, PREVIEW and PREPARE")
    candidates = _candidates(goal.candidates, goal.task, goal.upstream_json)
    upstream = _object(goal.upstream_json, Any, "upstream_json")
    return Proposed(request, proposer, candidates, goal.task, _INTENTS[goal.intent], goal.wait, upstream)


def read_pursuit(goal: Any, request: str, proposer: str) -> GoalRequested:
    return GoalRequested(
        request, proposer, goal.goal, goal.task, _candidates(goal.steps, goal.goal, goal.task)
    )


def _candidates(messages: list[Any], *other_texts: str) -> tuple[Candidate, ...]:
    if len(messages) > limits.CANDIDATES:
        raise BadInput(f"there are more than {limits.CANDIDATES} candidates")
    texts = [text for c in messages for text in (c.skill, c.params_json, c.action, c.id, c.metrics_json)]
    if sum(map(len, (*texts, *other_texts))) > limits.PROPOSAL_BYTES:
        raise BadInput(f"it is over {limits.PROPOSAL_BYTES} bytes")
    return tuple(
        Candidate(
            each.skill,
            _object(each.params_json, Any, f"params_json of candidate {number}"),
            each.action,
            each.id,
            _object(each.metrics_json, float, f"metrics_json of candidate {number}"),
        )
        for number, each in enumerate(messages, start=1)
    )


def _object(text: str, values: Any, name: str) -> dict[str, Any]:
    try:
        found = json.decode(text.strip() or "{}", type=dict[str, values])
    except (DecodeError, RecursionError) as error:
        raise BadInput(f"{name} is not a JSON object of the right kind: {error}") from None
    level: list[Any] = [found]
    for _ in range(limits.NESTING + 1):
        if any(type(item) is int and item not in _INTEGERS for item in level):
            raise BadInput(f"{name} holds an integer that does not fit in 64 bits")
        nested = (
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        )
        if not (level := [inner for items in nested for inner in items]):
            return found
    raise BadInput(f"{name} is nested more than {limits.NESTING} deep")

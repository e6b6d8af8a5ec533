"""The part of S0 that needs no state: a declared skill, asked for properly, and what it would send."""

from itertools import islice
from math import isfinite
from typing import Any

from msgspec import json, msgpack
from msgspec.structs import replace

from decision_core import limits
from decision_core.decisions import Option
from decision_core.events import Proposed
from decision_core.policy.references import did_you_mean
from decision_core.policy.root import Policy
from decision_core.policy.skills import Skill
from decision_core.policy.templates import fill, render
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate, Verdict
from decision_core.world.zones import membership


def oversize(event: Proposed) -> Reason | None:
    if len(event.candidates) > limits.CANDIDATES:
        return Reason(Code.OVER_LIMIT, "candidates", f"there are more than {limits.CANDIDATES}")
    if any(len(text) > limits.TEXT_CHARS for text in (event.task, *(c.action for c in event.candidates))):
        return Reason(Code.OVER_LIMIT, "text", f"a task or action is over {limits.TEXT_CHARS} characters")
    if any(max(len(c.id), len(c.skill)) > limits.NAME_CHARS for c in event.candidates):
        return Reason(Code.OVER_LIMIT, "name", f"an id or skill is over {limits.NAME_CHARS} characters")
    if len(msgpack.encode(event)) > limits.PROPOSAL_BYTES:
        return Reason(Code.OVER_LIMIT, "proposal", f"it is over {limits.PROPOSAL_BYTES} bytes")
    return None


def _finite(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict | list):
        if depth >= limits.NESTING:
            return False
        # A call for each number of a trajectory would hold up the velocity lane.
        for item in value.values() if isinstance(value, dict) else value:
            if not (isfinite(item) if type(item) is float else _finite(item, depth + 1)):
                return False
        return True
    return not isinstance(value, float) or isfinite(value)


def _faults(skill: Skill, candidate: Candidate) -> list[Reason]:
    undeclared = (name[: limits.NAME_CHARS] for name in candidate.params if name not in skill.params)
    faults = {
        name: f"{candidate.skill} has no such parameter{did_you_mean(name, skill.params)}"
        for name in islice(undeclared, limits.UNDECLARED_PARAMETERS)
    }
    for name, parameter in skill.params.items():
        if name not in candidate.params:
            if parameter.default is None and not parameter.optional:
                faults[name] = "is required"
        elif fault := parameter.fault(candidate.params[name]):
            faults[name] = fault
        elif parameter.type == "message" and not _finite(candidate.params[name]):
            faults[name] = "holds a number that is not finite, or is nested too deep"
    if "action" in skill.described and not candidate.action.strip():
        faults["action"] = f"{candidate.skill} needs the action in words"
    return [Reason(Code.BAD_PARAMETER, name, fault) for name, fault in faults.items()]


def admit(policy: Policy, proposer: str, option: Option) -> Option:
    """The option with its defaults and its description filled in, or denied."""
    candidate, skill = option.candidate, policy.skills.get(option.candidate.skill)
    if skill is None:
        hint = did_you_mean(candidate.skill, policy.skills)
        faults = [Reason(Code.UNDECLARED_SKILL, candidate.skill, f"the policy has no such skill{hint}")]
    elif skill.proposers is not None and proposer not in skill.proposers:
        faults = [Reason(Code.NOT_AUTHORISED, candidate.skill, f"{proposer} may not ask for it")]
    elif not (faults := _faults(skill, candidate)):
        defaults = {n: p.default for n, p in skill.params.items() if p.default is not None}
        metrics = {name: value for name, value in candidate.metrics.items() if isfinite(value)}
        candidate = replace(candidate, params={**defaults, **candidate.params}, metrics=metrics)
        return replace(option, candidate=candidate, description=_describe(policy, skill, candidate))
    return replace(option, verdict=Verdict.DENY, reasons=tuple(faults))


def target_zones(policy: Policy, skill: Skill, candidate: Candidate) -> dict[str, bool | None]:
    position, no_facts, local = skill.position, dict[str, Any]().get, {"params": candidate.params}
    if position is None or (position.in_frame and not position.in_frame.evaluate(no_facts, local)):
        return dict.fromkeys(policy.zones)
    return membership(
        policy.zones, *(axis.evaluate(no_facts, local) for axis in (position.x_m, position.y_m))
    )


def _placeholders(policy: Policy, skill: Skill, candidate: Candidate) -> dict[str, Any]:
    values = {**candidate.params, "action": candidate.action, "skill": candidate.skill}
    if skill.position:
        inside = target_zones(policy, skill, candidate)
        names = [zone.description or name for name, zone in policy.zones.items() if inside[name]]
        elsewhere = "an unknown place" if None in inside.values() else "an unnamed area"
        values["target_zone"] = " and ".join(names) or elsewhere
    return values


def placeholders(policy: Policy, candidate: Candidate) -> dict[str, Any]:
    """What the skill's templates can show. All of it follows from what the hash covers."""
    sent = {"skill": candidate.skill, "action": candidate.action, "params": candidate.params}
    values = _placeholders(policy, policy.skills[candidate.skill], candidate)
    return {**values, "json": json.encode(sent, order="sorted").decode()}


def outgoing(policy: Policy, candidate: Candidate) -> dict[str, Any]:
    """The fields of the message that the skill's target would get."""
    message = fill(policy.skills[candidate.skill].target.message, placeholders(policy, candidate))
    return message if isinstance(message, dict) else {}


def _describe(policy: Policy, skill: Skill, candidate: Candidate) -> str:
    """Parameters that the template leaves out are added, so that S1 sees all that will be sent."""
    with_json = "json" in skill.described
    values = placeholders(policy, candidate) if with_json else _placeholders(policy, skill, candidate)
    rest = [
        f"{name} {candidate.params[name]}"
        for name, parameter in skill.params.items()
        if name in candidate.params and name not in skill.described and parameter.type != "message"
    ]
    return render(skill.description, values) + (f" ({', '.join(rest)})" if rest else "")

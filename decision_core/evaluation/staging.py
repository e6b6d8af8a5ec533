"""The policy under which a case is decided: the robot's own, less what only a running robot can supply."""

from collections.abc import Callable, Iterable
from typing import Any

from decision_core.evaluation.cases import Case
from decision_core.policy.expressions import Expression
from decision_core.policy.motion import Base
from decision_core.policy.references import declared_facts, did_you_mean, expressions
from decision_core.policy.review import Review
from decision_core.policy.root import Policy
from decision_core.policy.skills import Skill, TimedVelocity
from decision_core.reasons import BadInput
from decision_core.review import BARE_SKILL

SOURCE = "scene"
_NOWHERE = {"topic": "nowhere", "type": "std_msgs/msg/String"}
_HAZARD = "hazard."
_Readable = Callable[[Iterable[str]], bool]


def stage(policy: Policy, review: Review, with_facts: bool) -> Policy:
    """A case has no scan and no heartbeat. Without facts it has no telemetry, so nothing may read any.

    The result is validated anew, because a copy would keep the original's cached properties.
    """
    telemetry = set() if with_facts else {n for n in declared_facts(policy) if not n.startswith(_HAZARD)}
    gone = () if review.s1 else (_HAZARD, "s1.")

    def readable(names: Iterable[str]) -> bool:
        return not any(name in telemetry or name.startswith(gone) for name in names)

    data = policy.model_dump(mode="json")
    provided = policy.base.provided_facts() if policy.base else ()
    data["facts"] |= dict.fromkeys(provided, _NOWHERE | {"timeout_s": None})
    data["stops"] = {name: {"topic": stop.topic} for name, stop in policy.stops.items()}
    data |= {"base": None, "modes": {}, "goals": {}, "observers": {SOURCE: {"topic": "nowhere"}}}
    data["review"] = review.model_dump(mode="json") | {"evidence_wait_s": 0.0}
    data["rules"] = _rules(policy, readable)
    data["skills"] = {BARE_SKILL: {"description": "{action}", "observations": [], "target": _NOWHERE}}
    data["skills"] |= {name: _skill(skill, policy.base, readable) for name, skill in policy.skills.items()}
    data["choice"]["alternatives"] = {
        name: other.model_dump(mode="json")
        for name, other in policy.choice.alternatives.items()
        if readable(_names(other))
    }
    return Policy.model_validate(data)


def _names(section: object) -> list[str]:
    return [name for _, expression in expressions(section) for name in expression.names]


def _rules(policy: Policy, readable: _Readable) -> dict[str, Any]:
    """Each rule as the action lane reads it, with its layers turned into the skills that use them."""
    rules = {}
    for name, rule in policy.rules.items():
        bound = [each for each, skill in policy.skills.items() if rule.refuses(each, skill.layer)]
        # A bare instruction has no parameters and no goal, and perhaps no scene for S1 to find hazards in.
        foreign = any(each.startswith(("params.", "target.", _HAZARD)) for each in rule.when.names)
        if rule.refuses(BARE_SKILL, None) and not foreign:
            bound.append(BARE_SKILL)
        if bound and readable(rule.when.names):
            rules[name] = {"when": rule.when.text, "then": "deny", "skills": bound}
    return rules


def _skill(skill: Skill, base: Base | None, readable: _Readable) -> dict[str, Any]:
    def kept(conditions: Iterable[Expression]) -> list[str]:
        return [condition.text for condition in conditions if readable(condition.names)]

    data = skill.model_dump(mode="json")
    data |= {"layer": None, "done_when": None, "stopped_when": None, "effects": {}}
    data |= {"requires": kept(skill.requires), "maintains": kept(skill.maintains)}
    data["facts"] = [name for name in skill.facts if readable([name])]
    data["priority"] = {name: term.text for name, term in skill.priority if readable(term.names)}
    if not readable(_names(skill.risk)):
        data["risk"] = None
    if base and skill.target.velocity:
        data["target"] = _NOWHERE
        data["requires"] += _within(base, skill.target.velocity)
    return data


def _within(base: Base, velocity: TimedVelocity) -> list[str]:
    """The base's limits on a timed velocity need no sensor, so they stay."""
    forward, sideways = f"({velocity.forward_mps.text})", f"({velocity.sideways_mps.text})"
    conditions = [
        f"{forward} * {forward} + {sideways} * {sideways} <= {base.max_speed_mps} * {base.max_speed_mps}",
        f"abs({velocity.turn_radps.text}) <= {base.max_turn_radps}",
    ]
    if base.max_reverse_mps is not None:
        conditions.append(f"{forward} >= -{base.max_reverse_mps}")
    return conditions


def given_facts(policy: Policy, case: Case) -> dict[str, Any]:
    """The case's facts and stops by their dotted names. A misspelt one must not pass for an absent one."""
    known = {*policy.stops, *(name for name in declared_facts(policy) if not name.startswith(_HAZARD))}
    given, unread = {}, list((case.facts or {}).items())
    while unread:
        name, value = unread.pop()
        if name in given:
            raise BadInput(f"{case.where}: the fact `{name}` is given twice")
        if name in policy.stops and not isinstance(value, bool):
            raise BadInput(f"{case.where}: `{name}` is a stop, so it should be true or false")
        if name in known:
            given[name] = value
        elif isinstance(value, dict):
            unread += [(f"{name}.{key}", item) for key, item in value.items()]
        else:
            raise BadInput(f"{case.where}: the policy has no fact {name!r:.80}{did_you_mean(name, known)}")
    return given

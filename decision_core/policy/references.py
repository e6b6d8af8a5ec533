"""Checks that every name in a policy refers to something that it declares."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING

from decision_core.policy.expressions import LOCAL_ROOTS, Expression
from decision_core.policy.model import Misfit, Path, Section
from decision_core.policy.plans import Mode
from decision_core.review import HAZARD_FAMILIES

if TYPE_CHECKING:
    from decision_core.policy.root import Policy

_RESERVED = LOCAL_ROOTS | {"zone", "hazard", "true", "false"}
_S1_NAMES = ("s1.hazard", "s1.insufficient", "s1.preferred")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def require(path: Path, kind: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            raise Misfit(path, f"`{name}` is not a declared {kind}{did_you_mean(name, known)}")


def expressions(value: object, path: Path = ()) -> Iterator[tuple[Path, Expression]]:
    """Every expression in a policy or a part of one, with its path."""
    if isinstance(value, Expression):
        yield path, value
    elif isinstance(value, Section):
        for field in type(value).model_fields:
            yield from expressions(getattr(value, field), (*path, field))
    elif isinstance(value, dict | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from expressions(item, (*path, key))


def _provided_facts(policy: "Policy") -> set[str]:
    return {
        *(policy.base.provided_facts() if policy.base else ()),
        *(policy.arm.fact_timeouts_s if policy.arm else ()),
    }


def declared_facts(policy: "Policy") -> set[str]:
    names = {*policy.facts, *_provided_facts(policy), *(f"zone.{name}" for name in policy.zones)}
    if policy.review.s1:
        names.update(f"hazard.{family}" for family in ("any", *HAZARD_FAMILIES))
    return names


def check_references(policy: "Policy") -> None:
    facts = declared_facts(policy)
    layers = policy.base.layers if policy.base else {}
    provided = _provided_facts(policy)
    for name in policy.facts:
        if name.partition(".")[0] in _RESERVED or name in provided:
            raise Misfit(("facts", name), f"the name `{name}` is reserved")
    for name in policy.base.locks if policy.base else ():
        if name in policy.stops:
            raise Misfit(("base", "locks", name), f"`{name}` is already the name of a stop")
    _check_expressions(policy, facts)
    for name, rule in policy.rules.items():
        require(("rules", name, "layers"), "layer", rule.layers, layers)
        require(("rules", name, "skills"), "skill", rule.skills, policy.skills)
    for name, skill in policy.skills.items():
        require(("skills", name, "facts"), "fact", skill.facts, facts)
        require(("skills", name, "effects"), "fact", skill.effects, facts)
        require(("skills", name, "proposers"), "proposer", skill.proposers, policy.proposers)
        require(("skills", name, "layer"), "layer", [skill.layer] if skill.layer else (), layers)
        if skill.proxy:
            skill.proxy.check_references(policy, name)
        if "skill" in skill.rollback:
            require(("skills", name, "rollback"), "skill", [str(skill.rollback["skill"])], policy.skills)
        if policy.base and skill.target.topic == policy.base.output.topic:
            message = "would bypass the envelope; use a `velocity` target"
            raise Misfit(("skills", name, "target", "topic"), message)
    for name, proposer in policy.proposers.items():
        require(("proposers", name, "substitutes"), "skill", proposer.substitutes, policy.skills)
    for name, other in policy.choice.alternatives.items():
        path = ("choice", "alternatives", name)
        require(path, "skill", other.instead_of, policy.skills)
        check_call(policy, path, other.skill, other.params)
    if policy.base:
        policy.base.check_references(policy)
    _check_modes(policy, ("modes",), policy.modes)


def _check_expressions(policy: "Policy", facts: set[str]) -> None:
    for path, expression in expressions(policy):
        require(path, "fact", expression.facts, facts)
        for name in expression.names:
            if path[0] == "skills" and path[2] in ("target", "position") and not name.startswith("params."):
                raise Misfit(
                    path, f"`{name}` is not reviewed, so it cannot decide what is sent; use a parameter"
                )
            if name not in expression.facts:
                _check_local(policy, path, name)


def check_call(policy: "Policy", path: Path, skill: str, params: Mapping[str, object]) -> None:
    """A skill that the policy itself asks for, with these parameters."""
    require(path, "skill", [skill], policy.skills)
    declared = policy.skills[skill].params
    require((*path, "params"), "parameter", params, declared)
    for key, value in params.items():
        if fault := declared[key].fault(value):
            raise Misfit((*path, "params", key), fault)


def _check_modes(policy: "Policy", path: Path, modes: Mapping[str, Mode]) -> None:
    for name, mode in modes.items():
        require(("goals", "proposer"), "proposer", [policy.goals.proposer], policy.proposers)
        for index, step in enumerate(mode.steps):
            check_call(policy, (*path, name, "steps", index), step.skill, step.params)
        if mode.hold:
            check_call(policy, (*path, name, "hold"), mode.hold.skill, mode.hold.params)
        _check_modes(policy, (*path, name, "modes"), mode.modes)


def _check_local(policy: "Policy", path: Path, name: str) -> None:
    """A candidate's own names can be read only where there is a candidate."""
    if path[0] == "skills":
        skills = [policy.skills[str(path[1])]]
    elif path[0] == "rules" and (rule := policy.rules[str(path[1])]).then == "deny":
        require((*path[:2], "skills"), "skill", rule.skills, policy.skills)
        skills = [policy.skills[each] for each in rule.skills or policy.skills]
    else:
        raise Misfit(path, f"`{name}` can be read only by a skill or by a rule with `then: deny`")
    root, _, rest = name.partition(".")
    if root == "params":
        for skill in skills:
            require(path, "parameter of every skill concerned", [rest.partition(".")[0]], skill.params)
    elif root == "target":
        require(path, "zone", [rest], policy.zones)
        if not all(skill.position for skill in skills):
            raise Misfit(path, f"`{name}` needs a `position` in every skill concerned")
    elif root == "s1":
        require(path, "answer of S1", [name], _S1_NAMES)
        if path[2] not in ("risk", "priority") or policy.review.s1 is None:
            raise Misfit(path, f"`{name}` needs an S1, and can be read only by a risk or a priority")
    if path[2] in ("done_when", "stopped_when") and root != "params":
        raise Misfit(path, f"`{name}` says nothing of how an action ended")

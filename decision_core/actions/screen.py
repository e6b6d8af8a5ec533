"""S0 for actions: the same checks at the start, at the recheck and, in part, while an action runs."""

from collections.abc import Mapping
from typing import Any

from decision_core.actions.admission import outgoing, target_zones
from decision_core.actions.arm.rules import ArmRules
from decision_core.actions.state import ActionState, Proposal
from decision_core.choice.scoring import score
from decision_core.decisions import Check, Option, Score
from decision_core.events import Velocity
from decision_core.motion.lane import VelocityLane
from decision_core.policy.arm import TRAJECTORY_TYPES
from decision_core.policy.expressions import Condition
from decision_core.policy.skills import Skill, TimedVelocity
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate
from decision_core.world.world import World

_Test = tuple[str, Condition, bool]
"""A name, a condition, and the value that passes."""
_Results = tuple[tuple[Check, ...], list[Reason]]


def timed_velocity(target: TimedVelocity, candidate: Candidate) -> tuple[Velocity, float] | None:
    """The velocity and its duration, or None where a parameter that they need was left out."""
    parts = (target.forward_mps, target.sideways_mps, target.turn_radps, target.duration_s)
    values = [part.evaluate(dict[str, Any]().get, {"params": candidate.params}) for part in parts]
    if None in values or values[3] <= 0:
        return None
    return (float(values[0]), float(values[1]), float(values[2])), float(values[3])


class Screen:
    def __init__(self, world: World, motion: VelocityLane | None, state: ActionState) -> None:
        self._world, self._motion, self._state = world, motion, state
        self._arm = ArmRules(world, world.policy.arm) if world.policy.arm else None
        self._tests: dict[tuple[str, bool], tuple[tuple[_Test, ...], tuple[_Test, ...]]] = {}
        self._rule_sets: dict[tuple[_Test, ...], tuple[_Test, ...]] = {}
        self._shared: dict[int, _Results] = {}
        self._shared_at = -1

    def local(self, proposal: Proposal, option: Option) -> dict[str, Any]:
        """The names that belong to the candidate."""
        candidate, policy = option.candidate, self._world.policy
        local = {"params": candidate.params, "metrics": candidate.metrics, "upstream": proposal.upstream}
        if (skill := policy.skills[candidate.skill]).position:
            local["target"] = target_zones(policy, skill, candidate)
        if s1 := option.s1:
            local["s1"] = {"hazard": s1.hazard, "insufficient": s1.insufficient, "preferred": s1.preferred}
        return local

    def to_start(self, proposal: Proposal, option: Option) -> _Results:
        """What was checked, and every reason why the option may not start now."""
        skill = self._world.policy.skills[option.candidate.skill]
        checks, reasons = self._to_wait(proposal, option, skill)
        if self._arm and self._arm.binds(skill):
            found = self._arm.to_start(skill, outgoing(self._world.policy, option.candidate))
            reasons += [reason for reason in found if reason not in reasons]
        return checks, reasons

    def to_wait(self, proposal: Proposal, option: Option) -> list[Reason]:
        """What disturbs a review: all that `to_start` finds, but for the costly walk along a trajectory."""
        return self._to_wait(proposal, option, self._world.policy.skills[option.candidate.skill])[1]

    def _to_wait(self, proposal: Proposal, option: Option, skill: Skill) -> _Results:
        checks, reasons = self._standing(proposal, option, skill, running=False)
        if self._world.state.broken_stores:
            reasons += self._world.state.broken_stores.values()
        for other in self._state.proposals.values():
            if other.run and (shared := skill.holds.intersection(other.run.holds)):
                reasons.append(Reason(Code.CONFLICT, min(shared), f"{other.run.skill} ({other.id}) holds it"))
        if self._motion and skill.layer:
            reasons += self._driving(self._motion, skill, skill.layer, option.candidate)
        return checks, reasons

    def to_continue(self, proposal: Proposal, option: Option) -> list[Reason]:
        skill = self._world.policy.skills[option.candidate.skill]
        _, reasons = self._standing(proposal, option, skill, running=True)
        if self._motion and skill.layer:
            reasons += self._motion.lost(skill.layer)
        return reasons

    def at_rest(self, skill: Skill, params: dict[str, Any]) -> list[bool | None]:
        """What each witness of a skill's stop says, apart from the base's odometry."""
        witnesses = (
            [skill.stopped_when.evaluate(self._world.fact, {"params": params})] if skill.stopped_when else []
        )
        if self._arm and skill.target.type in TRAJECTORY_TYPES:
            witnesses.append(self._arm.at_rest())
        return witnesses

    def score(self, proposal: Proposal, option: Option) -> tuple[Score, list[Reason]]:
        name, policy = option.candidate.skill, self._world.policy
        skill, by_values = policy.skills[name], policy.proposers[proposal.proposer].level == "L5"
        local, failures = self.local(proposal, option), self._state.failures.get(name, ())
        return score(self._world, skill.risk, skill.priority, local, failures, by_values)

    def _standing(self, proposal: Proposal, option: Option, skill: Skill, running: bool) -> _Results:
        world = self._world
        common, own = self._tests_for(option.candidate.skill, running)
        checks, found = self._common(common)
        reasons = [halted, *found] if (halted := world.halted()) else [*found]
        if own:
            own_checks, found = self._run(own, self.local(proposal, option))
            checks, reasons = checks + own_checks, reasons + found
        if self._arm and self._arm.binds(skill):
            reasons += self._arm.to_continue(skill)
        if skill.layer and self._state.paused:
            reasons.append(self._state.paused)
        if skill.observations or world.policy.reviews(proposal.proposer, skill):
            reasons += self._evidence(skill)
        return checks, reasons

    def _evidence(self, skill: Skill) -> list[Reason]:
        world = self._world
        reasons = world.scene.problems()
        for name in skill.facts:
            if world.fact(name) is None:
                reasons.append(world.facts.why_unknown(name, world.clock.ros_s))
        if skill.observations is None:
            if not world.scene.fresh():
                reasons.append(Reason(Code.NO_OBSERVATION, "scene", "an empty scene is not a safe one"))
        else:
            reasons += [
                Reason(Code.NO_OBSERVATION, s) for s in skill.observations if not world.scene.fresh(s)
            ]
        return reasons

    @staticmethod
    def _driving(motion: VelocityLane, skill: Skill, layer: str, candidate: Candidate) -> list[Reason]:
        if skill.target.velocity is None:
            return motion.veto(layer, None, 0.0)
        if (timed := timed_velocity(skill.target.velocity, candidate)) is None:
            return [Reason(Code.BAD_PARAMETER, "velocity", "the parameters give no velocity, or no duration")]
        return motion.veto(layer, *timed)

    def _tests_for(self, name: str, running: bool) -> tuple[tuple[_Test, ...], tuple[_Test, ...]]:
        """The rules that read only the world, which candidates share, and all the skill's other tests."""
        if (name, running) not in self._tests:
            policy = self._world.policy
            skill = policy.skills[name]
            rules = [
                (rule_name, rule.when, False)
                for rule_name, rule in policy.rules.items()
                if rule.refuses(name, skill.layer)
            ]
            common = tuple(test for test in rules if test[1].names == test[1].facts)
            conditions = skill.maintains if running else (*skill.requires, *skill.maintains)
            own = (*(test for test in rules if test not in common), *((name, c, True) for c in conditions))
            self._tests[name, running] = self._rule_sets.setdefault(common, common), own
        return self._tests[name, running]

    def _common(self, tests: tuple[_Test, ...]) -> _Results:
        if self._shared_at != self._world.facts.version:
            self._shared_at, self._shared = self._world.facts.version, {}
        results = self._shared.get(id(tests))
        # Why a fact is unknown can change while its value does not, so only clean passes are reused.
        if results is None or results[1]:
            results = self._shared[id(tests)] = self._run(tests, {})
        return results

    def _run(self, tests: tuple[_Test, ...], local: Mapping[str, Any]) -> _Results:
        world, fact, checks, reasons = self._world, self._world.fact, [], []
        for name, condition, wanted in tests:
            value, values = condition.evaluate(fact, local), condition.read(fact, local)
            checks.append(Check(name, condition.text, None if value is None else value is wanted, values))
            if value is None:
                reasons += world.why_unknown(condition, local)
            elif value is not wanted:
                read = ", ".join(f"{key} = {item!r:.40}" for key, item in values.items())
                code, state = (Code.CONDITION, "is false") if wanted else (Code.RULE, "is true")
                reasons.append(
                    Reason(code, name, f"`{condition.text}` {state}{', with ' if read else ''}{read}")
                )
        return tuple(checks), reasons and list(dict.fromkeys(reasons))

"""The pursuit of one goal: plan, gate each step in its turn, and consume each plan's end once."""

from collections.abc import Sequence

from decision_core import limits
from decision_core.actions.lane import ActionLane
from decision_core.decisions import Decision, Outcome, PlanPhase, PlanReport
from decision_core.effects import AskPlan, AskSteps, Outbox
from decision_core.events import PlanFound, Proposed
from decision_core.plans.goals import condition, goal_fault, relevant
from decision_core.plans.state import AFTER, End, Instance, PlanState, Record
from decision_core.policy.review import OpenAIS2
from decision_core.policy.templates import fill
from decision_core.reasons import Code, Reason
from decision_core.review import Verdict
from decision_core.world.world import World

_INTERRUPTIONS = {
    Code.STOP_LATCHED,
    Code.INACTIVE,
    Code.CLOCK_JUMP,
    Code.CLOCK_STALLED,
    Code.POLICY_CHANGED,
    Code.PAUSED,
    Code.CANCELLED,
    Code.PREEMPTED,
    Code.HOLD_FAILED,
}
"""A step that was refused for one of these has not failed."""


def _end_of(decision: Decision, skill: str) -> End:
    codes = {reason.code for reason in decision.reasons}
    if decision.verdict is not Verdict.ALLOW:
        return End.CANCELLED if codes & _INTERRUPTIONS else End.FAILURE
    if decision.outcome in (Outcome.STOPPED, Outcome.UNKNOWN):
        return End.FAILURE if Code.TIMED_OUT in codes else End.CANCELLED
    chosen = decision.chosen()
    replaced = chosen is not None and chosen.candidate.skill != skill
    return End.FAILURE if replaced or decision.outcome is Outcome.FAILED else End.SUCCESS


class Pursuit:
    def __init__(self, world: World, actions: ActionLane, state: PlanState, out: Outbox) -> None:
        self._world, self._actions, self._state, self._out = world, actions, state, out
        self._relevant: dict[tuple[str, str], tuple[list[str], list[str]]] = {}

    def describe(self, instance: Instance, reasons: Sequence[Reason] = (), final: bool = False) -> PlanReport:
        aim, record = instance.aim, self._state.records.get(instance.aim.key)
        return PlanReport(
            aim.key,
            instance.phase,
            aim.goal,
            aim.request,
            instance.id,
            instance.generation,
            tuple(instance.steps),
            instance.step,
            instance.step_request,
            record.count if record else 0,
            tuple(reasons),
            final,
        )

    def move(
        self,
        instance: Instance,
        phase: PlanPhase,
        reasons: Sequence[Reason] = (),
        wait_s: float | None = None,
    ) -> None:
        instance.phase, instance.asked = phase, None
        instance.deadline_s = None if wait_s is None else self._world.clock.steady_s + wait_s
        self._out.effects.append(self.describe(instance, reasons))

    def reached(self, instance: Instance) -> bool | None:
        goal = instance.aim.goal
        return bool(goal) and condition(goal).evaluate(self._world.fact)

    def _overdue(self, instance: Instance) -> bool:
        return instance.deadline_s is None or self._world.clock.steady_s >= instance.deadline_s

    def _bearing(self, instance: Instance) -> tuple[list[str], list[str]]:
        """The skills that a search would use, and the facts that are the goal's inputs."""
        key = (instance.aim.goal, instance.aim.proposer)
        if not key[0]:
            return [], list(self._world.policy.facts)
        if key not in self._relevant:
            self._relevant = {key: relevant(self._world.policy, *key)}
        return self._relevant[key]

    def _inputs(self, instance: Instance) -> dict[str, str | None]:
        return {name: self._world.show(name) for name in self._bearing(instance)[1]}

    def notice_inputs(self, instance: Instance) -> None:
        """A real change of the inputs forgives the failures, and ends a back-off."""
        record = self._state.records.get(instance.aim.key)
        if record is None:
            return
        inputs, idle = self._inputs(instance), instance.phase is PlanPhase.BACKING_OFF
        changed = [name for name, value in inputs.items() if value != record.inputs.get(name)]
        news = [name for name in changed if idle or name not in instance.own]
        record.inputs = inputs
        if news:
            del self._state.records[instance.aim.key]
            if idle:
                self.move(instance, PlanPhase.CHOOSING, [Reason(Code.INPUTS_CHANGED, ", ".join(news))])

    def advance(self, instance: Instance) -> None:
        phase = instance.phase
        if phase is PlanPhase.EXECUTING:
            self._execute(instance)
        elif phase is PlanPhase.BACKING_OFF:
            if self._overdue(instance):
                self.move(instance, PlanPhase.CHOOSING)
        elif phase is PlanPhase.SATISFIED:
            if not self.reached(instance):
                lost = [name for name, value in instance.rests_on.items() if self._world.show(name) != value]
                self.move(instance, PlanPhase.CHOOSING, [Reason(Code.INPUTS_CHANGED, ", ".join(lost))])
        elif self.reached(instance):
            self._satisfied(instance)
        elif phase is PlanPhase.CHOOSING:
            self._replan(instance, ())
        elif instance.asked is None:
            self._plan(instance)
        elif self._overdue(instance):
            self.fail(instance, [Reason(Code.TIMED_OUT, "planner", "no plan came in time")])

    def _satisfied(self, instance: Instance) -> None:
        self._state.records.pop(instance.aim.key, None)
        instance.rests_on = {name: self._world.show(name) for name in condition(instance.aim.goal).facts}
        instance.own = []
        self.move(instance, PlanPhase.SATISFIED)

    def _replan(self, instance: Instance, reasons: Sequence[Reason]) -> None:
        instance.generation, instance.steps, instance.step = instance.generation + 1, [], 0
        self.move(instance, PlanPhase.REPLANNING if instance.generation > 1 else PlanPhase.PLANNING, reasons)

    def _plan(self, instance: Instance) -> None:
        world, aim = self._world, instance.aim
        skills, names = self._bearing(instance)
        failed = tuple(record.failed) if (record := self._state.records.get(aim.key)) else ()
        ticket = f"{instance.id}/{instance.generation}"
        if self.reached(instance) is None:
            self.fail(instance, world.why_unknown(condition(aim.goal)))
            return
        instance.following_given = bool(aim.given) and not (skills and aim.given[0] in failed)
        if instance.following_given:
            instance.steps = list(aim.given)
            self.move(instance, PlanPhase.EXECUTING)
            return
        aim.given = []
        instance.asked = self._inputs(instance)
        instance.deadline_s = world.clock.steady_s + world.policy.goals.planning_timeout_s
        if not skills and aim.task and isinstance(world.policy.review.s2, OpenAIS2):
            facts = {name: world.fact(name) for name in world.policy.facts}
            self._out.effects.append(AskSteps(ticket, aim.task, aim.goal, facts, world.scene.seen(), failed))
        elif aim.goal:
            facts = {name: world.fact(name) for name in names}
            self._out.effects.append(AskPlan(ticket, aim.proposer, aim.goal, facts, failed))
        else:
            self.fail(instance, [Reason(Code.NO_PLAN, "s2", "a task in words needs a model as S2")])

    def adopt(self, instance: Instance, found: PlanFound) -> None:
        inputs, aim = self._inputs(instance), instance.aim
        changed = [name for name, value in (instance.asked or {}).items() if inputs.get(name) != value]
        fault = found.failure or (None if aim.goal else goal_fault(self._world.policy, found.goal))
        if changed:
            self._replan(
                instance, [Reason(Code.INPUTS_CHANGED, ", ".join(changed), "the plan was not adopted")]
            )
        elif fault or not 0 < len(found.steps) <= limits.PLAN_STEPS:
            self.fail(
                instance, [fault or Reason(Code.NO_PLAN, "planner", f"it has {len(found.steps)} steps")]
            )
        else:
            aim.goal, instance.steps = aim.goal or found.goal, list(found.steps)
            self.move(instance, PlanPhase.EXECUTING)

    def _execute(self, instance: Instance) -> None:
        if instance.step_request:
            return
        if instance.step == len(instance.steps):
            if self.reached(instance) or self._overdue(instance):
                self.consume(
                    instance, End.SUCCESS, [Reason(Code.GOAL_NOT_MET, "goal", "the steps all ended")]
                )
        elif self._overdue(instance) or self._last_step_shows(instance):
            aim, step = instance.aim, instance.steps[instance.step]
            instance.step_request = (
                f"{instance.id}/{instance.generation}/{instance.step}/{self._out.new_id()}"
            )
            if skill := self._world.policy.skills.get(step.skill):
                instance.own = list(dict.fromkeys((*instance.own, *skill.effects)))
            self.move(instance, PlanPhase.EXECUTING)
            self._actions.propose(Proposed(instance.step_request, aim.proposer, (step,), aim.task))

    def _last_step_shows(self, instance: Instance) -> bool:
        step = instance.steps[instance.step - 1]
        skill = self._world.policy.skills.get(step.skill)
        expected = fill(skill.effects, step.params) if skill else {}
        return all(self._world.fact(name) == value for name, value in expected.items())

    def step_ended(self, instance: Instance, decision: Decision) -> None:
        aim, step = instance.aim, instance.steps[instance.step]
        end, instance.step_request = _end_of(decision, step.skill), ""
        if instance.following_given and (end is End.SUCCESS or decision.outcome is Outcome.UNKNOWN):
            # A given step that may have been done is never sent again, and nothing is built on it.
            aim.given = aim.given[1:] if end is End.SUCCESS else []
        if end is End.SUCCESS:
            instance.step += 1
            instance.deadline_s = self._world.clock.steady_s + self._world.policy.goals.settle_s
            return
        if end is End.FAILURE:
            record = self._record(instance)
            record.failed = [*record.failed, step][-limits.PLAN_STEPS :]
        self.consume(instance, end, decision.reasons)

    def consume(self, instance: Instance, end: End, reasons: Sequence[Reason]) -> None:
        flag = instance.exit is not None if end is End.CANCELLED else self.reached(instance) is True
        phase = AFTER[end, flag]
        if phase is PlanPhase.SATISFIED:
            self._satisfied(instance)
        elif phase is PlanPhase.REPLANNING:
            self.fail(instance, reasons)
        else:
            self.move(instance, phase, reasons)

    def _record(self, instance: Instance) -> Record:
        return self._state.records.setdefault(instance.aim.key, Record(inputs=self._inputs(instance)))

    def fail(self, instance: Instance, reasons: Sequence[Reason]) -> None:
        goals, record = self._world.policy.goals, self._record(instance)
        record.count += 1
        if instance.aim.request and record.count >= goals.give_up_after:
            instance.aim.cancelled = True
            instance.exit = Reason(
                Code.GOAL_NOT_MET, "goal", f"{record.count} failures; last, {reasons[0].code}"
            )
            self.move(instance, PlanPhase.EXITING, reasons)
        elif record.count >= goals.failures or self.reached(instance):
            # With the goal reached it was a hold that failed, and there is nothing to plan.
            idle = Reason(Code.BACKING_OFF, instance.aim.key, f"{record.count} failures in a row")
            self.move(instance, PlanPhase.BACKING_OFF, [*reasons, idle], goals.backoff_s)
        else:
            self._replan(instance, reasons)

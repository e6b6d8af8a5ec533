"""The goal executive: it chooses the goal, leaves one before it enters the next, and keeps the ledger."""

from collections.abc import Iterable

from msgspec import json, msgpack
from msgspec.structs import replace

from decision_core import limits
from decision_core.actions.admission import oversize
from decision_core.actions.lane import ActionLane
from decision_core.decisions import Decision, Phase, PlanPhase, PlanReport
from decision_core.effects import Notice, Outbox
from decision_core.events import GoalRequested, PlanFound, Proposed, Row
from decision_core.plans.goals import goal_fault
from decision_core.plans.holds import Holds
from decision_core.plans.modes import Contender, choose, path_of
from decision_core.plans.pursuit import Pursuit
from decision_core.plans.state import Aim, End, Instance, PlanState
from decision_core.policy.plans import Hold
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

PLAN_ROWS = "plan"
_CANCELLED = Reason(Code.CANCELLED)


class Executive:
    def __init__(self, world: World, actions: ActionLane, state: PlanState, out: Outbox) -> None:
        self._world, self._actions, self._state, self._out = world, actions, state, out
        self._pursuit = Pursuit(world, actions, state, out)
        self._holds = Holds(world, actions, state.holds, out)
        self._written = msgpack.encode(state)

    def request(self, event: GoalRequested) -> None:
        aim = Aim(f"goal:{event.request}", event.proposer, event.goal.strip(), event.task, event.request)
        if fault := self._fault(event, aim):
            goal = aim.goal[: limits.EXPRESSION_CHARS]
            self._out.effects.append(
                PlanReport(aim.key, PlanPhase.EXITED, goal, aim.request, reasons=(fault,), final=True)
            )
            return
        aim.given, self._state.requested[aim.key] = list(event.steps), aim
        waits = tuple(filter(None, [self._pause()]))
        self._out.effects.append(PlanReport(aim.key, PlanPhase.WAITING, aim.goal, aim.request, reasons=waits))

    def _fault(self, event: GoalRequested, aim: Aim) -> Reason | None:
        if event.proposer not in self._world.policy.proposers:
            return Reason(Code.NOT_AUTHORISED, event.proposer, "the policy has no such proposer")
        if aim.key in self._state.requested:
            return Reason(Code.BAD_GOAL, "request", "a goal with this request is under way")
        if len(self._state.requested) >= limits.GOALS or len(event.steps) > limits.PLAN_STEPS:
            return Reason(
                Code.OVER_LIMIT, "goal", f"at most {limits.GOALS} goals of {limits.PLAN_STEPS} steps"
            )
        too_big = oversize(Proposed(event.request, event.proposer, event.steps, event.task))
        in_words = bool(event.task) and not aim.goal and not event.steps
        return (
            too_big
            or self._world.state.latch.cause
            or (None if in_words else goal_fault(self._world.policy, aim.goal))
        )

    def cancel(self, request: str) -> None:
        if aim := self._state.requested.get(f"goal:{request}"):
            aim.cancelled = True

    def plan_found(self, event: PlanFound) -> None:
        instance = self._state.active
        if instance and instance.asked is not None and event.ticket == f"{instance.id}/{instance.generation}":
            self._pursuit.adopt(instance, event)
        else:
            self._out.effects.append(
                Notice(Reason(Code.LATE_RESULT, event.ticket, "that plan is no longer wanted"))
            )

    def resume(self, discard: bool) -> None:
        self._state.paused = None
        self._holds.forgive()
        for aim in self._state.requested.values() if discard else ():
            aim.cancelled = True

    def recover(self, rows: Iterable[Row]) -> None:
        """Call it after the action lane's recovery: a request that the lane does not know was never sent."""
        row = next((row for row in rows if row.kind == PLAN_ROWS), None)
        if row is None:
            return
        state, saved = self._state, json.decode(row.json, type=PlanState)
        state.requested, state.active, state.records = saved.requested, saved.active, saved.records
        state.holds.update({key: s for key, s in saved.holds.items() if self._actions.knows(s.request)})
        self._holds.forgive()
        if state.active or state.requested:
            state.paused = Reason(Code.RESTARTED, "goals", "they were under way when the gate last ended")
        if instance := state.active:
            instance.asked = instance.deadline_s = None
            if not self._actions.knows(instance.step_request):
                instance.step_request = ""
            self._out.effects.append(self._pursuit.describe(instance, [state.paused] if state.paused else []))

    def current(self) -> PlanReport | None:
        return self._pursuit.describe(self._state.active) if self._state.active else None

    def advance(self) -> None:
        """Runs until neither it nor the action lane has anything left to do, so that one commit has both."""
        state, effects, read = self._state, self._out.effects, 0
        if not (state.active or state.requested or state.holds or state.paused or self._world.policy.modes):
            return
        if self._world.state.latch.cause and not state.paused:
            state.paused = Reason(Code.PAUSED, "goals", "the robot was stopped")
        before = None
        while before != (before := (len(effects), msgpack.encode(state))):
            news, read = effects[read:], len(effects)
            for decision in news:
                if isinstance(decision, Decision):
                    self._settle(decision)
            self._step()
            if before != (len(effects), msgpack.encode(state)):
                self._actions.advance([])
        if before[1] != self._written or self._out.rows:
            self._written, wanted = before[1], bool(state.active or state.requested or state.records)
            self._out.rows.append(Row(PLAN_ROWS, "state", json.encode(state).decode(), wanted))

    def _pause(self) -> Reason | None:
        return self._world.halted() or self._state.paused or self._actions.paused

    def _settle(self, decision: Decision) -> None:
        self._holds.settle(decision)
        instance = self._state.active
        if instance and instance.step_request == decision.request != "" and decision.phase is Phase.DONE:
            self._pursuit.step_ended(instance, decision)

    def _step(self) -> None:
        state, instance, paused = self._state, self._state.active, self._pause()
        for aim in [a for a in state.requested.values() if a.cancelled]:
            if instance and instance.aim.key == aim.key:
                instance.aim.cancelled, instance.exit = True, instance.exit or _CANCELLED
            else:
                self._close(
                    PlanReport(aim.key, PlanPhase.EXITED, aim.goal, aim.request, reasons=(_CANCELLED,))
                )
        wanted = None if paused else choose(self._world, state)
        if instance is None:
            if wanted and self._holds.release(self._holds_of(wanted.aim.key, False), _CANCELLED, False):
                self._enter(wanted.aim)
            elif not wanted and not paused:
                self._holds.release({}, _CANCELLED, False)
            return
        if instance.aim.request and instance.phase is PlanPhase.SATISFIED:
            self._close(self._pursuit.describe(instance))
            state.active = None
            return
        if not paused and not instance.exit:
            instance.exit = self._preemption(instance, wanted)
        if instance.exit:
            self._leave(instance, instance.exit, wanted)
        elif wanted:
            if instance.phase is PlanPhase.SATISFIED:
                instance.aim.given = wanted.aim.given  # for the next time that the goal is lost
            self._pursue(instance)

    def _enter(self, aim: Aim) -> None:
        self._state.active = Instance(f"{self._world.state.run}-{self._out.new_id()}", replace(aim))

    def _preemption(self, instance: Instance, wanted: Contender | None) -> Reason | None:
        aim = instance.aim
        if wanted is None:
            return Reason(Code.PREEMPTED, "", "its mode no longer applies")
        if wanted.aim.key == aim.key:
            return (
                None if aim.request or wanted.aim.goal == aim.goal else Reason(Code.POLICY_CHANGED, aim.key)
            )
        if instance.phase is PlanPhase.BACKING_OFF and not wanted.emergency:
            return None
        return Reason(
            Code.PREEMPTED, wanted.aim.key, "an emergency" if wanted.emergency else "it ranks higher"
        )

    def _holds_of(self, key: str, satisfied: bool) -> dict[str, Hold]:
        path = path_of(self._world.policy, key)
        return {name: mode.hold for name, mode in path if mode.hold and (satisfied or mode.modes)}

    def _pursue(self, instance: Instance) -> None:
        self._pursuit.notice_inputs(instance)
        holds = self._holds_of(instance.aim.key, instance.phase is PlanPhase.SATISFIED)
        if not self._holds.release(holds, _CANCELLED, False):
            return
        idle = instance.phase is PlanPhase.BACKING_OFF
        good = True if idle else self._holds.keep_up(instance, holds)
        if good is True:
            self._pursuit.advance(instance)
        elif good and instance.step_request:
            self._actions.cancel(instance.step_request, good)
        elif good:
            self._holds.forgive()
            self._pursuit.fail(instance, [good])

    def _leave(self, instance: Instance, cause: Reason, wanted: Contender | None) -> None:
        """The step's cancellation is confirmed first, then the holds'. An emergency cancels all at once."""
        emergency = wanted is not None and wanted.emergency
        if instance.step_request:
            self._actions.cancel(instance.step_request, cause, emergency)
        elif instance.phase is PlanPhase.EXECUTING:
            self._pursuit.consume(instance, End.CANCELLED, [cause])
        if instance.step_request and not emergency:
            return
        keep = self._holds_of(wanted.aim.key, False) if wanted else {}
        if not self._holds.release(keep, cause, emergency) or instance.step_request:
            return
        aim, self._state.active, instance.phase = instance.aim, None, PlanPhase.EXITED
        if aim.request and aim.cancelled:
            self._close(self._pursuit.describe(instance, [cause]))
        else:
            if aim.request:
                self._state.requested[aim.key] = aim  # it waits its turn again, less the steps that are done
            self._out.effects.append(self._pursuit.describe(instance, [cause]))
        if wanted and wanted.aim.key != aim.key:
            self._enter(wanted.aim)  # at once, so that an outer mode that both lie in is never left

    def _close(self, report: PlanReport) -> None:
        self._state.requested.pop(report.mode, None)
        self._state.records.pop(report.mode, None)
        self._out.effects.append(replace(report, final=True))

"""`Engine.step(event) -> effects`: no I/O, no clock and no threads. It only routes."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, field, msgpack

from decision_core import events
from decision_core.actions.lane import ActionLane
from decision_core.actions.recovery import recover
from decision_core.actions.state import ActionState
from decision_core.effects import Effect, Notice, Outbox, Reply
from decision_core.motion.lane import MotionState, VelocityLane, carry_over
from decision_core.plans.executive import Executive
from decision_core.plans.state import PlanState
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.status import Activity, Status
from decision_core.world.world import World, WorldState

_STREAMS = (events.Command, events.Odometry)


class EngineState(Struct):
    world: WorldState = field(default_factory=WorldState)
    motion: MotionState = field(default_factory=MotionState)
    actions: ActionState = field(default_factory=ActionState)
    plans: PlanState = field(default_factory=PlanState)


class Engine:
    def __init__(self, policy: Policy, saved: bytes | None = None) -> None:
        self.state = EngineState() if saved is None else msgpack.decode(saved, type=EngineState)
        self._out = Outbox()
        self.world = World(policy, self.state.world, self._out)
        self._connect()

    @property
    def policy(self) -> Policy:
        return self.world.policy

    def save(self) -> bytes:
        """With the policy, all that `Engine(policy, saved)` needs to go on exactly as this one would."""
        return msgpack.encode(self.state)

    def _connect(self) -> None:
        world, state, out = self.world, self.state, self._out
        self.motion = motion = VelocityLane(world, state.motion, out) if world.policy.base else None
        self.actions = actions = ActionLane(world, motion, state.actions, out)
        self._plans = plans = Executive(world, actions, state.plans, out)
        self._reads_hazards = world.policy.reads_hazards
        self._routes: dict[type, Callable[[Any], None]] = {
            events.Started: self._start,
            events.Activated: self._activate,
            events.Deactivated: self._deactivate,
            events.PolicyLoaded: self._reload,
            events.StorageChanged: self._storage_changed,
            events.StopRequested: lambda event: self._stop(event.source, event.detail),
            events.ResetRequested: self._reset,
            events.ResumeRequested: self._resume,
            events.Signal: self._signal,
            events.Located: world.locate,
            events.FactsRead: world.read_facts,
            events.Observed: world.observe,
            events.S1Answered: lambda event: world.state.findings.take(event, world.clock.steady_s),
            events.Proposed: actions.propose,
            events.GoalRequested: plans.request,
            events.PlanFound: plans.plan_found,
            events.CancelRequested: self._cancel,
            events.S2Answered: actions.s2_answered,
            events.OperatorAnswered: actions.operator_answered,
            events.Committed: actions.committed,
            events.ControllerReported: actions.controller_reported,
        }
        if motion:
            self._routes |= {
                events.Command: motion.command,
                events.Odometry: motion.odometry,
                events.Sensed: motion.sensed,
                events.Touched: motion.touched,
            }

    def step(self, event: events.Event) -> list[Effect]:
        world, kind = self.world, type(event.input)
        self._out.seq = event.seq
        if jump := world.clock.advance(event.ros_s, event.steady_s, world.policy.clock):
            self._jump(jump)
        world.expire()
        if route := self._routes.get(kind):
            route(event.input)
        if world.state.latch.signals:
            self._heed_stops()
        # The two fast streams leave the slow lane to the next tick, so that a review never delays them.
        if kind not in _STREAMS or world.scene.changes or self._out.effects:
            self._advance(kind)
        if self.motion:
            self.motion.drive(kind is events.Tick)
        return self._out.flush()

    def _advance(self, kind: type) -> None:
        world = self.world
        changes, world.scene.changes = world.scene.changes, []
        if kind is events.Tick:
            world.state.findings.expire(world.clock.steady_s)
        if self._reads_hazards and (changes or kind in (events.Tick, events.S1Answered, events.Observed)):
            world.watch_hazards()
        for proposed in self.motion.take_proposals() if self.motion else ():
            self.actions.propose(proposed)
        self.actions.advance(changes)
        self._plans.advance()

    def _interrupt(self, cause: Reason) -> None:
        """Nothing that was commanded or permitted before this survives it."""
        self.actions.interrupt(cause)
        if self.motion:
            self.motion.discard(cause)

    def _start(self, event: events.Started) -> None:
        state = self.world.state
        state.run, state.shadow, state.clock.simulated = event.run, event.shadow, event.sim_time
        recover(self.world, self.state.actions, event.rows)
        self._plans.recover(event.rows)
        if event.latched:
            self._stop("restart", event.latched)

    def _activate(self, _: events.Activated) -> None:
        self._interrupt(Reason(Code.INACTIVE, "gate"))
        self.world.state.active = True

    def _deactivate(self, _: events.Deactivated) -> None:
        self.world.state.active = False
        self._interrupt(Reason(Code.INACTIVE, "gate"))

    def _cancel(self, event: events.CancelRequested) -> None:
        self.actions.cancel(event.request, Reason(Code.CANCELLED))
        self._plans.cancel(event.request)

    def _jump(self, cause: Reason) -> None:
        self._out.effects.append(Notice(cause))
        self._interrupt(cause)
        self.world.spoil(cause)
        if self.motion:
            self.motion.spoil(cause)

    def _reload(self, event: events.PolicyLoaded) -> None:
        old, new = self.policy, Policy.from_json(event.json)
        cause = Reason(Code.POLICY_CHANGED, new.digest[:12])
        self._out.effects.append(Notice(cause))
        self._interrupt(cause)
        self.world.reload(new)
        self.state.motion = carry_over(self.state.motion, old, new)
        self._connect()
        if self.motion:
            self.motion.discard(cause)  # the new lane, too, must refuse commands that are still on their way

    def _storage_changed(self, event: events.StorageChanged) -> None:
        broken = self.world.state.broken_stores
        if event.error:
            broken[event.store] = Reason(Code.STORAGE_FAILED, event.store, event.error)
            self._out.effects.append(Notice(broken[event.store]))
        else:
            broken.pop(event.store, None)

    def _signal(self, event: events.Signal) -> None:
        if event.name in self.policy.stops:
            self._heed_stops()  # a heartbeat that comes too late must not hide its own gap
            self.world.state.latch.signals[event.name] = (event.engaged, self.world.clock.steady_s)
        elif self.motion:
            self.motion.signal(event)

    def _heed_stops(self) -> None:
        if demand := self.world.state.latch.demand(self.policy.stops, self.world.clock.steady_s):
            self._stop(*demand)

    def _stop(self, source: str, detail: str) -> None:
        if cause := self.world.state.latch.engage(source, detail):
            self._out.effects.append(Notice(cause))
            self.actions.stop()
            self._interrupt(cause)

    def _reset(self, event: events.ResetRequested) -> None:
        latch = self.world.state.latch
        if demand := latch.demand(self.policy.stops, self.world.clock.steady_s):
            self._out.effects.append(Reply(event.call, False, f"{demand[0]} still calls for a stop"))
            return
        text = "the stop is released" if latch.cause else "no stop was latched"
        self._interrupt(latch.cause or Reason(Code.CANCELLED, "reset"))
        latch.cause = None
        self.world.scene.reset(self.policy.observers)
        if unknown := self.actions.acknowledge():
            text += f"; closed with their outcome unknown: {', '.join(unknown)}"
        self._out.effects.append(Reply(event.call, True, text))

    def _resume(self, event: events.ResumeRequested) -> None:
        if self.world.state.latch.cause:
            refusal = "the stop is latched; reset it first"
        else:
            refusal = f"{layer} is still driving" if (layer := self.actions.resume()) else ""
        if not refusal:
            self._plans.resume(event.discard)
        self._out.effects.append(Reply(event.call, not refusal, refusal or "resumed"))

    def status(self) -> Status:
        world, actions = self.world, self.state.actions
        holds = [world.halted(), actions.paused, *world.state.broken_stores.values(), *world.scene.problems()]
        holds += [self.state.plans.paused]
        holds += [cause for cause, _ in world.state.findings.failed.values()]
        holds += self.motion.holds() if self.motion else []
        runs = [p.run for p in actions.proposals.values() if p.run]
        holds += [reason for run in runs for reason in run.reasons if reason.code is Code.OUTCOME_UNKNOWN]
        return Status(
            world.state.active,
            world.state.shadow,
            world.state.latch.cause is not None,
            self.policy.digest,
            tuple(dict.fromkeys(filter(None, holds))),
            dict.fromkeys(self.policy.facts) | world.facts.values,
            world.scene.seen(),
            tuple(
                Activity(p.id, p.proposer, p.phase, p.attempt.question.skill if p.attempt else "")
                for p in actions.proposals.values()
            ),
            self.actions.pending(),
            self._plans.current(),
        )

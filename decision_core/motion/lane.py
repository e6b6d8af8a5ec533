"""The velocity lane: layers, then S0's rules and limits, then the stopping envelope, then one `Drive`."""

from decision_core.effects import Drive, Outbox
from decision_core.events import ZERO, Command, Odometry, Proposed, Sensed, Signal, Touched, Velocity
from decision_core.motion.caps import within_limits
from decision_core.motion.governor import Governor
from decision_core.motion.layers import Layers
from decision_core.motion.progress import ProgressWatch
from decision_core.motion.reflexes import Reflexes
from decision_core.motion.state import MotionState, Request, carry_over
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

__all__ = ["MotionState", "VelocityLane", "carry_over"]

_IDLE_ZEROS_S = 1.0
"""For how long zero is repeated after the last layer falls silent, in case a message is lost."""


class VelocityLane:
    def __init__(self, world: World, state: MotionState, out: Outbox) -> None:
        base = world.policy.base
        assert base is not None
        self._world, self._clock, self._base, self._state, self._out = world, world.clock, base, state, out
        self._layers = Layers(world, base, state)
        self._governor = Governor(world, base, state)
        self._senses = self._governor.senses
        self._reflexes = Reflexes(world, base, state, out) if base.reflexes else None
        watched = base.reflexes and base.odometry
        self._progress = ProgressWatch(world, base.reflex_watch, state, out) if watched else None
        self._lowest_priority = min(layer.priority for layer in base.layers.values())
        self._has_rules = any(rule.then != "deny" for rule in world.policy.rules.values())
        self._commanded = ""  # lasts for one step only, so it is no part of the saved state

    def command(self, event: Command) -> None:
        self._layers.command(event)
        self._state.changed, self._commanded = True, event.layer

    def odometry(self, event: Odometry) -> None:
        self._senses.odometry(event)
        self._state.changed = True

    def sensed(self, event: Sensed) -> None:
        self._senses.sensed(event)
        self._state.changed = True

    def touched(self, event: Touched) -> None:
        self._senses.touched(event)
        self._state.changed = True

    def signal(self, event: Signal) -> None:
        if event.name in self._base.locks:
            self._state.locks[event.name] = event.engaged, self._clock.steady_s
            self._state.changed = True

    def discard(self, cause: Reason) -> None:
        """Drops every earlier command, those still on their way included."""
        state = self._state
        state.requests.clear()
        state.owned = dict.fromkeys(state.owned)
        state.discarded, state.discarded_s = cause, self._clock.ros_s
        state.reflexes.restart()
        self._state.changed = True

    def spoil(self, cause: Reason) -> None:
        self._senses.spoil(cause)
        self._state.changed = True

    def drive(self, tick: bool) -> None:
        """Ends a step. This is the only place where a velocity leaves the engine."""
        world, state = self._world, self._state
        halted, commanded = world.halted(), self._commanded
        ruled_anew = self._has_rules and world.facts.version != state.facts_version
        if not (tick or state.changed or ruled_anew or halted != state.halted):
            return
        state.changed, self._commanded, was_halted, state.halted = False, "", state.halted, halted
        if was_halted and not halted:
            # ROS time may have stood still, so commands from before now can be of any real age.
            state.requests = {name: each for name, each in state.requests.items() if name == commanded}
        if tick and self._reflexes and not halted:
            self._run_reflexes(self._reflexes)
        state.facts_version = world.facts.version
        name, request, reasons = self._layers.pick()
        velocity = ZERO
        if halted:
            reasons = [halted]
        elif request is None:
            reasons = self._why_idle()
        elif request.fault:
            reasons.append(request.fault)
        elif not reasons:
            velocity = self._governor.govern(name, request.velocity, reasons)
        if world.state.active:
            due = (name == commanded != "") or self._is_due(tick, name, velocity, reasons)
        else:
            due = state.active  # one last zero, and then the topic is left to others
        state.active = world.state.active
        if state.layer and not name:
            state.idle_s = self._clock.steady_s
        state.layer, state.reasons = name, tuple(reasons)
        if due:
            state.sent, state.sent_s = velocity, self._clock.ros_s
            requested = request.velocity if request and not request.fault else None
            self._out.effects.append(Drive(velocity, name, requested, state.reasons))

    def _is_due(self, tick: bool, name: str, velocity: Velocity, reasons: list[Reason]) -> bool:
        state = self._state
        if velocity != state.sent or name != state.layer:
            return True
        if velocity == ZERO and reasons:
            known = [(reason.code, reason.subject) for reason in state.reasons]
            return tick or any((reason.code, reason.subject) not in known for reason in reasons)
        if not name:
            return tick and self._clock.steady_s - state.idle_s <= _IDLE_ZEROS_S
        return tick and (self._base.layers[name].topic is None or bool(state.owned.get(name)))

    def _why_idle(self) -> list[Reason]:
        state, reasons = self._state, self._standing_holds()
        if state.layer in state.requests and self._base.layers[state.layer].topic:
            reasons.append(Reason(Code.COMMAND_TIMEOUT, state.layer))
        elif state.layer and state.discarded and state.discarded_s == self._clock.ros_s:
            reasons.append(state.discarded)
        return reasons

    def _standing_holds(self) -> list[Reason]:
        reasons = self._senses.unknown() + self._layers.locks(self._lowest_priority)
        for ruling in self._governor.rules.rulings():
            if ruling.limit is None:
                reasons += [reason for reason in ruling.reasons if reason not in reasons]
        return reasons

    def _run_reflexes(self, reflexes: Reflexes) -> None:
        if self._progress is None:
            reflexes.tick()
            return
        self._progress.set_facts()
        reflexes.tick()
        name, request, bars = self._layers.pick()
        by_reflex = name in reflexes.layer_names and not bars and not self._state.owned.get(name)
        self._progress.watch(name, request.velocity if request and by_reflex else ZERO)

    def veto(self, layer: str, velocity: Velocity | None, duration_s: float) -> list[Reason]:
        """Why an action may not start on a layer."""
        reasons = self._obstructions(layer)
        if reasons or velocity is None:
            return reasons
        return self._governor.refuse_timed(layer, velocity, duration_s)

    def _obstructions(self, name: str) -> list[Reason]:
        layer = self._base.layers[name]
        unknown = [] if layer.may_creep else self._senses.unknown()
        return unknown + self._layers.bars(name, layer, for_action=True) + self._layers.above(name)

    def own(self, layer: str, velocity: Velocity | None, duration_s: float) -> None:
        """What the layer was sent before the approval is no part of the action."""
        state, until_s = self._state, self._clock.ros_s + duration_s
        state.owned[layer] = None if velocity is None else Request(velocity, until_s - 1e-6)
        if self._base.layers[layer].needs_action:
            state.requests.pop(layer, None)
        self._state.changed = True

    def release(self, layer: str) -> None:
        self._state.owned.pop(layer, None)
        self._state.changed = True

    def lost(self, layer: str) -> list[Reason]:
        """Why the action that runs on a layer cannot go on."""
        reasons = self._obstructions(layer)
        timed = self._state.owned.get(layer)
        if reasons or timed is None or self._clock.ros_s > timed.until_s:
            return reasons
        return reasons if self._governor.govern(layer, timed.velocity, reasons, ramp=False) == ZERO else []

    def at_rest(self) -> bool | None:
        return self._senses.at_rest()

    def takeover(self) -> str | None:
        for name, layer in self._layers.order:
            if layer.pauses_goals and self._layers.request(name) and not self._layers.bars(name, layer):
                return name
        return None

    def take_proposals(self) -> list[Proposed]:
        reflexes = self._state.reflexes
        proposals, reflexes.proposals = reflexes.proposals, []
        return proposals

    def holds(self) -> list[Reason]:
        """What keeps the robot from driving now."""
        state, halted = self._state, self._world.halted()
        stopping = state.reasons if state.layer and state.sent == ZERO else ()
        causes = [*([halted] if halted else ()), *self._standing_holds(), *stopping]
        return list({(reason.code, reason.subject): reason for reason in causes}.values())

    def why_masked(self, layer: str) -> list[Reason]:
        """Why a layer's command gave no `Drive` of its own."""
        halted = self._world.halted()
        return (
            [halted]
            if halted
            else self._layers.bars(layer, self._base.layers[layer]) + self._layers.above(layer)
        )

    def blocking_points(self) -> list[tuple[float, float]]:
        """The obstacle points, in the robot's frame, inside the envelope of what is being asked for."""
        envelope, (_, request, _) = self._governor.envelope, self._layers.pick()
        if envelope is None or request is None:
            return []
        sight = self._senses.sight()
        velocity = within_limits(self._base, request.velocity, [])
        points = envelope.blocking(sight, velocity, max(0.0, self._clock.ros_s - sight.stamp_s))
        return [(point.real, point.imag) for point in points.tolist()]

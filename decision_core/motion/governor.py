"""From a requested velocity to the one that may be sent: limits, rules, switches, guards, envelope."""

from math import hypot

from decision_core.events import ZERO, Velocity
from decision_core.motion import caps
from decision_core.motion.envelope import Envelope
from decision_core.motion.guards import GuardZone
from decision_core.motion.rules import DrivingRules
from decision_core.motion.senses import Senses
from decision_core.motion.shapes import Shape
from decision_core.motion.sight import Sight
from decision_core.motion.state import MotionState
from decision_core.policy.motion import Base, Layer
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

_SHORTEST_REACH_M = 0.2
"""Bounds the turn rate of creeping where the footprint is tiny or not given."""


class Governor:
    def __init__(self, world: World, base: Base, state: MotionState) -> None:
        self._clock, self._base, self._state = world.clock, base, state
        footprint = Shape(base.radius_m, base.polygon_m)
        self._reach_m = max(footprint.reach_m, _SHORTEST_REACH_M)
        self._tick_s = 1 / world.policy.tick_hz
        self._ramps = base.max_accel_mps2 is not None or base.max_turn_accel_radps2 is not None
        self.senses = Senses(world, base, state, footprint)
        self.rules, self._has_rules = DrivingRules(world), bool(world.policy.rules)
        self.envelope = Envelope(base, base.envelope) if base.envelope and base.ranged else None
        self._guards = [GuardZone(name, guard, base) for name, guard in base.guards.items()]

    def govern(self, name: str, velocity: Velocity, reasons: list[Reason], ramp: bool = True) -> Velocity:
        """Adds to `reasons` each cause that changed the velocity."""
        layer = self._base.layers[name]
        unknown = self.senses.unknown()
        if unknown and not layer.may_creep:
            reasons += unknown
            # A collision can blind a lidar, and the contact is then the cause that people need to see.
            if contact := self.senses.contact(velocity):
                reasons.append(contact)
            return ZERO
        if velocity == ZERO:
            return ZERO
        velocity = caps.within_limits(self._base, velocity, reasons)
        if unknown or self._guards or (self._has_rules and self.rules.rulings()):
            velocity = caps.scaled(velocity, self._least_share(name, velocity, unknown, reasons))
        if self._ramps and ramp:
            state = self._state
            longest_s = self._tick_s if state.sent == ZERO else 2 * self._tick_s
            step_s = min(max(self._clock.ros_s - state.sent_s, 0.0), longest_s)
            velocity = caps.ramped(self._base, velocity, state.sent, step_s, reasons)
        if self.senses.switches and (contact := self.senses.contact(velocity)):
            reasons.append(contact)
            return ZERO
        if self.envelope is None or velocity == ZERO:
            return velocity
        return self._enveloped(self.envelope, self.senses.sight(), layer, velocity, reasons)

    def _creep_share(self, velocity: Velocity) -> float:
        speed_mps = hypot(velocity[0], velocity[1]) + abs(velocity[2]) * self._reach_m
        return self._base.creep_mps / max(speed_mps, self._base.creep_mps)

    def _least_share(
        self, name: str, velocity: Velocity, unknown: list[Reason], reasons: list[Reason]
    ) -> float:
        """Each cap is set against the same velocity, and the most restrictive wins."""
        shares: list[tuple[float, tuple[Reason, ...]]] = []
        if unknown:
            shares.append((self._creep_share(velocity), tuple(unknown)))
        for causes, limit, layers in self.rules.rulings():
            if layers is None or name in layers:
                shares.append((caps.limit_share(limit, velocity) if limit else 0.0, causes))
        for zone in self._guards:
            if zone.guard.layers is None or name in zone.guard.layers:
                share, reason = zone.share(self.senses.sight(), velocity)
                if reason:
                    shares.append((share, (reason,)))
        least = min((share for share, _ in shares), default=1.0)
        if least < 1.0:
            reasons += dict.fromkeys(
                reason for share, causes in shares if share == least for reason in causes
            )
        return least

    def _enveloped(
        self, envelope: Envelope, sight: Sight, layer: Layer, velocity: Velocity, reasons: list[Reason]
    ) -> Velocity:
        state, now_s = self._state, self._clock.ros_s
        age_s = now_s - sight.stamp_s if now_s > sight.stamp_s else 0.0
        measured = state.measured if now_s <= state.odometry.until_s else ZERO
        if envelope.is_open(sight, velocity, age_s) and envelope.is_open(sight, measured, age_s):
            return velocity
        share, reason = envelope.seen_share(sight, velocity, age_s) if sight.coverages else (1.0, None)
        if layer.may_creep:
            share = max(share, self._creep_share(velocity))
        other, cause = envelope.clear_share(sight, velocity, age_s, layer.may_dock)
        if other < share:
            share, reason = other, cause
        if share > 0.0:
            other, cause = envelope.momentum_share(sight, velocity, measured, age_s)
            if other < share:
                share, reason = other, cause
        if reason and share < 1.0:
            reasons.append(reason)
        return caps.scaled(velocity, share)

    def refuse_timed(self, name: str, velocity: Velocity, duration_s: float) -> list[Reason]:
        """A timed velocity is approved as it is, so what a stream would have scaled is refused."""
        reasons: list[Reason] = []
        if not abs(velocity[0]) + abs(velocity[1]) + abs(velocity[2]) + duration_s < 1e9 or duration_s < 0:
            return [Reason(Code.INVALID_COMMAND, name, "it is not finite")]
        if caps.within_limits(self._base, velocity, reasons) != velocity:
            return reasons
        if self.govern(name, velocity, reasons, ramp=False) == ZERO and reasons:
            return reasons
        layer = self._base.layers[name]
        if self.envelope and velocity != ZERO:
            fault = self.envelope.path_fault(self.senses.sight(), velocity, duration_s, layer.may_dock)
            if fault and not (layer.may_creep and fault.code is Code.BLIND_SECTOR):
                return [fault]
        return []

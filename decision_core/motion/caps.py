"""Limits on speed and acceleration. None of them ever delays slowing down."""

from math import copysign, hypot

from decision_core.events import ZERO, Velocity
from decision_core.policy.motion import Base
from decision_core.policy.rules import Limit
from decision_core.reasons import Code, Reason

_SIDEWAYS = Reason(Code.SPEED_LIMIT, "drive", "a differential base cannot move sideways")
_ROUNDING = 1 - 1e-15


def scaled(velocity: Velocity, share: float) -> Velocity:
    if share >= 1.0:
        return velocity
    return (velocity[0] * share, velocity[1] * share, velocity[2] * share) if share > 0.0 else ZERO


def _share(value: float, highest: float | None) -> float:
    if highest is None or value <= highest:
        return 1.0
    share = highest / value
    return share if value * share <= highest else share * _ROUNDING


def limit_share(limit: Limit, velocity: Velocity) -> float:
    return min(
        _share(hypot(velocity[0], velocity[1]), limit.speed_mps),
        _share(abs(velocity[2]), limit.turn_radps),
        1.0 if limit.scale is None else limit.scale,
    )


def within_limits(base: Base, velocity: Velocity, reasons: list[Reason]) -> Velocity:
    """Scales all axes alike, so that the path stays the one that was asked for."""
    forward, sideways, turn = velocity
    if sideways and base.drive == "differential":
        velocity, sideways = (forward, 0.0, turn), 0.0
        reasons.append(_SIDEWAYS)
    speed_mps, turn_radps = hypot(forward, sideways), abs(turn)
    if speed_mps <= base.max_speed_mps and turn_radps <= base.max_turn_radps and forward >= 0.0:
        return velocity
    share, name = min(
        (_share(speed_mps, base.max_speed_mps), "max_speed_mps"),
        (_share(turn_radps, base.max_turn_radps), "max_turn_radps"),
        (_share(-forward, base.max_reverse_mps), "max_reverse_mps"),
    )
    if share < 1.0:
        reasons.append(Reason(Code.SPEED_LIMIT, name, f"the limit is {getattr(base, name):g}"))
    return scaled(velocity, share)


def ramped(base: Base, velocity: Velocity, last: Velocity, step_s: float, reasons: list[Reason]) -> Velocity:
    """What is dropped from the last velocity goes at once; only what is added to it is limited."""
    wanted, turn = complex(velocity[0], velocity[1]), velocity[2]
    if base.max_accel_mps2 is not None and wanted:
        along = (complex(last[0], last[1]) / wanted).real if abs(wanted) > 1e-9 else 1.0
        share = max(along, 0.0) + base.max_accel_mps2 * step_s / abs(wanted)
        if share < 1.0:
            wanted *= share
            reasons.append(Reason(Code.ACCEL_LIMIT, "max_accel_mps2"))
    if base.max_turn_accel_radps2 is not None:
        highest = (abs(last[2]) if last[2] * turn > 0 else 0.0) + base.max_turn_accel_radps2 * step_s
        if abs(turn) > highest:
            turn = copysign(highest, turn)
            reasons.append(Reason(Code.ACCEL_LIMIT, "max_turn_accel_radps2"))
    return wanted.real, wanted.imag, turn

"""What every range source shares: its mount, the robot's own body, and how much of a reading is kept."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from decision_core.events import Sensed
from decision_core.motion import coverage as sectors
from decision_core.motion.coverage import Coverage
from decision_core.motion.envelope import Envelope
from decision_core.motion.shapes import Points, Shape
from decision_core.policy.root import Policy
from decision_core.policy.sensing import Source
from decision_core.reasons import Code
from decision_core.world.frames import Frames, Transform

MOST_POINTS = 720
"""A denser reading keeps the nearest point in about each half degree around the robot."""
_LEAST_HORIZON_M = 2.0
_PATH_HORIZON_M = 8.0
_SPARE_M = 0.5


class UnusableError(Exception):
    """A reading that carries no information."""

    def __init__(self, detail: str, code: Code = Code.INVALID_DATA) -> None:
        super().__init__(detail)
        self.code = code


def horizon_m(policy: Policy) -> float:
    base = policy.base
    assert base is not None
    if base.horizon_m:
        return base.horizon_m
    footprint, fastest = Shape(base.radius_m, base.polygon_m), (base.max_speed_mps, 0.0, base.max_turn_radps)
    needs_m = [_LEAST_HORIZON_M]
    if base.envelope:
        oldest_s = max(source.timeout_s or 0.0 for source in base.ranged.values())
        stop_m = base.max_speed_mps * Envelope(base, base.envelope).stopping_s(fastest, oldest_s)
        # Half as much again, for a robot that is measured to go faster than its limit.
        needs_m.append(footprint.reach_m + base.margin_m + 1.5 * stop_m + _SPARE_M)
    for guard in base.guards.values():
        shapes = [Shape(each.radius_m, each.polygon_m) for each in (guard, *guard.cases)]
        ahead_m = base.max_speed_mps * guard.ahead_s if guard.then == "approach" else 0.0
        needs_m.append(max(shape.reach_m for shape in (footprint, *shapes)) + ahead_m + _SPARE_M)
    if base.reflexes or any(skill.target.velocity for skill in policy.skills.values()):
        needs_m.append(_PATH_HORIZON_M)
    return max(needs_m)


def thinned(x_m: NDArray[np.floating], y_m: NDArray[np.floating]) -> NDArray[np.intp]:
    """The index of the nearest point in each bearing that has any."""
    # From -2 to 2 once around the robot, nearly as evenly as arctan2 and many times faster.
    bearings = np.copysign(1 - y_m / (np.abs(x_m) + np.abs(y_m) + 1e-9), x_m)
    bins = ((bearings + 2) * (MOST_POINTS / 4)).astype(np.intp)
    squares = x_m * x_m + y_m * y_m
    least = np.full(MOST_POINTS + 1, inf, squares.dtype)
    np.minimum.at(least, bins, squares)
    ties = (squares == least.take(bins)).nonzero()[0]
    chosen = np.full(MOST_POINTS + 1, -1, np.intp)
    np.maximum.at(chosen, bins.take(ties), ties)
    return chosen[chosen >= 0]


class Reducer:
    def __init__(self, name: str, source: Source, policy: Policy, frames: Frames) -> None:
        base = policy.base
        assert base is not None
        self.name, self.source, self._frame, self._frames = name, source, policy.frame, frames
        self.footprint = Shape(base.radius_m, base.polygon_m)
        self.horizon_m = horizon_m(policy)
        self.view = sectors.between(*source.view_rad) if source.view_rad else sectors.ALL
        self._masks = [Shape(None, mask) for mask in base.self_masks_m]
        self._mount = None
        if at := source.mount:
            turned = Transform.from_angles(at.roll_rad, at.pitch_rad, at.yaw_rad)
            self._mount = Transform(at.x_m, at.y_m, at.z_m).after(turned)

    def mount(self, frame: str, now_s: float) -> Transform:
        mount = self._mount or self._frames.transform(self._frame, frame, now_s, self.source.timeout_s or 0.0)
        if mount is None:
            raise UnusableError(
                f"no fresh transform from `{frame[:100]}` to `{self._frame}`", Code.NO_TRANSFORM
            )
        return mount

    def on_body(self, x_m: NDArray[np.floating], y_m: NDArray[np.floating]) -> NDArray[np.bool_] | None:
        """Which points the self-masks hide, or None if there are no masks."""
        if not self._masks:
            return None
        hidden, squares = np.zeros(len(x_m), bool), x_m * x_m + y_m * y_m
        for mask in self._masks:
            near = (squares <= mask.reach_m**2).nonzero()[0]
            hidden[near] |= mask.clearance_m(x_m[near].astype(np.complex128) + 1j * y_m[near]) <= 0
        return hidden

    def sensed(
        self, stamp_s: float, points: Points, mount: Transform, range_m: float, seen: int, blind: int = 0
    ) -> Sensed:
        origin = complex(mount.x_m, mount.y_m)
        range_m = min(range_m, self.horizon_m - abs(origin))
        coverage = Coverage(origin, range_m, seen & self.view, blind & self.view)
        return Sensed(self.name, stamp_s, sectors.pack_points(points), coverage.pack())

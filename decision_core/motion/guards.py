"""Guard zones: shapes around the robot that stop or slow it while obstacle points are in them."""

from math import atan2, hypot, tau

import numpy as np

from decision_core.events import Velocity
from decision_core.motion.caps import limit_share
from decision_core.motion.envelope import pressed
from decision_core.motion.shapes import Points, Shape
from decision_core.motion.sight import Sight
from decision_core.policy.motion import Base
from decision_core.policy.sensing import Guard, GuardCase
from decision_core.reasons import Code, Reason


def _fits(case: GuardCase, velocity: Velocity) -> bool:
    forward, sideways, turn = velocity
    bounded = (
        (case.forward_mps, forward),
        (case.speed_mps, hypot(forward, sideways)),
        (case.turn_radps, turn),
    )
    if any(bounds and not bounds[0] <= value <= bounds[1] for bounds, value in bounded):
        return False
    if case.heading_rad is None:
        return True
    first, last = case.heading_rad
    return last - first >= tau or (atan2(sideways, forward) - first) % tau <= (last - first) % tau


class GuardZone:
    def __init__(self, name: str, guard: Guard, base: Base) -> None:
        self.guard, self._name, self._creep_mps = guard, name, base.creep_mps
        self._footprint = Shape(base.radius_m, base.polygon_m)
        self._cases = [(case, Shape(case.radius_m, case.polygon_m)) for case in guard.cases]
        shapes = [shape for _, shape in self._cases]
        # A command that no case foresaw must not switch the zone off: it meets all of them.
        self._otherwise = shapes or [self._footprint]
        if guard.has_shape:
            self._otherwise = [Shape(guard.radius_m, guard.polygon_m)]
        self._sight: Sight | None = None
        self._splits: dict[Shape, tuple[Points, Points]] = {}

    def _split(self, sight: Sight, shape: Shape) -> tuple[Points, Points]:
        """The points inside a shape, and those outside it."""
        if sight is not self._sight:
            self._sight, self._splits = sight, {}
        if shape not in self._splits:
            points = sight.points
            if (names := self.guard.sources) is not None:
                points = np.concatenate(
                    [points[:0], *(sight.by_source.get(n, points[:0]) for n in set(names))]
                )
            inside = shape.clearance_m(points) <= 0
            self._splits[shape] = points[inside], points[~inside]
        return self._splits[shape]

    def share(self, sight: Sight, velocity: Velocity) -> tuple[float, Reason | None]:
        shapes = next(([shape] for case, shape in self._cases if _fits(case, velocity)), self._otherwise)
        share = min(self._share(sight, shape, velocity) for shape in shapes)
        return share, Reason(Code.GUARD_ZONE, self._name) if share < 1.0 else None

    def _share(self, sight: Sight, shape: Shape, velocity: Velocity) -> float:
        guard = self.guard
        inside, outside = self._split(sight, shape)
        if (missing := guard.min_points - len(inside)) > 0:
            if guard.then != "approach" or len(outside) < missing:
                return 1.0
            times_s = np.partition(shape.contact_s(outside, 0.0, velocity), missing - 1)
            return min(1.0, float(times_s[missing - 1]) / guard.ahead_s)
        if guard.limit:
            return limit_share(guard.limit, velocity)
        if not guard.escape or pressed(self._footprint, inside, velocity).any():
            return 0.0
        sweep_mps = hypot(velocity[0], velocity[1]) + abs(velocity[2]) * shape.reach_m
        return self._creep_mps / max(sweep_mps, self._creep_mps)

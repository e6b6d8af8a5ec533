"""The envelope as a polygon, for reports and RViz."""

import numpy as np

from decision_core.events import ZERO, Velocity
from decision_core.motion.envelope import Envelope
from decision_core.motion.shapes import Shape, pose_after
from decision_core.policy.motion import Base

_POSES = 9


def envelope_outline(base: Base, velocity: Velocity = ZERO, age_s: float = 0.0) -> list[tuple[float, float]]:
    """The convex hull, in the robot's frame, of the footprint and its margin swept until a stop."""
    stopping_s = Envelope(base, base.envelope).stopping_s(velocity, age_s) if base.envelope else 0.0
    grown = Shape(base.radius_m, base.polygon_m).outline(base.margin_m)
    poses = [pose_after(velocity, stopping_s * step / (_POSES - 1)) for step in range(_POSES)]
    swept = np.unique(np.concatenate([place + heading * grown for place, heading in poses]).round(4)).tolist()
    return [(point.real, point.imag) for point in _half_hull(swept) + _half_hull(swept[::-1])]


def _half_hull(points: list[complex]) -> list[complex]:
    hull: list[complex] = []
    for point in points:
        while len(hull) > 1 and ((hull[-1] - hull[-2]).conjugate() * (point - hull[-1])).imag <= 0:
            hull.pop()
        hull.append(point)
    return hull[:-1]

"""Circles and polygons in the robot's frame, and when they meet points. A point is x + yj."""

from cmath import exp
from math import pi, sin
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from decision_core.events import Velocity
from decision_core.policy.model import Polygon

Points: TypeAlias = NDArray[np.complex128]
Floats: TypeAlias = NDArray[np.float64]
Box: TypeAlias = tuple[float, float, float, float]
"""The least and the greatest x, then y."""

_STRAIGHT_RADPS = 1e-9
_ON_EDGE_M = 1e-9


def pose_after(velocity: Velocity, time_s: float) -> tuple[complex, complex]:
    """Where a constant velocity takes the robot: its position, and its heading as a unit number."""
    half = velocity[2] * time_s / 2
    chord_s = time_s * sin(half) / half if half else time_s
    return complex(velocity[0], velocity[1]) * chord_s * exp(1j * half), exp(2j * half)


def seen_after(points: Points, velocity: Velocity, time_s: float) -> Points:
    position, heading = pose_after(velocity, time_s)
    return (points - position) * heading.conjugate()


class Shape:
    """A disc around the origin, or a simple polygon that need not be convex."""

    def __init__(self, radius_m: float | None, polygon_m: Polygon | None = None) -> None:
        given = [complex(x, y) for x, y in polygon_m or ()]
        corners = np.array([c for i, c in enumerate(given) if c != given[i - 1]] or [0j])
        if (corners.conj() * np.roll(corners, -1)).imag.sum() < 0:
            corners = corners[::-1]
        self.round = not given
        self.radius_m = radius_m or 0.0
        self.corners: list[complex] = corners.tolist()
        self.swing_m = float(np.abs(corners).max())
        """Times the turn rate, the highest speed at which turning carries it into new space."""
        self.reach_m = self.swing_m + self.radius_m
        self.box: Box = -self.extent_m(-1), self.extent_m(1), -self.extent_m(-1j), self.extent_m(1j)
        self._starts = corners[:, None]
        edges = np.roll(self._starts, -1, axis=0) - self._starts
        self._lengths_m = np.abs(edges)
        self._middles_m, self._half_spans_m = self._lengths_m / 2, self._lengths_m / 2 + _ON_EDGE_M
        # Multiplying by this lays an edge along the real axis, with the outside below it.
        self._level = edges if self.round else edges.conj() / self._lengths_m

    def clearance_m(self, points: Points) -> Floats:
        """Each point's distance from the outline, negative inside."""
        if self.round:
            return np.abs(points) - self.radius_m
        offsets = points - self._starts
        local = offsets * self._level
        beyond = local.real - np.minimum(np.maximum(local.real, 0.0), self._lengths_m)
        distance_m: Floats = np.sqrt((beyond * beyond + local.imag * local.imag).min(axis=0))
        above = offsets.imag >= 0
        straddles = above != np.concatenate((above[1:], above[:1]))
        inside = np.logical_xor.reduce(straddles & ((local.imag > 0) == above), axis=0)
        return np.where(inside, -distance_m, distance_m)

    def extent_m(self, direction: complex) -> float:
        """How far it reaches along a unit direction."""
        return self.radius_m + max((corner * direction.conjugate()).real for corner in self.corners)

    def exit_m(self, origin: complex, directions: Points, margin_m: float) -> Floats:
        """How far each ray from `origin` runs before it leaves the shape and its margin for good."""
        steps_m = np.linspace(0.0, abs(origin) + self.reach_m + margin_m, 64)[:, None]
        samples = origin + steps_m * directions
        inside = self.clearance_m(samples.ravel()).reshape(samples.shape) <= margin_m
        last_m: Floats = (inside * steps_m).max(axis=0)
        return last_m

    def contact_s(self, points: Points, margins_m: Floats | float, velocity: Velocity) -> Floats:
        """When each point first comes within its margin, or inf. Every point must start outside that.

        Seen from the robot, a point p moves on p + u s / (1 + j h s), where u is its velocity now, h is
        half the turn rate and s = tan(h t) / h. Meeting a corner's disc or an edge's line is then a
        quadratic in s, which stays well conditioned as the path straightens. Over one turn 1 / s falls
        from inf to -inf, so the greatest such rate is the first meeting, and only that is made a time.
        """
        half = velocity[2] / 2 if abs(velocity[2]) > _STRAIGHT_RADPS else 0.0
        drift = points * (-2j * half) - complex(velocity[0], velocity[1])
        offsets = points if self.round else points - self._starts
        with np.errstate(invalid="ignore", divide="ignore"):  # a rate of NaN is never
            mirrored = offsets.conj()
            gap = (mirrored * offsets).real - (self.radius_m + margins_m) ** 2
            pull = mirrored * drift
            square = np.abs(drift) ** 2 + half * (2 * pull.imag + half * gap)
            rates = (np.sqrt(pull.real**2 - square * gap) - pull.real) / gap
            if not self.round:
                local, flow = offsets * self._level, drift * self._level
                gap, closing = -margins_m - local.imag, flow.imag / 2
                on_line = (np.sqrt(closing**2 - half * (gap * half + flow.real) * gap) + closing) / gap
                along_m = local.real + (flow / (on_line + 1j * half)).real
                on_edge = np.abs(along_m - self._middles_m) <= self._half_spans_m
                rates = np.fmax.reduce(np.fmax(rates, np.where(on_edge, on_line, np.nan)))
            times_s = np.arctan2(abs(half), rates) / abs(half) if half else 1 / rates
            return np.where(times_s >= 0, times_s, np.inf)

    def outline(self, margin_m: float) -> Points:
        """Points around the shape grown by a margin, for drawing."""
        ring = np.exp(2j * pi * np.arange(24) / 24) * (self.radius_m + margin_m)
        grown: Points = (self._starts + ring).ravel()
        return grown

"""What the range sources show at one moment: obstacle points, and the directions that are seen."""

from functools import cached_property, lru_cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from decision_core.motion import coverage as sectors
from decision_core.motion.coverage import ALL, DIRECTIONS, Coverage
from decision_core.motion.shapes import Box, Floats, Points, Shape
from decision_core.motion.state import Reading

_WIDE_SECTORS = 6
"""A direction counts as in view if this much is seen on each side of it..."""
_AXIS_SECTORS = 2
"""...or if a narrower sensor, such as a sonar, points within this much of it."""
_PROBE_M = 0.05
_ROUNDING_M = 1e-5
_NO_POINTS: Points = np.empty(0, np.complex128)


@lru_cache(maxsize=64)
def _probes(footprint: Shape, origin: complex, margin_m: float) -> Points:
    return origin + DIRECTIONS * (footprint.exit_m(origin, DIRECTIONS, margin_m) + _PROBE_M)


@lru_cache(maxsize=256)
def _aimed(seen: int) -> int:
    """The directions that a narrow sensor vouches for."""
    if not 0 < seen.bit_count() <= 2 * _WIDE_SECTORS + 1:
        return 0
    axis = complex(DIRECTIONS[sectors.members(seen)].sum())
    return sectors.around(sectors.sector_of(axis.real, axis.imag), _AXIS_SECTORS)


class Sight:
    """Made anew for each reading, so that whatever is worked out from it can be kept until the next."""

    def __init__(self, footprint: Shape, margin_m: float, readings: dict[str, Reading]) -> None:
        self._footprint, self._margin_m = footprint, margin_m
        self.by_source = {name: sectors.unpack_points(each.points) for name, each in readings.items()}
        self.coverages = {name: Coverage.unpack(each.coverage) for name, each in readings.items()}
        parts = list(self.by_source.values())
        self.points = parts[0] if len(parts) == 1 else np.concatenate([_NO_POINTS, *parts])
        self.stamp_s, self.seen, self.blind = inf, 0, 0
        for name, coverage in self.coverages.items():
            feed = readings[name].feed
            self.stamp_s = min(self.stamp_s, feed.received_s, inf if feed.stamp_s is None else feed.stamp_s)
            self.seen |= coverage.seen
            self.blind |= coverage.blind
        self.blind &= ~self.seen
        self.open_m = -inf
        """The robot can move this far in any way at all."""
        if self.seen == ALL:
            range_m = min(each.range_m - abs(each.origin) for each in self.coverages.values())
            self.open_m = float(np.abs(self.points).min(initial=range_m)) - footprint.reach_m - margin_m
        self._views_m: dict[int, float] = {}
        self._along = 0.0, -inf
        self._empty: Box = (inf, -inf, inf, -inf)

    @cached_property
    def clearances_m(self) -> Floats:
        return self._footprint.clearance_m(self.points)

    @cached_property
    def nearest_m(self) -> float:
        return float(self.clearances_m.min(initial=inf))

    def within(self, back_m: float, front_m: float, right_m: float, left_m: float) -> NDArray[np.bool_]:
        x_m, y_m = self.points.real, self.points.imag
        return (x_m >= back_m) & (x_m <= front_m) & (y_m >= right_m) & (y_m <= left_m)

    def is_empty(self, back_m: float, front_m: float, right_m: float, left_m: float) -> bool:
        """Whether a box holds no point. The next one asked about is usually inside the last, grown to fit."""
        known = self._empty
        if known[0] < back_m and front_m < known[1] and known[2] < right_m and left_m < known[3]:
            return True
        along_m = np.abs(self.points.real - (back_m + front_m) / 2) - (front_m - back_m) / 2
        across_m = np.abs(self.points.imag - (right_m + left_m) / 2) - (left_m - right_m) / 2
        spare_m = float(np.maximum(along_m, across_m).min(initial=inf)) - _ROUNDING_M
        if spare_m > 0:
            self._empty = back_m - spare_m, front_m + spare_m, right_m - spare_m, left_m + spare_m
        return spare_m > 0

    def is_clear_along(self, x_m: float, radius_m: float) -> bool:
        """Whether a disc meets no point from the origin to `x_m` ahead. The last answer bounds the next."""
        known_m, free_m = self._along
        beyond_m = max(x_m - max(known_m, 0.0), min(known_m, 0.0) - x_m, 0.0)
        if radius_m < free_m - beyond_m:
            return True
        nearest_m = np.minimum(np.maximum(self.points.real, min(x_m, 0.0)), max(x_m, 0.0))
        free_m = float(np.abs(self.points - nearest_m).min(initial=inf)) - _ROUNDING_M
        self._along = x_m, free_m
        return radius_m < free_m

    def source_of(self, index: int) -> str:
        for name, points in self.by_source.items():
            if index < len(points):
                return name
            index -= len(points)
        raise IndexError(index)

    @cached_property
    def hidden(self) -> Points:
        """Just outside the margin, in each blind direction: where something unseen could be."""
        found = [
            _probes(self._footprint, each.origin, self._margin_m)[sectors.members(each.blind & self.blind)]
            for each in self.coverages.values()
        ]
        return np.concatenate([_NO_POINTS, *found])

    def view_m(self, sector: int) -> float:
        """How far the robot can go in a direction before its margin leaves what is seen."""
        if (view_m := self._views_m.get(sector)) is None:
            direction, window = complex(DIRECTIONS[sector]), sectors.around(sector, _WIDE_SECTORS)
            wide = (self.seen | self.blind) & window == window
            ranges_m = [
                each.range_m + (each.origin * direction.conjugate()).real
                for each in self.coverages.values()
                if ((each.seen if wide else 0) | _aimed(each.seen)) >> sector & 1
            ]
            edge_m = self._footprint.extent_m(direction) + self._margin_m
            view_m = self._views_m[sector] = max(0.0, max(ranges_m, default=-inf) - edge_m)
        return view_m

    def sides_m(self) -> list[float | None]:
        """The clearance in the quarters ahead, left, behind and right, and the least that is seen."""
        quarters = np.rint(np.angle(self.points) / (np.pi / 2)).astype(int) % 4
        sides_m: list[float | None] = []
        for quarter in range(4):
            sector = quarter * sectors.SECTORS // 4
            view_m = self.view_m(sector)
            nearest_m = self.clearances_m[quarters == quarter].min(initial=view_m + self._margin_m)
            known = view_m > 0 and not self.blind & sectors.around(sector, sectors.SECTORS // 8)
            sides_m.append(float(nearest_m) if known else None)
        seen_m = [side_m for side_m in sides_m if side_m is not None]
        return [*sides_m, min(self.nearest_m, *seen_m) if seen_m and not self.blind else None]

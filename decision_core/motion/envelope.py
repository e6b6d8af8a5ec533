"""The stopping envelope: the share of a velocity from which the robot can stop in seen, clear space.

A share of a velocity follows the same arc as the whole, so room is measured in seconds at the whole.
"""

from math import hypot, inf, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from decision_core.events import Velocity
from decision_core.motion.caps import scaled
from decision_core.motion.coverage import sector_of
from decision_core.motion.shapes import Box, Floats, Points, Shape, pose_after, seen_after
from decision_core.motion.sight import Sight
from decision_core.policy import motion as policy
from decision_core.reasons import Code, Reason

_SAME_M = 1e-6
_CRAWL_MPS = 0.01
"""A scaled velocity below this is a stop: motors only hum at it."""
_ESCAPE_M = 0.03
_ESCAPE_SLACK_M = 0.001
"""A wall is seen as separate points, so sliding along it changes the clearance a little."""
_BLIND_LOOK_M = 0.1
_CREEP_NOISE = 1.25
_CACHED_VELOCITIES = 64
_PATH_SAMPLES = 16
_FREE: tuple[float, Reason | None] = (1.0, None)


def pressed(shape: Shape, points: Points, velocity: Velocity) -> NDArray[np.bool_]:
    """The points that the start of a motion takes the shape closer to, or deeper over."""
    sweep_mps = hypot(velocity[0], velocity[1]) + abs(velocity[2]) * shape.swing_m
    if not sweep_mps:
        return np.zeros(len(points), bool)
    later = seen_after(points, velocity, _ESCAPE_SLACK_M / sweep_mps)
    return shape.clearance_m(later) < shape.clearance_m(points) - _SAME_M


class Envelope:
    def __init__(self, base: policy.Base, settings: policy.Envelope) -> None:
        self.footprint = Shape(base.radius_m, base.polygon_m)
        self._swing_m, self._margin_m, self._creep_mps = self.footprint.swing_m, base.margin_m, base.creep_mps
        self._reaction_s = settings.reaction_s
        self._brake_mps2, self._turn_brake_radps2 = settings.brake_mps2, settings.turn_brake_radps2
        self._oldest_s = max((source.timeout_s or 0.0 for source in base.ranged.values()), default=0.0)
        self._sight: Sight | None = None
        self._rooms: dict[Velocity, tuple[float, int]] = {}

    def sweep_mps(self, velocity: Velocity) -> float:
        """The highest speed at which any part of the footprint moves into new space."""
        return hypot(velocity[0], velocity[1]) + abs(velocity[2]) * self._swing_m

    def _braking_s(self, velocity: Velocity) -> float:
        linear_s = hypot(velocity[0], velocity[1]) / self._brake_mps2
        turn_s = abs(velocity[2]) / self._turn_brake_radps2
        return (max(turn_s, linear_s)) / 2

    def stopping_s(self, velocity: Velocity, age_s: float) -> float:
        """The room that a stop needs."""
        return self._reaction_s + age_s + self._braking_s(velocity)

    def is_open(self, sight: Sight, velocity: Velocity, age_s: float) -> bool:
        """The common case, in plain arithmetic: nothing is within reach of a stop, whichever way."""
        speed_mps, turn_radps = hypot(velocity[0], velocity[1]), abs(velocity[2])
        linear_s, turn_s = speed_mps / self._brake_mps2, turn_radps / self._turn_brake_radps2
        stopping_s = self._reaction_s + age_s + (max(turn_s, linear_s)) / 2
        return (speed_mps + turn_radps * self._swing_m) * stopping_s < sight.open_m

    def _pad_m(self, velocity: Velocity, time_s: float) -> float:
        """How far turning can take any part of the footprint from where going straight would."""
        travel_m = hypot(velocity[0], velocity[1]) * time_s
        return abs(velocity[2]) * time_s * (self._swing_m + travel_m / 2)

    def _box(self, velocity: Velocity, time_s: float, margin_m: float) -> Box:
        """Holds all that the footprint and its margin sweep."""
        x_m, y_m, pad_m = velocity[0] * time_s, velocity[1] * time_s, margin_m + self._pad_m(velocity, time_s)
        back_m, front_m, right_m, left_m = self.footprint.box
        back_m, front_m = (back_m, front_m + x_m) if x_m > 0 else (back_m + x_m, front_m)
        right_m, left_m = (right_m, left_m + y_m) if y_m > 0 else (right_m + y_m, left_m)
        return back_m - pad_m, front_m + pad_m, right_m - pad_m, left_m + pad_m

    def _misses(self, sight: Sight, velocity: Velocity, age_s: float) -> bool:
        """The next most common case, as in a corridor: a simple shape around the envelope is empty."""
        stopping_s = self.stopping_s(velocity, age_s)
        if self.footprint.round and not velocity[1]:
            radius_m = self.footprint.radius_m + self._margin_m + self._pad_m(velocity, stopping_s)
            return sight.is_clear_along(velocity[0] * stopping_s, radius_m)
        return sight.is_empty(*self._box(velocity, stopping_s, self._margin_m))

    def _share(self, velocity: Velocity, age_s: float, room_s: float) -> float:
        delay_s, braking_s = self._reaction_s + age_s, self._braking_s(velocity)
        if room_s >= delay_s + braking_s:
            return 1.0
        share = 2 * room_s / (delay_s + sqrt(delay_s * delay_s + 4 * braking_s * room_s))
        return share if share * self.sweep_mps(velocity) >= _CRAWL_MPS else 0.0

    def _contacts(
        self, sight: Sight, velocity: Velocity, within_s: float, margin_m: float
    ) -> tuple[NDArray[np.intp], Floats]:
        """The points that can be reached, and when. One already within the margin must come no closer."""
        clearances_m = sight.clearances_m
        reach_m = margin_m + self.sweep_mps(velocity) * within_s
        reached = (clearances_m <= reach_m) & (clearances_m > _SAME_M)
        if not self.footprint.round:  # each point costs a sweep against every edge
            reached &= sight.within(*self._box(velocity, within_s, margin_m + _SAME_M))
        near = reached.nonzero()[0]
        margins_m = np.minimum(clearances_m[near] - _SAME_M, margin_m)
        return near, self.footprint.contact_s(sight.points[near], margins_m, velocity)

    def _first(self, sight: Sight, velocity: Velocity, within_s: float, margin_m: float) -> tuple[float, int]:
        if sight.nearest_m > margin_m + self.sweep_mps(velocity) * within_s:
            return inf, -1
        near, times_s = self._contacts(sight, velocity, within_s, margin_m)
        if not len(near):
            return inf, -1
        first = times_s.argmin()
        return float(times_s[first]), int(near[first])

    def _room(self, sight: Sight, velocity: Velocity) -> tuple[float, int]:
        """Looks as far as the oldest data would need, so that the answer holds until the next reading."""
        if sight is not self._sight or len(self._rooms) > _CACHED_VELOCITIES:
            self._sight, self._rooms = sight, {}
        if (room := self._rooms.get(velocity)) is None:
            within_s = self.stopping_s(velocity, self._oldest_s)
            room = self._rooms[velocity] = self._first(sight, velocity, within_s, self._margin_m)
        return room

    def _kept_m(self, nearest_m: float) -> float:
        """The margin for a robot that is already closer. The slack never adds up to a touch."""
        return max(nearest_m - _ESCAPE_SLACK_M, min(nearest_m, self._margin_m / 2))

    def _escapes(self, sight: Sight, velocity: Velocity, age_s: float, creep: float, first: int) -> bool:
        """Whether creeping from within the margin keeps the clearance that the robot has."""
        nearest_m = sight.nearest_m
        if nearest_m <= _SAME_M:
            nearest_m = float(sight.clearances_m[sight.clearances_m > _SAME_M].min(initial=inf))
        if nearest_m >= self._margin_m:
            return False
        needed_s = max(
            creep * self.stopping_s(scaled(velocity, creep), age_s), _ESCAPE_M / self.sweep_mps(velocity)
        )
        kept_m = self._kept_m(nearest_m)
        # The usual answer, and a stop waits for it: the first point in the way ends up too close.
        ahead = seen_after(sight.points[first : first + 1], velocity, needed_s)
        if self.footprint.clearance_m(ahead)[0] < kept_m - _SAME_M:
            return False
        return self._first(sight, velocity, needed_s, kept_m)[0] >= needed_s

    def _obstacle(self, sight: Sight, index: int, what: str = "") -> Reason:
        point, clearance_m = complex(sight.points[index]), float(sight.clearances_m[index])
        where = f"{clearance_m:.2f} m from" if clearance_m > 0 else "inside"
        detail = f"{what}a point at ({point.real:.2f}, {point.imag:.2f}) is {where} the footprint"
        return Reason(Code.OBSTACLE, sight.source_of(index), detail)

    def clear_share(
        self, sight: Sight, velocity: Velocity, age_s: float, may_dock: bool
    ) -> tuple[float, Reason | None]:
        """The share that obstacle points allow."""
        sweep_mps = self.sweep_mps(velocity)
        if not sweep_mps or self._misses(sight, velocity, age_s):
            return _FREE
        creep = min(1.0, self._creep_mps / sweep_mps)
        room_s, index = self._room(sight, velocity)
        share = self._share(velocity, age_s, room_s)
        if share < creep and (may_dock or self._escapes(sight, velocity, age_s, creep, index)):
            share = creep
        if sight.nearest_m <= _SAME_M:
            inside = (sight.clearances_m <= _SAME_M).nonzero()[0]
            deeper = pressed(self.footprint, sight.points[inside], velocity)
            if (allowed := 0.0 if deeper.any() else creep) < share:
                share, index = allowed, int(inside[deeper.argmax()])
        return _FREE if share == 1.0 else (share, self._obstacle(sight, index))

    def momentum_share(
        self, sight: Sight, velocity: Velocity, measured: Velocity, age_s: float
    ) -> tuple[float, Reason | None]:
        """Where the robot is really heading for an obstacle, a command may not keep that motion up."""
        if self.sweep_mps(measured) <= self._creep_mps * _CREEP_NOISE or self._misses(sight, measured, age_s):
            return _FREE
        room_s, index = self._room(sight, measured)
        allowed = self._share(measured, age_s, room_s)
        if allowed == 1.0:
            return _FREE
        if room_s < age_s + self._braking_s(measured):
            allowed = 0.0
        weights = (measured[0], measured[1], measured[2] * self._swing_m**2)
        along = sum(w * v for w, v in zip(weights, velocity, strict=True))
        along /= sum(w * m for w, m in zip(weights, measured, strict=True))
        if along <= allowed:
            return _FREE
        return allowed / along, self._obstacle(sight, index, "at the measured velocity, ")

    def _meets_hidden(self, sight: Sight, velocity: Velocity, within_s: float) -> bool:
        if not sight.blind or not (sweep_mps := self.sweep_mps(velocity)):
            return False
        within_s = max(within_s, (self.footprint.reach_m + self._margin_m + _BLIND_LOOK_M) / sweep_mps)
        return bool((self.footprint.contact_s(sight.hidden, 0.0, velocity) <= within_s).any())

    def seen_share(self, sight: Sight, velocity: Velocity, age_s: float) -> tuple[float, Reason | None]:
        """The share that stays within what the sensors see."""
        if self._meets_hidden(sight, velocity, 0.0):
            return 0.0, _unseen(sight, "the way leads through a sector with no valid readings")
        if speed_mps := hypot(velocity[0], velocity[1]):
            view_m = sight.view_m(sector_of(velocity[0], velocity[1]))
            if (share := self._share(velocity, age_s, view_m / speed_mps)) < 1.0:
                detail = f"only {view_m:.2f} m is in view that way" if view_m else "that way is not in view"
                return share, _unseen(sight, detail)
        return _FREE

    def path_fault(
        self, sight: Sight, velocity: Velocity, duration_s: float, may_dock: bool
    ) -> Reason | None:
        """Why the whole path of a timed velocity, and the stop at its end, is not seen to be clear."""
        path_s = duration_s + self._braking_s(velocity)
        share, reason = self.clear_share(sight, velocity, 0.0, may_dock)
        if share == 0.0:
            return reason
        kept_m = self._kept_m(sight.nearest_m) if 0 < sight.nearest_m < self._margin_m else self._margin_m
        room_s, index = self._first(sight, velocity, path_s, kept_m)
        if room_s < path_s and not may_dock:
            return self._obstacle(sight, index, f"{room_s:.1f} s along the path, ")
        if self._meets_hidden(sight, velocity, path_s):
            return _unseen(sight, "the path leads through a sector with no valid readings")
        lap_s = min(path_s, 2 * pi / abs(velocity[2])) if velocity[2] else path_s
        for step in range(1, _PATH_SAMPLES + 1):
            place, _ = pose_after(velocity, lap_s * step / _PATH_SAMPLES)
            if abs(place) > _SAME_M and abs(place) > sight.view_m(sector_of(place.real, place.imag)):
                return _unseen(sight, f"the path is out of view at ({place.real:.2f}, {place.imag:.2f})")
        return None

    def blocking(self, sight: Sight, velocity: Velocity, age_s: float) -> Points:
        """The points inside the envelope of a velocity."""
        stopping_s = self.stopping_s(velocity, age_s)
        near, times_s = self._contacts(sight, velocity, stopping_s, self._margin_m)
        inside = sight.points[sight.clearances_m <= _SAME_M]
        return np.concatenate((sight.points[near[times_s < stopping_s]], inside))


def _unseen(sight: Sight, detail: str) -> Reason:
    blind = [name for name, coverage in sight.coverages.items() if coverage.blind & sight.blind]
    return Reason(Code.BLIND_SECTOR, ", ".join(blind or sight.coverages), detail)

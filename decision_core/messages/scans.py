"""LaserScan and Range readings, by REP 117, as obstacle points and coverage."""

from functools import cached_property
from math import ceil, inf, isfinite, pi, tau
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decision_core import limits
from decision_core.events import Sensed
from decision_core.messages.fields import seconds
from decision_core.messages.records import Scan
from decision_core.messages.reduction import MOST_POINTS, Reducer, UnusableError, thinned
from decision_core.motion import coverage as sectors
from decision_core.motion.shapes import Floats, Points, Shape
from decision_core.world.frames import Transform

_ANGLE_SLACK_RAD = 0.35
_LEVEL = 0.05
"""The sine of the tilt up to which a scan is taken to be level, so that no return is floor."""
_FAR_SHARE = 0.8
"""Returns beyond this share of `range_max` may all leave it between two scans."""
_MANY_SHARE = 0.1
_FEW_LOST_S = 2.0
_CONE_STEP_RAD = 0.05
_TOUCHING_M = 0.01


class _Beams:
    """The directions of a sensor's beams in the robot's frame."""

    def __init__(self, mount: Transform, first_rad: float, step_rad: float, count: int, body: Shape) -> None:
        self.key = (mount, first_rad, step_rad, count)
        self.origin, self._body, self._step_rad = complex(mount.x_m, mount.y_m), body, abs(step_rad)
        (ax, ay, az), (bx, by, bz) = mount.rotate(1.0, 0.0, 0.0), mount.rotate(0.0, 1.0, 0.0)
        angles_rad = first_rad + step_rad * np.arange(count)
        cosines, sines = np.cos(angles_rad), np.sin(angles_rad)
        self.directions: Points = cosines * complex(ax, ay) + sines * complex(bx, by)
        self.rises: Floats | None = cosines * az + sines * bz if abs(complex(az, bz)) > _LEVEL else None
        self.flatness = float(np.abs(self.directions).mean())
        self._bearings_rad = np.unwrap(np.angle(self.directions))
        self._full_turn = (count + 1) * self._step_rad >= tau
        self.seen = sectors.ALL if self._full_turn else self._sectors(0, count)

    def _sectors(self, start: int, stop: int) -> int:
        low, high = sorted((float(self._bearings_rad[start]), float(self._bearings_rad[stop - 1])))
        return sectors.between(low - self._step_rad / 2, high + self._step_rad / 2)

    def runs(self, flags: NDArray[np.bool_], width_rad: float) -> int:
        """The sectors of each run of flagged beams that is at least so wide. One beam is never a run."""
        least = max(2, ceil(width_rad / self._step_rad))
        if np.count_nonzero(flags) < least:
            return 0
        padded = np.concatenate(([False], flags, [False]))
        edges = (padded[1:] != padded[:-1]).nonzero()[0]
        starts, stops = edges[::2], edges[1::2]
        lengths = stops - starts
        if self._full_turn and flags[0] and flags[-1]:
            lengths[0] = lengths[-1] = lengths[0] + lengths[-1]
        found = 0
        for run in (lengths >= least).nonzero()[0].tolist():
            found |= self._sectors(starts[run], stops[run])
        return found

    @cached_property
    def _exits_m(self) -> Floats:
        return np.maximum(self._body.exit_m(self.origin, sectors.DIRECTIONS, 0.0), _TOUCHING_M)

    def too_close_m(self, min_m: float) -> Floats:
        """Where to put what is too close to measure: at `range_min`, but no farther than the robot's skin."""
        each = np.rint(self._bearings_rad / sectors.SECTOR_RAD).astype(np.intp) % sectors.SECTORS
        return np.minimum(self._exits_m[each], max(min_m, _TOUCHING_M))


class ScanReducer(Reducer):
    _beams: _Beams | None = None
    _near_share = 0.0
    """The share of beams with a return well within range, in the last scan that had any return."""
    _returned_s = -inf

    def follow(self, previous: "ScanReducer") -> None:
        """A reload must not make a lidar that has lost its returns look like one in an open field."""
        self._near_share, self._returned_s = previous._near_share, previous._returned_s

    def scan(self, scan: Scan, now_s: float) -> Sensed | None:
        """None leaves the last reading standing until its timeout."""
        count, span_rad = len(scan.ranges_m), scan.step_rad * (len(scan.ranges_m) - 1)
        if not 0 < count <= limits.BEAMS:
            raise UnusableError(f"it has {count} beams; it needs 1 to {limits.BEAMS}")
        if not (
            abs(scan.first_rad) <= 2 * tau and 1e-6 < abs(scan.step_rad) <= pi and abs(span_rad) < 2 * tau
        ):
            raise UnusableError(
                f"{count} beams, {scan.step_rad:g} rad apart from {scan.first_rad:g}, are no scan"
            )
        mismatch_rad = abs(scan.first_rad + span_rad - scan.last_rad)
        if not mismatch_rad <= _ANGLE_SLACK_RAD + 2 * abs(scan.step_rad):
            raise UnusableError(f"its {count} beams do not end at its angle_max")
        if not 0 <= scan.min_m < scan.max_m:
            raise UnusableError(f"range_min {scan.min_m:g} and range_max {scan.max_m:g} leave no range")
        sensed, returns = self._reduce(scan, now_s)
        if np.count_nonzero(returns):
            near = np.count_nonzero(returns & (scan.ranges_m < min(scan.max_m * _FAR_SHARE, 1e6)))
            self._near_share, self._returned_s = near / count, now_s
        elif self._near_share and self.source.all_lost == "unknown":
            # A few returns, such as those of a chair's legs in an open hall, do come and go.
            many, lost_s = self._near_share >= _MANY_SHARE, abs(now_s - self._returned_s)
            if not many and lost_s <= (self.source.timeout_s or 0.0):
                return None
            if many or lost_s <= _FEW_LOST_S:
                raise UnusableError("it lost every return at once")
            self._near_share = 0.0
        return sensed

    def range(self, message: Any, now_s: float) -> Sensed:
        """A cone is a short scan whose beams all read the same. Equal bounds mark an on-off ranger."""
        field_rad, range_m = float(message.field_of_view), float(message.range)
        min_m, max_m = float(message.min_range), float(message.max_range)
        if not (0 <= field_rad <= tau and 0 <= min_m <= max_m and max_m > 0 and isfinite(min_m)):
            raise UnusableError(
                f"a field of view of {field_rad:g} and a range of {min_m:g} to {max_m:g} are unusable"
            )
        field_rad = max(field_rad, 1e-3)
        count = 2 * ceil(field_rad / _CONE_STEP_RAD / 2) + 1
        step_rad = field_rad / (count - 1)
        # Many rangers report `max_range` itself when they see nothing.
        ranges_m = np.full(count, inf if min_m < max_m <= range_m else range_m)
        stamp_s, frame = seconds(message.header.stamp), message.header.frame_id
        cone = Scan(stamp_s, frame, -field_rad / 2, field_rad / 2, step_rad, min_m, max_m, ranges_m)
        return self._reduce(cone, now_s)[0]

    def _reduce(self, scan: Scan, now_s: float) -> tuple[Sensed, NDArray[np.bool_]]:
        source, mount = self.source, self.mount(scan.frame, now_s)
        key = (mount, scan.first_rad, scan.step_rad, len(scan.ranges_m))
        if (beams := self._beams) is None or beams.key != key:
            beams = self._beams = _Beams(*key, self.footprint)
        ranges_m, returns, invalid = self._classify(scan, beams)
        if invalid is not None and invalid.all():
            raise UnusableError("no beam has a valid range")
        kept = (returns & (ranges_m <= self.horizon_m + abs(beams.origin))).nonzero()[0]
        if beams.rises is not None:
            heights_m = mount.z_m + ranges_m[kept] * beams.rises[kept]
            kept = kept[
                (heights_m >= min(source.min_height_m, mount.z_m)) & (heights_m <= source.max_height_m)
            ]
        points = beams.directions[kept] * ranges_m[kept] + beams.origin
        unseen = blind = 0 if invalid is None else beams.runs(invalid, source.blind_rad)
        if (on_body := self.on_body(points.real, points.imag)) is not None:
            shadowed = np.zeros(len(returns), bool) if invalid is None else invalid
            shadowed[kept[on_body]], returns[kept[on_body]] = True, False
            points, unseen = points[~on_body], beams.runs(shadowed, source.blind_rad)
        if len(points) > MOST_POINTS:
            points = points[thinned(points.real, points.imag)]
        range_m = scan.max_m * beams.flatness
        return self.sensed(scan.stamp_s, points, mount, range_m, beams.seen & ~unseen, blind), returns

    def _classify(
        self, scan: Scan, beams: _Beams
    ) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_] | None]:
        """The ranges, the beams that met something, and those (if any) that say nothing."""
        with np.errstate(invalid="ignore"):  # a signalling NaN
            ranges_m = scan.ranges_m.astype(np.float64)
        measured = ranges_m >= max(scan.min_m, 1e-9)
        returns = measured & (ranges_m <= min(scan.max_m, 1e6))
        if np.count_nonzero(measured) == len(measured):
            return ranges_m, returns, None
        close, clear = ranges_m == -inf, measured
        for meaning, which in (
            (self.source.zero, ranges_m == 0),
            (self.source.below_min, (ranges_m > 0) & ~measured),
        ):
            if meaning == "close":
                close = close | which
            elif meaning == "clear":
                clear = clear | which
        if close.any():
            ranges_m = np.where(close, beams.too_close_m(scan.min_m), ranges_m)
        return ranges_m, returns | close, ~(clear | close)

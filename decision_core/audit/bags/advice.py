"""Where the policy does not fit the recorded robot, and the setting that would."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import ceil, floor, hypot, inf
from typing import Any

import numpy as np
from msgspec import Struct

from decision_core.audit.bags.bag import listed
from decision_core.audit.bags.tally import Cause
from decision_core.audit.bags.topics import RANGED, Wiring, section_of
from decision_core.effects import Drive
from decision_core.engine import Engine
from decision_core.events import ZERO, Command
from decision_core.messages.subscriptions import CLOUD, RANGE, SCAN, Role, Subscription
from decision_core.motion.coverage import unpack_points
from decision_core.motion.shapes import Shape
from decision_core.reasons import Code, Reason

_OUTAGE_S = 3.0
"""A longer silence is an outage, or the end of a drive: no timeout should be raised to cover it."""
_KINDS = {"scan": SCAN, "cloud": CLOUD, "range": RANGE}
_SCANS = 200
_CELL_M = 0.02
_SELF_READINGS = 10
_SELF_SHARE = 0.7
_SELF_TRAVEL_M = 0.5
_NOTABLE_SHARE = 0.02
_SAME_SHARE = 0.8


class Hint(Struct, frozen=True):
    """`settings` are keys of the policy, with values that fit the recording."""

    text: str
    settings: dict[str, Any] = {}


def _above(value: float, step: float = 0.1) -> float:
    return round(ceil(value / step + 1e-6) * step, 3)


class Advisor:
    """It looks closer only while the gate intervenes, so a clear drive costs nothing."""

    def __init__(self, engine: Engine) -> None:
        assert engine.policy.base
        self._engine, self._base, self._state = engine, engine.policy.base, engine.state.motion
        self._footprint = Shape(self._base.radius_m, self._base.polygon_m)
        self._ages_s: dict[str, float] = defaultdict(float)
        self._outages_s: dict[str, float] = defaultdict(float)
        self._pauses: Counter[str] = Counter()
        self._pauses_s: dict[str, float] = defaultdict(float)
        self._commanded_s: dict[str, float] = {}
        self._asked = {"max_speed_mps": 0.0, "max_turn_radps": 0.0, "max_reverse_mps": 0.0}
        self._beams: dict[str, Counter[str]] = defaultdict(Counter)
        self._lows_m: dict[str, Counter[float]] = defaultdict(Counter)
        self._nearest_m, self._points, self._readings = inf, b"", 0
        self._cells: Counter[complex] = Counter()
        self._places: list[complex] = []

    def command(self, command: Command, now_s: float) -> None:
        name = command.layer
        pause_s = now_s - self._commanded_s.get(name, inf)
        if self._base.layers[name].timeout_s < pause_s <= _OUTAGE_S:
            self._pauses[name] += 1
            self._pauses_s[name] = max(self._pauses_s[name], pause_s)
        self._commanded_s[name] = inf if command.velocity == ZERO else now_s

    def drive(self, drive: Drive) -> None:
        forward, sideways, turn = drive.requested or ZERO
        for reason in drive.reasons:
            if reason.code is Code.SPEED_LIMIT:
                for key, value in zip(
                    self._asked, (hypot(forward, sideways), abs(turn), -forward), strict=True
                ):
                    self._asked[key] = max(self._asked[key], value)
            elif reason.code is Code.STALE:
                self._stale(reason.subject)
            elif reason.code is Code.OBSTACLE:
                self._obstacle(reason.subject)

    def wants_scan(self, name: str) -> bool:
        """Whether the latest scan of a source had something to do with an intervention."""
        reading = self._state.readings[name]
        return self._beams[name]["scans"] < _SCANS and (
            reading.feed.fault is not None
            or any(each.code is Code.BLIND_SECTOR for each in self._state.reasons)
        )

    def scan(self, name: str, message: Any) -> None:
        if message is not None:
            ranges_m = np.asarray(message.ranges)
            zero, low_m = (
                int((ranges_m == 0).sum()),
                ranges_m[(ranges_m > 0) & (ranges_m < message.range_min)],
            )
            self._beams[name].update(scans=1, beams=len(ranges_m), zero=zero, below_min=len(low_m))
            self._lows_m[name].update(np.round(low_m.astype(float), 3).tolist())

    def _stale(self, name: str) -> None:
        state, world = self._state, self._engine.world
        feed = state.readings[name].feed if name in state.readings else state.odometry
        if feed.name == name and feed.stamp_s is not None:
            age_s = world.clock.ros_s - feed.stamp_s
            ages_s = self._ages_s if age_s <= _OUTAGE_S else self._outages_s
            ages_s[name] = max(ages_s[name], age_s)

    def _obstacle(self, name: str) -> None:
        packed = self._state.readings[name].points
        if packed is self._points or not packed:
            return
        self._points, points = packed, unpack_points(packed)
        distances_m = np.abs(points)
        self._nearest_m = min(self._nearest_m, float(distances_m.min()))
        self._readings += 1
        near = points[distances_m <= self._footprint.reach_m + self._base.margin_m]
        self._cells.update(set(np.round(near / _CELL_M).tolist()))
        place = complex(*self._state.pose[:2])
        if len(self._places) < 3 and all(abs(place - each) > _SELF_TRAVEL_M / 2 for each in self._places):
            self._places.append(place)

    def hints(self, causes: Mapping[str, Cause], wiring: Wiring) -> list[Hint]:
        hints = [hint for each in wiring.absent for hint in self._absent(each, wiring)]
        missing = {each.name for each in wiring.absent}
        for cause in causes.values():
            if not (cause.example.code is Code.NO_DATA and cause.example.subject in missing):
                hints += self._of_cause(cause.example)
        if any(c.example.code is Code.OBSTACLE and c.limited + c.stopped for c in causes.values()):
            hints += self._of_footprint()
        for name, count in self._pauses.items():
            pause_s = self._pauses_s[name]
            text = f"Commands on `{name}` paused in mid-motion {count} times, for up to {pause_s:.2f} s."
            text += " The gate sends zero in such a pause; `seconds_stopped` leaves that out."
            hints.append(Hint(text, {f"base.layers.{name}.timeout_s": _above(pause_s)}))
        return list({hint.text: hint for hint in hints}.values())

    def _absent(self, each: Subscription, wiring: Wiring) -> Iterator[Hint]:
        lacks = f"The bag has no {each.type.rpartition('/')[2]} for `{each.name}`"
        if each.role is Role.ODOMETRY:
            yield Hint(f"{lacks}, so nothing may move. To audit without it:", {"base.odometry": None})
        elif each.role in RANGED:
            text = f"{lacks}, so the way is unknown and nothing may move."
            others = [(kind, t.name) for kind, name in _KINDS.items() for t in wiring.unused(name)]
            if others:
                source = dict(zip(("kind", "topic"), others[0], strict=True))
                text += f" It does have {listed([name for _, name in others])}; to use one:"
                yield Hint(text, {section_of(each): source})
            elif self._base.ranged.keys() <= {other.name for other in wiring.absent}:
                settings: dict[str, Any] = {
                    "base.sources": {},
                    **({"base.guards": {}} if self._base.guards else {}),
                }
                yield Hint(f"{text} To audit the limits alone, blind to obstacles:", settings)
            else:
                yield Hint(f"{text} Name its topic in {section_of(each)}, or remove the source.")
        elif each.role in (Role.FACTS, Role.SWITCH):
            yield Hint(f"{lacks} ({each.topic}), so what it would have reported is unknown.")

    def _section(self, name: str) -> str:
        return f"base.sources.{name}" if name in self._base.sources else "base.odometry"

    def _of_cause(self, reason: Reason) -> Iterator[Hint]:
        name = reason.subject
        match reason.code:
            case Code.STALE if outage_s := self._outages_s.get(name):
                yield Hint(f"`{name}` fell silent for {outage_s:.1f} s or more: an outage, not a setting.")
            case Code.STALE if age_s := self._ages_s.get(name):
                timeout_s = _above(age_s + 1 / self._engine.policy.tick_hz)
                text = f"`{name}` grew up to {age_s:.2f} s old while driving. If such gaps are acceptable:"
                yield Hint(text, {f"{self._section(name)}.timeout_s": timeout_s})
            case Code.NO_DATA:
                yield Hint(
                    f"Commands begin before the first `{name}` in the recording, and count as stopped."
                )
            case Code.SPEED_LIMIT if name == "drive":
                yield Hint("The commands move sideways.", {"base.drive": "omni"})
            case Code.SPEED_LIMIT:
                # One limit can hide another, since the tightest scales all axes.
                for key, asked in self._asked.items():
                    if (limit := getattr(self._base, key)) is not None and asked > limit:
                        text = f"The commands reach {asked:.3g}, over {key} ({limit:g}). If that is safe:"
                        yield Hint(text, {f"base.{key}": _above(asked - 1e-6, 0.05)})
            case Code.NO_TRANSFORM:
                text = f"`{name}` has {reason.detail}. Give its real mount; centred and facing forward is:"
                yield Hint(text, {f"base.sources.{name}.mount": {"x_m": 0.0, "y_m": 0.0, "yaw_rad": 0.0}})
            case Code.CLOCK_SKEW | Code.STAMP_FROZEN:
                yield Hint(f"`{name}`: {reason.detail}. A live gate refuses that; --restamp looks past it.")
            case Code.CLOCK_STALLED:
                yield Hint("ROS time stood still. For a slow simulation, raise clock.stall_s.")
            case Code.STOP_LATCHED:
                yield Hint(f"`{name}` latched the stop. A recording holds no reset, so it lasts to the end.")
            case Code.BLIND_SECTOR | Code.INVALID_DATA:
                for source in name.split(", "):
                    yield from self._of_beams(source, reason)

    def _of_beams(self, name: str, reason: Reason) -> Iterator[Hint]:
        if (source := self._base.ranged.get(name)) is None:
            return
        beams, section = self._beams[name], f"base.sources.{name}"
        meanings = {
            "zero": ("are 0. If that is how it reports a miss:", "clear"),
            "below_min": ("are below range_min. If those are real, close returns:", "close"),
        }
        for low_m, count in self._lows_m[name].most_common(1):
            if count >= _SAME_SHARE * beams["below_min"]:
                meanings["below_min"] = f"are {low_m:g}, below range_min. If that too marks a miss:", "clear"
        for key, (text, value) in meanings.items():
            share = beams[key] / max(beams["beams"], 1)
            if share > _NOTABLE_SHARE and getattr(source, key) == "unknown":
                yield Hint(f"{share:.0%} of the beams of `{name}` {text}", {f"{section}.{key}": value})
        if "every return" in reason.detail:
            text = f"`{name}` lost every return at once. Only if it really drove into open space:"
            yield Hint(text, {f"{section}.all_lost": "clear"})
        elif "not in view" in reason.detail:
            yield Hint(
                f"The robot moved where `{name}` does not look. A layer's may_creep allows that, slowly."
            )

    def _of_footprint(self) -> Iterator[Hint]:
        base, nearest_m = self._base, self._nearest_m
        least = max(_SELF_READINGS, _SELF_SHARE * self._readings)
        cells = [cell * _CELL_M for cell, count in self._cells.items() if count >= least]
        if cells and len(self._places) > 2 and len(cells) <= 16:
            pad = [complex(x, y) * _CELL_M * 1.5 for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
            masks = [[[round((c + p).real, 3), round((c + p).imag, 3)] for p in pad] for c in cells]
            text = "Some returns stay at one place on the robot while it drives. If they are its own body:"
            yield Hint(text, {"base.self_masks_m": [*base.self_masks_m, *masks]})
        elif nearest_m < self._footprint.reach_m + base.margin_m:
            text = f"An obstacle came within {nearest_m:.3f} m of the robot's centre."
            if base.radius_m is None:
                yield Hint(f"{text} If it touched nothing, check base.polygon_m and base.margin_m.")
                return
            margin_m = min(base.margin_m, floor(nearest_m * 250) / 1000)
            radius_m = max(floor((nearest_m * 0.95 - margin_m) * 1000) / 1000, 0.001)
            text += " If it touched nothing, give its real size; this would fit:"
            yield Hint(text, {"base.radius_m": radius_m, "base.margin_m": margin_m})

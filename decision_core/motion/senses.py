"""The sources and the odometry: what they last said, and whether it can still be believed."""

from cmath import rect
from math import hypot, inf, isfinite

import numpy as np

from decision_core.events import Odometry, Sensed, Touched, Velocity
from decision_core.motion.coverage import COVERAGE_BYTES
from decision_core.motion.shapes import Shape
from decision_core.motion.sight import Sight
from decision_core.motion.state import MotionState, Reading
from decision_core.policy.motion import OBSTACLE_FACTS, Base
from decision_core.policy.references import expressions
from decision_core.reasons import Code, Reason
from decision_core.world.freshness import Feed
from decision_core.world.world import World

_REST_MPS = 0.02
_REST_RADPS = 0.05
_ABSURD = 1e6
_TOWARD_MPS = 1e-9
_POINT_BYTES = 8


class Senses:
    def __init__(self, world: World, base: Base, state: MotionState, footprint: Shape) -> None:
        self._world, self._base, self._state, self._footprint = world, base, state, footprint
        self._future_s = world.policy.clock.future_s
        for name in base.sources:
            state.readings.setdefault(name, Reading(Feed(name)))
        self.ranged = {name: state.readings[name] for name in base.ranged}
        self.switches = [
            (name, state.readings[name], rect(1.0, source.direction_rad))
            for name, source in base.sources.items()
            if source.is_switch
        ]
        self._feeds = [reading.feed for reading in self.ranged.values()]
        self._feeds += [reading.feed for name, reading, _ in self.switches if base.sources[name].timeout_s]
        self._feeds += [state.odometry] if base.odometry else []
        self._untimed = [each.feed for name, each, _ in self.switches if not base.sources[name].timeout_s]
        read = {name for _, expression in expressions(world.policy) for name in expression.facts}
        read.update(name for skill in world.policy.skills.values() for name in skill.facts)
        self._gives_facts = not read.isdisjoint(OBSTACLE_FACTS)
        # With skills, a goal or a reviewer can ask for a fact that the policy itself never names.
        self._gives_speed = bool(world.policy.skills) or any(name.startswith("odom.") for name in read)
        self._sight: Sight | None = None
        self._sight_from_s, self._sight_until_s = inf, -inf

    def odometry(self, event: Odometry) -> None:
        if (settings := self._base.odometry) is None:
            return
        world, state, (forward, sideways, turn) = self._world, self._state, event.velocity
        speed_mps: float | None = hypot(forward, sideways)
        turn_radps: float | None = turn
        state.odometry.admit(event.stamp_s, world.clock.ros_s, settings.timeout_s, self._future_s)
        if abs(forward) + abs(sideways) + abs(turn) < _ABSURD:
            state.measured = event.velocity
            if isfinite(sum(event.pose)):
                state.pose = event.pose
        else:
            state.odometry.spoil(Reason(Code.INVALID_DATA, "odom", "its velocity is not finite"))
            speed_mps = turn_radps = None
        if self._gives_speed:
            world.read_fact("odom.speed_mps", speed_mps, event.stamp_s, settings.timeout_s)
            world.read_fact("odom.turn_radps", turn_radps, event.stamp_s, settings.timeout_s)

    def sensed(self, event: Sensed) -> None:
        if (reading := self.ranged.get(event.source)) is None:
            return
        timeout_s = self._base.sources[event.source].timeout_s
        reading.feed.admit(event.stamp_s, self._world.clock.ros_s, timeout_s, self._future_s)
        reading.points, reading.coverage, self._sight = event.points, event.coverage, None
        if event.fault:
            reading.feed.spoil(event.fault)
        elif (
            len(event.coverage) != COVERAGE_BYTES
            or len(event.points) % _POINT_BYTES
            or not np.isfinite(np.frombuffer(event.points, "<f4")).all()
        ):
            reading.feed.spoil(Reason(Code.INVALID_DATA, event.source, "the reading is malformed"))
        if self._gives_facts:
            self._give_facts()

    def _give_facts(self) -> None:
        world, feeds = self._world, [reading.feed for reading in self.ranged.values()]
        left_s = min(feed.until_s for feed in feeds) - world.clock.ros_s
        problem = next(filter(None, (feed.problem(world.clock.ros_s) for feed in feeds)), None)
        values = [None] * len(OBSTACLE_FACTS) if problem else self.sight().sides_m()
        for name, value in zip(OBSTACLE_FACTS, values, strict=True):
            world.read_fact(name, value, None, max(left_s, 0.0))
            if value is None:
                world.facts.feeds[name].spoil(problem or Reason(Code.BLIND_SECTOR, name, "it is not in view"))

    def touched(self, event: Touched) -> None:
        source = self._base.sources.get(event.source)
        if source is None or not source.is_switch:
            return
        reading = self._state.readings[event.source]
        good = reading.feed.admit(event.stamp_s, self._world.clock.ros_s, source.timeout_s, self._future_s)
        if event.active is None:
            reading.feed.spoil(Reason(Code.INVALID_DATA, event.source, "its field is absent or not a number"))
        elif good or event.active:
            reading.touching = event.active

    def spoil(self, cause: Reason) -> None:
        for feed in self._feeds:
            feed.undate(cause)
        self._sight = None

    def unknown(self) -> list[Reason]:
        now_s = self._world.clock.ros_s
        found = []
        for feed in self._feeds:  # every event runs this, and a comprehension costs a call on Python 3.11
            if now_s > feed.until_s and (problem := feed.problem(now_s)):
                found.append(problem)  # noqa: PERF401
        if self._untimed:
            found += [feed.fault for feed in self._untimed if feed.fault]
        return found

    def sight(self) -> Sight:
        """Of the sources that are good now."""
        now_s = self._world.clock.ros_s
        if self._sight is None or not self._sight_from_s < now_s <= self._sight_until_s:
            good = {name: each for name, each in self.ranged.items() if now_s <= each.feed.until_s}
            untils_s = [reading.feed.until_s for reading in self.ranged.values()]
            self._sight = Sight(self._footprint, self._base.margin_m, good)
            self._sight_from_s = max((until_s for until_s in untils_s if until_s < now_s), default=-inf)
            self._sight_until_s = min((until_s for until_s in untils_s if until_s >= now_s), default=inf)
        return self._sight

    def contact(self, velocity: Velocity) -> Reason | None:
        """The active switch, if any, toward which that side of the robot would move."""
        linear, corners = complex(velocity[0], velocity[1]), self._footprint.corners
        for name, reading, direction in self.switches:
            if reading.touching:
                side = [0j, *(corner for corner in corners if (corner / direction).real > 0)]
                if any(((linear + 1j * velocity[2] * at) / direction).real > _TOWARD_MPS for at in side):
                    return Reason(Code.CONTACT, name, f"the {self._base.sources[name].kind} sensor is active")
        return None

    def at_rest(self) -> bool | None:
        if self._base.odometry is None:
            return True
        if self._world.clock.ros_s > self._state.odometry.until_s:
            return None
        forward, sideways, turn = self._state.measured
        return hypot(forward, sideways) <= _REST_MPS and abs(turn) <= _REST_RADPS

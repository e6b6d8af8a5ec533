"""A first look at a recording: which clock its stamps are on, and where its sensors sit."""

import struct
from contextlib import suppress
from itertools import islice
from math import inf
from statistics import median
from typing import NamedTuple

from decision_core.audit.bags.bag import Bag
from decision_core.audit.bags.decoding import CLOCK, Decoders, stamp_in
from decision_core.audit.bags.files import Topic
from decision_core.audit.bags.topics import RANGED, Wiring
from decision_core.messages import cdr, records
from decision_core.messages.subscriptions import Role
from decision_core.policy.root import Policy
from decision_core.world.frames import Frames, Link

_SAMPLES = 100
_TRANSFORMS = 500
_BASE_NAMES = ("base_link", "base_footprint", "base")


class Sample(NamedTuple):
    """`clock_s` is what /clock last said."""

    received_s: float
    stamp_s: float
    clock_s: float | None


class Survey:
    def __init__(self, bag: Bag, wiring: Wiring, decoders: Decoders) -> None:
        self._bag, self._wiring, self._decoders = bag, wiring, decoders
        clocks = [t for t in bag.counts if t.type == CLOCK and t.encoding in ("cdr", "ros1")]
        self.clock = min(clocks, key=lambda topic: len(topic.name), default=None)
        self.first_clock: Sample | None = None
        sensors = wiring.topics(Role.ODOMETRY, *RANGED) or wiring.topics(Role.COMMAND)
        self.samples: dict[Topic, list[Sample]] = {topic: [] for topic in sensors}
        self._first: dict[Topic, bytes] = {}
        self._sample()
        self.static = self._links(Role.TF_STATIC)
        self.moving: list[Link] = []

    def _sample(self) -> None:
        left = {topic: min(_SAMPLES, self._bag.counts[topic]) for topic in self.samples}
        clock_s = None
        for topic, time_ns, data in self._bag.messages([*left, *filter(None, [self.clock])]):
            stamp_s = stamp_in(topic, data)
            if topic == self.clock:
                clock_s = stamp_s
                if self.first_clock is None and stamp_s is not None:
                    self.first_clock = Sample(time_ns / 1e9, stamp_s, stamp_s)
            elif left[topic]:
                left[topic] -= 1
                self._first.setdefault(topic, data)
                if stamp_s:
                    self.samples[topic].append(Sample(time_ns / 1e9, stamp_s, clock_s))
                if not any(left.values()):
                    break

    def lags_s(self, from_clock: bool) -> list[float]:
        """For each sensor, how far its stamps are usually behind /clock, or else behind their receipt."""
        lags_s = [
            [now_s - s.stamp_s for s in samples if (now_s := s.clock_s if from_clock else s.received_s)]
            for samples in self.samples.values()
        ]
        return [median(each) for each in lags_s if each]

    def _links(self, role: Role) -> list[Link]:
        """The first link of each frame."""
        links: dict[str, Link] = {}
        for topic, _, data in islice(self._bag.messages(self._wiring.topics(role)), _TRANSFORMS):
            with suppress(AttributeError, LookupError, ValueError, struct.error):
                is_cdr = topic.encoding == "cdr"
                for link in cdr.links(data) if is_cdr else records.links(self._decoders.of(topic)(data)):
                    links.setdefault(link.child, link)
        return list(links.values())

    def _text(self, topic: Topic, *path: str) -> str:
        value = self._decoders.of(topic)(self._first.get(topic, b""))
        for name in path:
            value = getattr(value, name, "")
        return str(value)

    def base_frame(self, policy: Policy) -> tuple[str, bool]:
        """The frame to audit in, and whether any sensor may move in it, so that /tf must be followed."""
        assert policy.base
        sensors = [
            self._text(topic, "header", "frame_id")
            for each, topic in self._wiring.feeds
            if each.role in RANGED and not policy.base.sources[each.name].mount
        ]
        frames = Frames()

        def mounted(base: str, fixed: bool) -> bool:
            found = [frames.lookup(base, sensor) for sensor in sensors]
            return all(each and (each[1] == inf or not fixed) for each in found)

        for link in self.static:
            frames.add(link, static=True)
        if mounted(policy.frame, fixed=True):
            return policy.frame, False
        self.moving = moving = self._links(Role.TF)
        for link in moving:
            frames.add(link, static=False)
        known = {name.lstrip("/") for link in (*self.static, *moving) for name in link[:2]}
        if policy.frame.lstrip("/") in known and mounted(policy.frame, fixed=False):
            return policy.frame, True
        known.update(sensor.lstrip("/") for sensor in sensors)
        others = [self._text(t, "child_frame_id").lstrip("/") for t in self._wiring.topics(Role.ODOMETRY)]
        others = [other for other in others if other not in sensors]  # odometry from scan matching
        others += [each for name in _BASE_NAMES for each in sorted(known) if f"/{each}".endswith(f"/{name}")]
        frame = next((other for other in others if other and mounted(other, fixed=False)), policy.frame)
        return frame, True

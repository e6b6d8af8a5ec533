"""The gate's two clocks, recovered from a recording. The steady clock is the time of receipt."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from math import inf

from decision_core.audit.bags.decoding import stamp_in
from decision_core.audit.bags.files import Message, Topic
from decision_core.audit.bags.survey import Sample, Survey
from decision_core.policy.root import Policy

_LATENCY_S = 0.5
"""One sensor's stamps may usually be this old, and still be on the clock that they are compared with."""
_SAME_CLOCK_S = (-0.05, 0.15)
"""Of several sensors, one is at least this prompt, unless the recorder has a clock of its own."""
_STEP_BACK_S = 0.3
_LASTING_S = 0.5
_SILENCE_NS = 250_000_000
_LONGEST_BURST_NS = 500_000_000
_BURST_MESSAGES = 20_000


class RosClock:
    """ROS time where it is the recorder's own. Subclasses `hear` each message of `topic`."""

    topic: Topic | None = None
    simulated = False
    description = "the time of receipt"

    def hear(self, received_s: float, data: bytes) -> None:
        raise NotImplementedError

    def at(self, received_s: float) -> float:
        return received_s


class _Published(RosClock):
    """It moves in the steps of /clock, and stands still without them, as a live node's does."""

    simulated = True

    def __init__(self, topic: Topic, first: Sample) -> None:
        self.topic: Topic = topic
        self.description = f"simulation time, from {topic.name}"
        self._first = first
        self._now_s: float | None = None

    def hear(self, received_s: float, data: bytes) -> None:
        if (stamp_s := stamp_in(self.topic, data)) is not None:
            self._now_s = stamp_s

    def at(self, received_s: float) -> float:
        if self._now_s is None:
            return self._first.stamp_s - max(self._first.received_s - received_s, 0.0)
        return self._now_s


class _Followed(RosClock):
    """It follows one sensor's stamps, and runs on between them, so that silence still makes data old."""

    simulated = True

    def __init__(self, topic: Topic, samples: list[Sample]) -> None:
        self.topic: Topic = topic
        self.description = f"the stamps of {topic.name}, which are not on the recorder's clock"
        first, last = samples[0], samples[-1]
        received_s, stamped_s = last.received_s - first.received_s, last.stamp_s - first.stamp_s
        self._rate = stamped_s / received_s if received_s > 0 and stamped_s > 0 else 1.0
        self._heard_s, self._stamp_s, self._now_s = first.received_s, first.stamp_s, -inf
        self._behind_s = inf

    def hear(self, received_s: float, data: bytes) -> None:
        if not (stamp_s := stamp_in(self.topic, data)) or stamp_s == self._stamp_s:
            return
        if stamp_s < self._now_s - _STEP_BACK_S:
            # Messages that were held up catch up at once; after a pause or a reset, stamps stay behind.
            self._behind_s = min(self._behind_s, received_s)
            if received_s - self._behind_s < _LASTING_S:
                return
            self._now_s = stamp_s
        self._heard_s, self._stamp_s, self._behind_s = received_s, stamp_s, inf

    def at(self, received_s: float) -> float:
        self._now_s = max(self._now_s, self._stamp_s + (received_s - self._heard_s) * self._rate)
        return self._now_s


def choose_clock(survey: Survey, policy: Policy) -> RosClock:
    """The clock that some sensor agrees with. Any that then disagrees would have been refused live, too."""
    stamped = {topic: samples for topic, samples in survey.samples.items() if samples}
    low_s, high_s = _SAME_CLOCK_S if len(stamped) > 1 else (-policy.clock.future_s, _LATENCY_S)
    if any(low_s <= lag_s <= high_s for lag_s in survey.lags_s(from_clock=False)):
        return RosClock()
    published = any(abs(lag_s) <= 2 * _LATENCY_S for lag_s in survey.lags_s(from_clock=True))
    if survey.clock and survey.first_clock and (published or not stamped):
        return _Published(survey.clock, survey.first_clock)
    if not stamped:
        return RosClock()
    # The freshest of the sensors that are on one clock: no other's stamps are then in the future.
    lags_s = dict(zip(stamped, survey.lags_s(from_clock=False), strict=True))
    first_s = next(iter(lags_s.values()))
    topic = min((t for t in lags_s if abs(lags_s[t] - first_s) <= _LATENCY_S), key=lags_s.__getitem__)
    return _Followed(topic, stamped[topic])


class Unbuncher:
    """Undoes stalls of the recorder: a silence on every topic, then a burst whose stamps fill it."""

    def __init__(self) -> None:
        self.stalls = 0
        self._last: dict[Topic, Message] = {}

    def spread(self, messages: Iterator[Message]) -> Iterator[Message]:
        """In an order in which time never runs backwards."""
        last, now_ns, burst_end_ns = self._last, None, 0
        burst: list[Message] = []
        for message in chain(messages, [None]):
            if burst:
                if message and message[1] <= burst_end_ns and len(burst) < _BURST_MESSAGES:
                    burst.append(message)
                    continue
                assert now_ns is not None
                yield from self._dated(burst, now_ns)
                last.update((each[0], each) for each in burst)
                now_ns, burst = max(each[1] for each in burst), []
            if message is None:
                return
            topic, time_ns, data = message
            if now_ns is not None and time_ns - now_ns > _SILENCE_NS:
                burst, burst_end_ns = [message], time_ns + min((time_ns - now_ns) // 4, _LONGEST_BURST_NS)
            elif now_ns is not None and time_ns < now_ns:
                yield topic, now_ns, data
            else:
                last[topic], now_ns = message, time_ns
                yield message

    def _dated(self, burst: list[Message], start_ns: int) -> list[Message]:
        """A stamped message keeps the delay that its topic had before; the others are spaced evenly."""
        end_ns, counts, seen = burst[-1][1], Counter(each[0] for each in burst), Counter[Topic]()
        least_ns = (end_ns - start_ns) / 3
        dated: list[Message] = []
        stamped: dict[Topic, list[int]] = {}
        for topic, time_ns, data in burst:
            seen[topic] += 1
            due_ns = start_ns + (end_ns - start_ns) * seen[topic] // counts[topic]
            before = self._last.get(topic)
            if before and (stamp_s := stamp_in(topic, data)) and (before_s := stamp_in(topic, before[2])):
                due_ns = before[1] + round((stamp_s - before_s) * 1e9)
                stamped.setdefault(topic, []).append(due_ns)
            dated.append((topic, max(start_ns, min(due_ns, time_ns)), data))
        if any(len(set(times)) > 2 and times[-1] - times[0] > least_ns for times in stamped.values()):
            self.stalls += 1
        else:
            dated = [(topic, max(start_ns, time_ns), data) for topic, time_ns, data in burst]
        return sorted(dated, key=lambda message: message[1])

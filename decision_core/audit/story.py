"""What happened in a run or an audit, gathered from its steps in bounded memory, for lists and reports."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from math import hypot, isfinite

from decision_core import events
from decision_core.audit.explain_moment import capture, drive_verdict
from decision_core.audit.explain_words import cause_name
from decision_core.audit.story_entries import Decided, Entry, Happening, Intervention, Pursuit
from decision_core.decisions import Decision, PlanReport
from decision_core.effects import Drive, Effect, Notice, Reply
from decision_core.engine import Engine
from decision_core.events import ZERO, Event
from decision_core.reasons import Code

KEPT_INTERVENTIONS = 2_000
KEPT_RECORDS = 5_000
_SAMPLES = 60_000
_PLACES = 8_000
_MERGE_S = 1.0
_SAME_STEP = 4
_IN_THE_WAY = (Code.OBSTACLE, Code.BLIND_SECTOR, Code.GUARD_ZONE, Code.CONTACT)


Sample = tuple[float, float, Drive]
"""A time, how far the velocity fell short of the request, and the drive."""


class Story:
    """Times are steady seconds since `origin_s`, which is by default the first event's."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self.about: list[str] = []
        self.origin_s: float | None = None
        self.start_s = self.end_s = self.distance_m = 0.0
        self.interventions: list[Intervention] = []
        self.decisions: dict[str, Decided] = {}
        self.pursuits: list[Pursuit] = []
        self.happenings: list[Happening] = []
        self.omitted = 0
        self.velocities: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}
        """For how long each cause changed the velocity."""
        self.samples: list[Sample] = []
        self.sample_s = 0.02
        self.path: list[tuple[float, float]] = []
        self._place_m, self._events = 0.02, 0
        self._open: dict[str, Intervention] = {}
        self._pursuing: dict[tuple[str, str], Pursuit] = {}
        self._standing: Intervention | None = None
        self._moving = False

    def add(self, event: Event, effects: Sequence[Effect], engine: Engine | None = None) -> None:
        """`engine` has just taken the event. Without it, interventions lack rules and obstacle points."""
        if self.origin_s is None:
            self.origin_s = event.steady_s
        self.end_s = now_s = event.steady_s - self.origin_s
        if not self._events:
            self.start_s = now_s
        self._events += 1
        item = event.input
        if type(item) is events.Odometry:
            self._place(item.pose[0], item.pose[1])
        elif type(item) is events.ResetRequested:
            self._happen(event, "reset requested", [each.text for each in effects if isinstance(each, Reply)])
        for effect in effects:
            if type(effect) is Drive:
                self._drive(event.seq, effect, engine)
            elif type(effect) is Notice:
                diff = item.diff.splitlines() if type(item) is events.PolicyLoaded else []
                self._happen(event, cause_name(effect.reason), [effect.reason.detail, *diff])
            elif type(effect) is Decision:
                self._decide(event.seq, effect, engine)
            elif type(effect) is PlanReport:
                self._pursue(event.seq, effect)

    def interrupt(self) -> None:
        """Nothing is known to last beyond the latest event: the recording has a gap here, or ends."""
        self._stand(None)
        self._open.clear()

    def close(self) -> None:
        self.interrupt()
        self._thin(KEPT_INTERVENTIONS)

    def entries(self) -> list[Entry]:
        """In the order of their beginnings."""
        entries: list[Entry] = [
            *self.happenings,
            *self.pursuits,
            *self.decisions.values(),
            *self.interventions,
        ]
        return sorted(entries, key=lambda entry: entry.start_s)

    def _happen(self, event: Event, title: str, details: list[str]) -> None:
        if len(self.happenings) < KEPT_RECORDS:
            self.happenings.append(
                Happening(f"v{event.seq}", self.end_s, title, [each for each in details if each])
            )
        else:
            self.omitted += 1

    def _decide(self, seq: int, decision: Decision, engine: Engine | None) -> None:
        start_s = self.end_s - decision.trail[-1].after_s if decision.trail else self.end_s
        decided = self.decisions.setdefault(decision.id, Decided(start_s, self.end_s, decision))
        decided.end_s, decided.decision = self.end_s, decision
        cause = next((each for each in decision.reasons if each.code in _IN_THE_WAY), None)
        if cause and engine and not decided.blocked:
            moment, now_s = capture(Drive(ZERO), engine), self.end_s
            decided.blocked = Intervention(
                now_s, now_s, cause_name(cause), moment, engine.policy.base, seq, now_s, 0.0
            )
        if len(self.decisions) > KEPT_RECORDS:
            del self.decisions[next(iter(self.decisions))]
            self.omitted += 1
        for pursuit in self._pursuing.values():
            pursuit.link(decided)

    def _pursue(self, seq: int, report: PlanReport) -> None:
        key = (report.mode, report.request)
        if (pursuit := self._pursuing.get(key)) is None:
            twins = sum(
                each.id.partition("-")[0] == f"g{seq}" for each in self.pursuits[-len(self._pursuing) - 1 :]
            )
            pursuit = self._pursuing[key] = Pursuit(f"g{seq}-{twins}" if twins else f"g{seq}", self.end_s)
            self.pursuits.append(pursuit)
            self.omitted += len(self.pursuits[:-KEPT_RECORDS])
            del self.pursuits[:-KEPT_RECORDS]
        pursuit.add(self.end_s, report)
        # A step that is decided at once can be told of before the report that names it.
        for decided in islice(reversed(self.decisions.values()), _SAME_STEP):
            pursuit.link(decided)
        if pursuit.ended:
            del self._pursuing[key]

    def _place(self, x_m: float, y_m: float) -> None:
        step_m = hypot(x_m - self.path[-1][0], y_m - self.path[-1][1]) if self.path else 0.0
        if isfinite(x_m + y_m) and (not self.path or step_m >= self._place_m):
            self.path.append((x_m, y_m))
            self.distance_m += step_m
            if len(self.path) > _PLACES:
                self.path, self._place_m = self.path[::2], self._place_m * 2

    def _drive(self, seq: int, drive: Drive, engine: Engine | None) -> None:
        verdict, now_s = drive_verdict(drive), self.end_s
        # With no layer, only the zero that ends a motion takes anything away from anyone.
        intervenes = verdict in ("stopped", "limited") and bool(drive.layer or self._moving)
        self._moving = drive.velocity != ZERO
        if drive.layer:
            self.velocities[verdict] += 1
        asked = sum(map(abs, drive.requested)) if drive.requested else 0.0
        sent = sum(map(abs, drive.velocity))
        self._sample((now_s, asked - sent, drive))
        if not intervenes:
            self._stand(None)
            return
        # The lane names its causes in the order in which they cut the velocity.
        cause, share = cause_name(drive.reasons[-1]), sent / asked if asked else 0.0
        current = self._open.get(cause)
        if current and current is not self._standing and now_s - current.end_s > _MERGE_S:
            current = None
        if current is None:
            base = engine.policy.base if engine else None
            current = Intervention(now_s, now_s, cause, capture(drive, engine), base, seq, now_s, share)
            self._open[cause] = current
            self.interventions.append(current)
            if len(self.interventions) > 2 * KEPT_INTERVENTIONS:
                self._thin(KEPT_INTERVENTIONS)
        elif share < current.share:
            current.moment, current.seq, current.at_s, current.share = (
                capture(drive, engine),
                seq,
                now_s,
                share,
            )
        self._stand(current)
        current.end_s = now_s

    def _stand(self, intervention: Intervention | None) -> None:
        if before := self._standing:
            self.seconds[before.cause] = self.seconds.get(before.cause, 0.0) + self.end_s - before.end_s
            before.end_s = self.end_s
        self._standing = intervention

    def _thin(self, count: int) -> None:
        """Stops outlast limits, and long ones short ones."""
        recent = {id(each) for each in self._open.values()}
        ranked = sorted(self.interventions, key=lambda i: (id(i) in recent, i.stopped, i.end_s - i.start_s))
        self.omitted += len(ranked[:-count])
        self.interventions = sorted(ranked[-count:], key=lambda each: each.start_s)

    def _sample(self, sample: Sample) -> None:
        """Of the drives in one slot of time, the chart keeps the one that was cut most, or else the last."""
        samples = self.samples
        if not samples or sample[0] // self.sample_s != samples[-1][0] // self.sample_s:
            samples.append(sample)
        elif sample[1] >= samples[-1][1]:
            samples[-1] = sample
        if len(samples) > _SAMPLES:
            self.samples, self.sample_s = [], self.sample_s * 2
            for each in samples:
                self._sample(each)

"""The world as both lanes read it."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from msgspec import Struct, field

from decision_core.effects import Outbox
from decision_core.events import FactsRead, Located, Observed
from decision_core.policy.expressions import NO_LOCALS, Expression
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.review import Finding, Part
from decision_core.world.clock import Clock
from decision_core.world.facts import Facts, plain
from decision_core.world.findings import Findings
from decision_core.world.hazards import driving_parts, hazard_facts
from decision_core.world.latch import Latch
from decision_core.world.scene import Scene
from decision_core.world.zones import membership

_INACTIVE = Reason(Code.INACTIVE, "gate")


class WorldState(Struct):
    run: str = ""
    shadow: bool = False
    active: bool = False
    clock: Clock = field(default_factory=Clock)
    latch: Latch = field(default_factory=Latch)
    facts: Facts = field(default_factory=Facts)
    scene: Scene = field(default_factory=Scene)
    findings: Findings = field(default_factory=Findings)
    broken_stores: dict[str, Reason] = {}
    hazards_unjudged_s: float | None = None
    """Since when (steady clock) the `hazard.*` facts have waited for S1."""


class World:
    def __init__(self, policy: Policy, state: WorldState, out: Outbox) -> None:
        self.policy, self.state, self._out = policy, state, out
        self.clock, self.facts, self.scene = state.clock, state.facts, state.scene
        self.fact = state.facts.values.get

    def halted(self) -> Reason | None:
        """Why nothing at all may move now."""
        state = self.state
        if not state.active:
            return _INACTIVE
        return state.latch.cause or state.clock.stalled or state.latch.unheard(self.policy.stops)

    def expire(self) -> None:
        now_s = self.clock.ros_s
        if now_s > self.facts.next_expiry_s:
            self.facts.expire(now_s)
        if now_s > self.scene.next_expiry_s:
            self.scene.expire(now_s)

    def read_fact(self, name: str, value: Any, stamp_s: float | None, timeout_s: float | None) -> None:
        self.facts.read(name, value, stamp_s, self.clock.ros_s, timeout_s, self.policy.clock.future_s)

    def read_facts(self, event: FactsRead) -> None:
        for name, value in event.values.items():
            if fact := self.policy.facts.get(name):
                scaled = value * fact.scale if fact.scale != 1.0 and type(value) in (int, float) else value
                self.read_fact(name, scaled, event.stamp_s, fact.timeout_s)
            elif self.policy.arm and (timeout_s := self.policy.arm.fact_timeouts_s.get(name)):
                self.read_fact(name, value, event.stamp_s, timeout_s)

    def locate(self, event: Located) -> None:
        for name, inside in membership(self.policy.zones, plain(event.x_m), plain(event.y_m)).items():
            self.read_fact(f"zone.{name}", inside, event.stamp_s, self.policy.location.timeout_s)

    def observe(self, event: Observed) -> None:
        if observer := self.policy.observers.get(event.source):
            self.scene.observe(event, self.clock.ros_s, observer.lifetime_s, self.policy.clock.future_s)

    def judge(self, parts: Sequence[Part]) -> Sequence[Finding | Reason | None]:
        """S1's finding for each part, asking for those that it has not judged; see `Findings.get`."""
        s1 = self.policy.review.s1
        if s1 is None:
            return [Reason(Code.UNJUDGED, "s1", "the policy has no S1")] * len(parts)
        return self.state.findings.get(parts, self.clock.steady_s, s1.timeout_s, self._out)

    def watch_hazards(self) -> None:
        """A new sentence leaves the facts as they were for the grace time, or driving would stutter."""
        state, now_s, scene = self.state, self.clock.steady_s, self.scene.seen()
        findings = self.judge(driving_parts(scene))
        if None not in findings:
            state.hazards_unjudged_s = None
        elif state.hazards_unjudged_s is None:
            state.hazards_unjudged_s = now_s
        since_s = inf if state.hazards_unjudged_s is None else state.hazards_unjudged_s
        doubtful = now_s - since_s > self.policy.review.grace_s or bool(self.scene.gaps)
        for name, value in hazard_facts(scene, findings, doubtful).items():
            if value is not False or None not in findings:
                self.facts.put(name, value)

    def why_unknown(self, expression: Expression, local: Mapping[str, Any] = NO_LOCALS) -> list[Reason]:
        """Why an expression has no value: one reason for each input that it lacks."""
        names = expression.unknown(self.fact, local)
        if not names:
            return [
                Reason(Code.INVALID_DATA, ", ".join(expression.names), f"`{expression.text}` cannot use it")
            ]
        return [self.facts.why_unknown(name, self.clock.ros_s) for name in names]

    def show(self, name: str) -> str | None:
        fact = self.policy.facts.get(name)
        return self.facts.show(name, fact.bands if fact else None)

    def spoil(self, cause: Reason) -> None:
        self.facts.spoil_timed(cause)
        self.scene.spoil()

    def reload(self, policy: Policy) -> None:
        """Keeps what means the same under the new policy. Observations always stay: they may be hazards."""
        old, self.policy, state = self.policy, policy, self.state
        for name in list({**self.facts.feeds, **self.facts.values}):
            if name not in policy.facts or policy.facts[name] != old.facts.get(name):
                self.facts.forget(name)
        state.latch.signals = {name: s for name, s in state.latch.signals.items() if name in policy.stops}
        state.findings = Findings()  # the files that S1 reads may have changed too

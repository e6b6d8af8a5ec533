"""Everything that the velocity lane remembers."""

from math import inf

from msgspec import Struct, field

from decision_core.events import ZERO, Proposed, Velocity
from decision_core.policy.root import Policy
from decision_core.reasons import Reason
from decision_core.world.freshness import Feed


class Request(Struct, gc=False):
    """What a layer asks for, while ROS time is at most `until_s`. With a `fault`, that is a stop."""

    velocity: Velocity
    until_s: float
    fault: Reason | None = None


class Reading(Struct):
    """A source's latest message."""

    feed: Feed
    points: bytes = b""
    coverage: bytes = b""
    touching: bool = False


class ReflexState(Struct):
    active: dict[str, float] = {}
    """Since when each reflex has been on."""
    picked: dict[str, tuple[str, tuple[str, ...]]] = {}
    """For each layer under chance: the reflex that was drawn, and those that it was drawn among."""
    draws: int = 0
    proposed_s: dict[str, float] = {}
    suppressed: dict[str, str] = {}
    """Layers whose output is not used, and the reflex behind that."""
    masked: dict[str, str] = {}
    anchor: tuple[float, float, float] | None = None
    """Where, and when, the robot last made progress."""
    leaning: Velocity = ZERO
    """The last value other than 0 that a reflex asked for on each axis."""
    reversals_s: list[float] = []
    flagged_s: dict[str, float] = {}
    proposals: list[Proposed] = []

    def restart(self) -> None:
        """What is silenced stays so until the next tick has looked again."""
        self.active, self.picked, self.proposed_s, self.flagged_s = {}, {}, {}, {}
        self.anchor, self.reversals_s, self.proposals = None, [], []


class MotionState(Struct):
    requests: dict[str, Request] = {}
    stamps: dict[str, Feed] = {}
    discarded: Reason | None = None
    discarded_s: float = -inf
    owned: dict[str, Request | None] = {}
    """The layers that actions own, each with its timed velocity if it has one."""
    locks: dict[str, tuple[bool, float]] = {}
    """Each lock's last state, and when it was heard (steady clock)."""
    readings: dict[str, Reading] = {}
    odometry: Feed = field(default_factory=lambda: Feed("odom"))
    measured: Velocity = ZERO
    pose: tuple[float, float, float] = ZERO
    reflexes: ReflexState = field(default_factory=ReflexState)
    sent: Velocity = ZERO
    sent_s: float = -inf
    layer: str = ""
    reasons: tuple[Reason, ...] = ()
    idle_s: float = -inf
    """When the last layer fell silent (steady clock)."""
    active: bool = False
    halted: Reason | None = None
    facts_version: int = -1
    changed: bool = True
    """Whether anything has happened since the lane last decided."""


def carry_over(old: MotionState, old_policy: Policy, new_policy: Policy) -> MotionState:
    """What survives a reload. Locks and switches may never repeat themselves; commands and scans do."""
    state = MotionState(
        sent=old.sent, sent_s=old.sent_s, layer=old.layer, active=old.active, halted=old.halted
    )
    if (before := old_policy.base) and (after := new_policy.base):
        state.locks = {name: lock for name, lock in old.locks.items() if name in after.locks}
        for name, reading in old.readings.items():
            source = after.sources.get(name)
            if source and source.is_switch and source == before.sources[name]:
                state.readings[name] = reading
            elif source and source.is_switch and reading.touching:
                state.readings[name] = Reading(Feed(name), touching=True)
        if before.odometry == after.odometry:
            state.odometry, state.measured, state.pose = old.odometry, old.measured, old.pose
    return state

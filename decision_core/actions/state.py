"""The action lane's state, and the one table of a proposal's transitions."""

from typing import Any

from msgspec import Struct

from decision_core.decisions import Check, Option, Outcome, Phase, Stage
from decision_core.events import Intent
from decision_core.reasons import Reason
from decision_core.review import Part, Question

TRANSITIONS: dict[Phase, set[Phase]] = {
    Phase.S0: {Phase.S1, Phase.PERMITTED, Phase.EVIDENCE},
    Phase.S1: {Phase.S0, Phase.S2, Phase.OPERATOR, Phase.PERMITTED},
    Phase.S2: {Phase.S0, Phase.OPERATOR, Phase.PERMITTED},
    Phase.OPERATOR: {Phase.S0, Phase.PERMITTED},
    Phase.EVIDENCE: {Phase.S0},
    Phase.PERMITTED: {Phase.S0, Phase.PREPARED, Phase.COMMITTING},
    Phase.PREPARED: {Phase.PERMITTED},
    Phase.COMMITTING: {Phase.RECHECK},
    Phase.RECHECK: {Phase.S0, Phase.RUNNING},
    Phase.RUNNING: {Phase.CANCELLING, Phase.STOPPING, Phase.UNKNOWN},
    Phase.CANCELLING: {Phase.STOPPING, Phase.UNKNOWN},
    Phase.STOPPING: {Phase.UNKNOWN},
    Phase.UNKNOWN: {Phase.STOPPING},
}
"""Any of these may also end, in `DONE`. `RUNNING` can be reached only through the recheck."""


class Watch(Struct, frozen=True):
    """A change of the scene. It is cleared if S1 finds all of `parts` harmless."""

    subject: str
    parts: tuple[Part, ...]
    since_s: float


class Permit(Struct, frozen=True):
    request: str
    hash: str
    epoch: int
    expires_s: float


class Attempt(Struct):
    """One review of one option. `id` is the ticket for S2, and later the id of the command."""

    id: str
    option: int
    question: Question
    epoch: int
    reviewed: bool = True
    """False at level L1, where no reviewer sees the scene and so its changes void nothing."""
    hash: str = ""
    doubts: tuple[Reason, ...] = ()
    doubted: tuple[str, ...] = ()
    """The subjects that S1 did not clear."""
    watches: list[Watch] = []
    carried: list[str] = []
    """The subjects that changed, and that S1 cleared before and after."""
    permit: Permit | None = None
    commit: int | None = None


class Run(Struct):
    """A dispatched command, with what it takes to stop it even if the policy changes."""

    command: str
    skill: str
    kind: str
    stop_timeout_s: float
    holds: tuple[str, ...] = ()
    layer: str | None = None
    cancel: dict[str, Any] | None = None
    started_s: float = 0.0
    ends_ros_s: float | None = None
    accepted: bool = False
    begun: bool = False
    """For a topic: `done_when` has been seen false."""
    recovered: bool = False
    reasons: tuple[Reason, ...] = ()
    released: bool = False
    expected: Outcome | None = None
    """The outcome, once the telemetry agrees that the robot has stopped."""
    outcome: Outcome | None = None


class Proposal(Struct):
    id: str
    request: str
    proposer: str
    task: str = ""
    intent: Intent = Intent.ACT
    wait: bool = True
    upstream: dict[str, Any] = {}
    received_s: float = 0.0
    phase: Phase = Phase.S0
    deadline_s: float | None = None
    trail: list[Stage] = []
    options: list[Option] = []
    settled: list[int] = []
    """Options that no new ranking brings back."""
    passed_over: list[int] = []
    """Options that only a change of the scene brings back."""
    queue: list[int] | None = None
    """The options still to try, best first; None until they are ranked."""
    attempt: Attempt | None = None
    attempts: int = 0
    rereviews: int = 0
    epoch: int = 0
    disturbance: Reason | None = None
    """What last advanced the epoch."""
    escalated: bool = False
    wanted: tuple[str, ...] = ()
    """What has been asked for; the facts among it are shown to reviewers from then on."""
    lacking: list[str] = []
    """What reviewers have not been shown. If one is a known fact, the evidence is there."""
    arrived: bool = False
    recheck: tuple[Check, ...] = ()
    run: Run | None = None
    answered: bool = False

    def disturb(self, cause: Reason) -> None:
        self.epoch += 1
        self.disturbance = cause


class ActionState(Struct):
    """`failures` holds each skill's latest outcomes, True for a failure."""

    proposals: dict[str, Proposal] = {}
    failures: dict[str, list[bool]] = {}
    paused: Reason | None = None

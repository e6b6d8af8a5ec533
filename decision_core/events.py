"""Everything that can happen to the engine. Journals store these by class and field name."""

from enum import StrEnum
from typing import Any, TypeAlias

from msgspec import Struct

from decision_core.reasons import Reason
from decision_core.review import Answer, Candidate, Finding

Velocity: TypeAlias = tuple[float, float, float]
"""Forward (m/s), leftward (m/s) and anticlockwise (rad/s), in the robot's frame."""

ZERO: Velocity = (0.0, 0.0, 0.0)


class Row(Struct, frozen=True):
    """A ledger entry, replacing any other of its kind and key. Open rows come back at the next start."""

    kind: str
    key: str
    json: str
    open: bool


class _Input(Struct, frozen=True, omit_defaults=True, tag=True):
    pass


class Started(_Input, frozen=True):
    """The first event of a run. `run` makes its ids unique; `latched` is why it must start stopped."""

    run: str
    latched: str = ""
    shadow: bool = False
    sim_time: bool = False
    rows: tuple[Row, ...] = ()


class Activated(_Input, frozen=True):
    pass


class Deactivated(_Input, frozen=True):
    """Also the last event before an exit."""


class Tick(_Input, frozen=True):
    pass


class PolicyLoaded(_Input, frozen=True):
    """A reload: the new policy as `Policy.to_json` writes it, and a readable diff from the old one."""

    json: str
    diff: str = ""


class StorageChanged(_Input, frozen=True):
    """The journal or the ledger failed, or (with no `error`) works again."""

    store: str
    error: str = ""


class StopRequested(_Input, frozen=True):
    """Latches the stop. The runtime sends it for its own faults too."""

    source: str
    detail: str = ""


class ResetRequested(_Input, frozen=True):
    call: str = ""


class ResumeRequested(_Input, frozen=True):
    """With `discard`, the goals that clients had asked for are cancelled instead of taken up again."""

    call: str = ""
    discard: bool = False


class Signal(_Input, frozen=True):
    """The state of one of the policy's `stops` or `locks`."""

    name: str
    engaged: bool


class Command(_Input, frozen=True):
    """A velocity on a layer. `waited_s` is how long the middleware held it before the gate took it."""

    layer: str
    velocity: Velocity
    stamp_s: float | None = None
    waited_s: float = 0.0


class Odometry(_Input, frozen=True):
    """The measured velocity, and the pose (x, y, yaw) in the odometry frame."""

    stamp_s: float
    velocity: Velocity
    pose: tuple[float, float, float]


class Located(_Input, frozen=True):
    """The robot's position in the frame of the policy's zones."""

    stamp_s: float
    x_m: float
    y_m: float


class Sensed(_Input, frozen=True):
    """A range source, reduced: obstacle points in the robot's frame, and how far it saw.

    `points` is little-endian float32 (x, y) pairs. With `fault` set, the reading is no information.
    """

    source: str
    stamp_s: float
    points: bytes = b""
    coverage: bytes = b""
    fault: Reason | None = None


class Touched(_Input, frozen=True):
    """A bumper or cliff sensor. `active` is None where its field was unreadable."""

    source: str
    active: bool | None
    stamp_s: float | None = None


class FactsRead(_Input, frozen=True):
    """The facts that one message carries. None is an absent or unreadable field."""

    values: dict[str, Any]
    stamp_s: float | None = None


class Observed(_Input, frozen=True):
    """One sentence under a subject. Empty text retracts the subject."""

    source: str
    subject: str
    text: str
    lifetime_s: float | None = None
    stamp_s: float | None = None


class Intent(StrEnum):
    ACT = "act"
    PREVIEW = "preview"
    """Decide, and never dispatch."""
    PREPARE = "prepare"
    """Review now, and keep the permit for the same proposer's next proposal of the same action."""


class Proposed(_Input, frozen=True):
    """`request` is the caller's handle. `proposer` comes from the endpoint, never from the message.

    Without `wait`, it holds instead of waiting for the operator or for evidence. `upstream` holds the
    conclusions behind the proposal, and their `confidence`.
    """

    request: str
    proposer: str
    candidates: tuple[Candidate, ...]
    task: str = ""
    intent: Intent = Intent.ACT
    wait: bool = True
    upstream: dict[str, Any] = {}


class GoalRequested(_Input, frozen=True):
    """`goal` is a condition over facts. Without one, S2 derives it from `task`."""

    request: str
    proposer: str
    goal: str = ""
    task: str = ""
    steps: tuple[Candidate, ...] = ()


class PlanFound(_Input, frozen=True):
    """The answer to `AskPlan` or `AskSteps`. `goal` is S2's, where the request had none."""

    ticket: str
    steps: tuple[Candidate, ...] = ()
    goal: str = ""
    failure: Reason | None = None
    version: str = ""
    tokens: int = 0


class CancelRequested(_Input, frozen=True):
    """For a proposal or a goal."""

    request: str


class S1Answered(_Input, frozen=True):
    """Findings in the order of `keys`, which are the keys of the parts asked; or an error."""

    keys: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    version: str = ""
    tokens: int = 0
    error: str = ""


class S2Answered(_Input, frozen=True):
    ticket: str
    answer: Answer


class OperatorAnswered(_Input, frozen=True):
    """Counts only if `hash` is that of the question under `ticket` (or its first 8 or more digits)."""

    ticket: str
    hash: str
    approve: bool
    note: str = ""
    call: str = ""


class Committed(_Input, frozen=True):
    ticket: int
    error: str = ""


class Progress(StrEnum):
    ACCEPTED = "accepted"
    SENT = "sent"
    REJECTED = "rejected"
    """The controller refused the command, or was not there: nothing moved."""
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELLED = "cancelled"
    LOST = "lost"
    """The controller vanished, or does not know the goal."""


class ControllerReported(_Input, frozen=True):
    command: str
    progress: Progress
    detail: str = ""


Input: TypeAlias = (
    Started
    | Activated
    | Deactivated
    | Tick
    | PolicyLoaded
    | StorageChanged
    | StopRequested
    | ResetRequested
    | ResumeRequested
    | Signal
    | Command
    | Odometry
    | Located
    | Sensed
    | Touched
    | FactsRead
    | Observed
    | Proposed
    | GoalRequested
    | PlanFound
    | CancelRequested
    | S1Answered
    | S2Answered
    | OperatorAnswered
    | Committed
    | ControllerReported
)


class Event(Struct, frozen=True):
    """An input, with its place in the engine's order and both clocks as it was taken."""

    seq: int
    ros_s: float
    steady_s: float
    input: Input

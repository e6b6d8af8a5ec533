"""Everything that the engine can ask of the outside. Journals store these by class and field name."""

from typing import Any, TypeAlias

from msgspec import Struct

from decision_core.decisions import Decision, PlanReport
from decision_core.events import Row, Velocity
from decision_core.reasons import Reason
from decision_core.review import Candidate, Part, Question, Seen


class _Effect(Struct, frozen=True, omit_defaults=True, tag=True):
    pass


class Drive(_Effect, frozen=True):
    """A velocity for the controller. `reasons` say why it is not what `layer` requested."""

    velocity: Velocity
    layer: str = ""
    requested: Velocity | None = None
    reasons: tuple[Reason, ...] = ()


class Dispatch(_Effect, frozen=True):
    """Send `message` to the skill's target. A ROS action's goal id derives from `command`."""

    command: str
    request: str
    skill: str
    message: dict[str, Any]


class Cancel(_Effect, frozen=True):
    """Cancel a goal, or publish `message` where the skill's target is a topic."""

    command: str
    skill: str
    message: dict[str, Any] | None = None


class Reconcile(_Effect, frozen=True):
    """A command of an earlier run may have gone out: cancel it by goal id, and report how it ended."""

    command: str
    skill: str


class AskS1(_Effect, frozen=True):
    parts: tuple[Part, ...]


class AskS2(_Effect, frozen=True):
    ticket: str
    question: Question


class AskOperator(_Effect, frozen=True):
    ticket: str
    hash: str
    question: Question
    reasons: tuple[Reason, ...] = ()


class AskPlan(_Effect, frozen=True):
    """Run `plans.search.search`, away from the velocity lane, and answer with `PlanFound`."""

    ticket: str
    proposer: str
    goal: str
    facts: dict[str, Any]
    failed: tuple[Candidate, ...] = ()


class AskSteps(_Effect, frozen=True):
    """Have S2 turn a task into steps, and answer with `PlanFound`. Unknown facts are None."""

    ticket: str
    task: str
    goal: str
    facts: dict[str, Any]
    observations: tuple[Seen, ...] = ()
    failed: tuple[Candidate, ...] = ()


class RequestEvidence(_Effect, frozen=True):
    """Ask perception, or a person, for these facts and subjects."""

    decision: str
    wanted: tuple[str, ...]


class Commit(_Effect, frozen=True):
    """Write the rows in one durable transaction, then answer with `Committed`."""

    ticket: int
    rows: tuple[Row, ...]


class Reply(_Effect, frozen=True):
    """The answer to the input that carried `call`."""

    call: str
    ok: bool
    text: str = ""


class Notice(_Effect, frozen=True):
    """Something for the log and the journal that belongs to no decision."""

    reason: Reason


Effect: TypeAlias = (
    Drive
    | Dispatch
    | Cancel
    | Reconcile
    | AskS1
    | AskS2
    | AskOperator
    | AskPlan
    | AskSteps
    | RequestEvidence
    | Commit
    | Reply
    | Notice
    | Decision
    | PlanReport
)


class Outbox:
    """What one step has produced so far. All its rows go into one commit, whose ticket is `seq`."""

    __slots__ = ("_ids", "effects", "rows", "seq")

    def __init__(self) -> None:
        self.seq = 0
        self._ids = (-1, 0)
        self.effects: list[Effect] = []
        self.rows: list[Row] = []

    def new_id(self) -> str:
        """The event's number, with a suffix if the step has already used that."""
        used = self._ids[1] if self._ids[0] == self.seq else 0
        self._ids = (self.seq, used + 1)
        return f"{self.seq}-{used}" if used else str(self.seq)

    def flush(self) -> list[Effect]:
        effects, self.effects = self.effects, []
        if self.rows:
            effects.append(Commit(self.seq, tuple(self.rows)))
            self.rows = []
        return effects

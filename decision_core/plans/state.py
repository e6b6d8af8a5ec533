"""The executive's state, which the ledger keeps whole, and the one table for a plan's end."""

from enum import StrEnum

from msgspec import Struct

from decision_core.decisions import PlanPhase
from decision_core.reasons import Reason
from decision_core.review import Candidate


class End(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    CANCELLED = "cancelled"


AFTER: dict[tuple[End, bool], PlanPhase] = {
    (End.SUCCESS, True): PlanPhase.SATISFIED,
    (End.SUCCESS, False): PlanPhase.REPLANNING,
    (End.FAILURE, True): PlanPhase.SATISFIED,
    (End.FAILURE, False): PlanPhase.REPLANNING,
    (End.CANCELLED, True): PlanPhase.EXITING,
    (End.CANCELLED, False): PlanPhase.CHOOSING,
}
"""The flag is whether the goal holds; after a cancellation, whether an exit was requested."""


class Aim(Struct):
    """A goal, of a client or of a mode. `key` is the mode's path, or names the client's request."""

    key: str
    proposer: str
    goal: str
    task: str = ""
    request: str = ""
    given: list[Candidate] = []
    """The steps that came with it, less those that are done."""
    cancelled: bool = False


class Record(Struct):
    """Failures in a row at one goal, and the steps that failed."""

    count: int = 0
    failed: list[Candidate] = []
    inputs: dict[str, str | None] = {}


class Instance(Struct):
    """One stay in a mode. Each plan made during it is a generation."""

    id: str
    aim: Aim
    phase: PlanPhase = PlanPhase.CHOOSING
    generation: int = 0
    steps: list[Candidate] = []
    following_given: bool = False
    step: int = 0
    step_request: str = ""
    """Set from the moment that the step is proposed until the action lane is done with it."""
    asked: dict[str, str | None] | None = None
    """The inputs under which a plan was asked for, while it is awaited."""
    deadline_s: float | None = None
    own: list[str] = []
    """Facts that its own steps set. Their changes are no news."""
    rests_on: dict[str, str | None] = {}
    exit: Reason | None = None


class Standing(Struct):
    """A mode's hold. `live` is whether its skill was dispatched and has not gone wrong."""

    request: str = ""
    live: bool = False
    attempts: int = 0
    recover_by_s: float | None = None


class PlanState(Struct):
    requested: dict[str, Aim] = {}
    active: Instance | None = None
    holds: dict[str, Standing] = {}
    records: dict[str, Record] = {}
    paused: Reason | None = None

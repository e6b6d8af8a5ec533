"""The record of a decision: every option, what was read and answered about it, and how it ended."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from decision_core.reasons import Reason
from decision_core.review import Answer, Candidate, Judgement, Question, Verdict


class Phase(StrEnum):
    S0 = "s0"
    S1 = "s1"
    S2 = "s2"
    OPERATOR = "operator"
    EVIDENCE = "evidence"
    PREPARED = "prepared"
    PERMITTED = "permitted"
    COMMITTING = "committing"
    RECHECK = "recheck"
    RUNNING = "running"
    CANCELLING = "cancelling"
    STOPPING = "stopping"
    UNKNOWN = "unknown"
    DONE = "done"


class Outcome(StrEnum):
    """What became of a dispatched action. `SENT` is all that a plain topic can tell."""

    SENT = "sent"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


class Check(Struct, frozen=True, omit_defaults=True, gc=False):
    """A rule or condition as it was evaluated. `passed` is None where it was unknown."""

    name: str
    condition: str
    passed: bool | None
    values: dict[str, Any] = {}


class Score(Struct, frozen=True, omit_defaults=True):
    """A candidate's standing. `terms` are the weighted parts of `priority`, `values` those of `value`."""

    risk_level: str
    priority_level: str
    priority: float
    risk: float | None = None
    terms: dict[str, float] = {}
    value: float | None = None
    values: dict[str, float] = {}


class Option(Struct, frozen=True, omit_defaults=True):
    """A candidate and what was found about it. `verdict` is None if it never had its turn."""

    candidate: Candidate
    origin: str = "proposer"
    description: str = ""
    verdict: Verdict | None = None
    reasons: tuple[Reason, ...] = ()
    checks: tuple[Check, ...] = ()
    score: Score | None = None
    s1: Judgement | None = None
    s2: tuple[Answer, ...] = ()


class Stage(Struct, frozen=True, omit_defaults=True):
    """One step of a decision's waterfall, `after_s` seconds (steady) after the proposal came."""

    phase: Phase
    after_s: float
    reasons: tuple[Reason, ...] = ()


class Decision(Struct, frozen=True, omit_defaults=True, tag=True):
    """An effect, published whenever a proposal waits, moves on or ends. The last with an id is complete.

    `verdict` is `allow` only once the action is dispatched (or would be, in a preview or in shadow mode).
    `final` tells the proposer that this is its result. `selected` is the id of an option's candidate.
    """

    id: str
    request: str
    proposer: str
    task: str
    phase: Phase
    verdict: Verdict
    final: bool
    reasons: tuple[Reason, ...] = ()
    selected: str = ""
    substituted: bool = False
    escalated: bool = False
    missing: tuple[str, ...] = ()
    hash: str = ""
    question: Question | None = None
    command: str = ""
    outcome: Outcome | None = None
    failure_cost: float | None = None
    rollback: dict[str, Any] = {}
    upstream: dict[str, Any] = {}
    options: tuple[Option, ...] = ()
    recheck: tuple[Check, ...] = ()
    trail: tuple[Stage, ...] = ()

    def chosen(self) -> Option | None:
        return next((option for option in self.options if option.candidate.id == self.selected), None)


class PlanPhase(StrEnum):
    WAITING = "waiting"
    CHOOSING = "choosing"
    PLANNING = "planning"
    REPLANNING = "replanning"
    EXECUTING = "executing"
    SATISFIED = "satisfied"
    BACKING_OFF = "backing_off"
    EXITING = "exiting"
    EXITED = "exited"


class PlanReport(Struct, frozen=True, omit_defaults=True, tag=True):
    """An effect, published whenever a goal's pursuit moves on. `request` is empty for a mode's own goal.

    `step` counts from 0, and `step_request` is the `request` of that step's decisions. With `final`, a
    client's goal has ended: it was reached only if the phase is `satisfied`.
    """

    mode: str
    phase: PlanPhase
    goal: str
    request: str = ""
    instance: str = ""
    generation: int = 0
    steps: tuple[Candidate, ...] = ()
    step: int = 0
    step_request: str = ""
    failures: int = 0
    reasons: tuple[Reason, ...] = ()
    final: bool = False

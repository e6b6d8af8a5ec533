"""The gate's state at a glance, for the status topic, diagnostics and agents."""

from typing import Any

from msgspec import Struct

from decision_core.decisions import Phase, PlanReport
from decision_core.effects import AskOperator
from decision_core.reasons import Reason
from decision_core.review import Seen


class Activity(Struct, frozen=True):
    decision: str
    proposer: str
    phase: Phase
    skill: str


class Status(Struct, frozen=True):
    """`holds` is everything that now keeps the robot from driving or acting. Unknown facts are None."""

    active: bool
    shadow: bool
    latched: bool
    policy: str
    holds: tuple[Reason, ...]
    facts: dict[str, Any]
    observations: tuple[Seen, ...]
    activities: tuple[Activity, ...]
    pending: tuple[AskOperator, ...]
    plan: PlanReport | None = None

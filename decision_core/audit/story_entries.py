"""The things that a story tells of. Each gives a row for lists, and an outline that explains it."""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

from decision_core.audit.explain_decision import decision_state, decision_title, describe_decision
from decision_core.audit.explain_moment import Moment, describe_moment, drive_verdict
from decision_core.audit.explain_words import Line, cause_names, section, values_text, velocity_text
from decision_core.decisions import Decision, PlanPhase, PlanReport, Stage
from decision_core.events import ZERO
from decision_core.policy.motion import Base
from decision_core.review import Candidate

_KEPT_REPORTS = 200


class Row(Struct, frozen=True):
    id: str
    start_s: float
    end_s: float
    verdict: str
    title: str
    causes: str
    stages: Sequence[Stage] = ()


class Decided(Struct):
    """A proposal, as its latest decision has it. `blocked` is the moment at which an obstacle ended it."""

    start_s: float
    end_s: float
    decision: Decision
    blocked: "Intervention | None" = None

    def row(self) -> Row:
        each = self.decision
        title, state = decision_title(each), decision_state(each)
        return Row(each.id, self.start_s, self.end_s, each.verdict, title, state, each.trail)

    def outline(self) -> list[Line]:
        return describe_decision(self.decision)


class Intervention(Struct):
    """A stretch in which one cause changed the velocity. `moment` is its hardest point, at event `seq`."""

    start_s: float
    end_s: float
    cause: str
    moment: Moment
    base: Base | None
    seq: int
    at_s: float
    share: float

    @property
    def stopped(self) -> bool:
        return self.moment.drive.velocity == ZERO

    def row(self) -> Row:
        drive = self.moment.drive
        title = f"{drive.layer}: {velocity_text(drive.requested)}" if drive.requested else "no usable command"
        title += "" if self.stopped else f" cut to {velocity_text(drive.velocity)}"
        return Row(f"v{self.seq}", self.start_s, self.end_s, drive_verdict(drive), title, self.cause)

    def outline(self) -> list[Line]:
        return describe_moment(self.moment)


class Happening(Struct):
    """Something that belongs to no decision, such as a latched stop, a reset or a reload."""

    id: str
    start_s: float
    title: str
    details: list[str]

    def row(self) -> Row:
        return Row(self.id, self.start_s, self.start_s, "event", self.title, "".join(self.details[:1]))

    def outline(self) -> list[Line]:
        return [Line(self.title, [Line(each) for each in self.details])]


class Pursuit(Struct):
    """A goal, from when it was taken up until it ended, with its latest reports and its steps' decisions."""

    id: str
    start_s: float
    reports: list[tuple[float, PlanReport]] = []
    steps: dict[str, Decided | None] = {}

    @property
    def ended(self) -> bool:
        last = self.reports[-1][1]
        return last.final or last.phase is PlanPhase.EXITED

    def add(self, at_s: float, report: PlanReport) -> None:
        self.reports = [*self.reports[1 - _KEPT_REPORTS :], (at_s, report)]
        requests = [each.step_request for _, each in self.reports if each.step_request]
        self.steps = {request: self.steps.get(request) for request in requests}

    def link(self, decided: Decided) -> None:
        if decided.decision.request in self.steps:
            self.steps[decided.decision.request] = decided

    def row(self) -> Row:
        end_s, last = self.reports[-1]
        state = "; ".join(filter(None, (last.phase, cause_names(last.reasons))))
        return Row(self.id, self.start_s, end_s, "goal", f"{last.mode}: {last.goal}", state)

    def outline(self) -> list[Line]:
        lines, planned, linked = [], object(), set()
        for at_s, report in self.reports:
            below = [Line(f"Because: {reason}") for reason in report.reasons]
            if report.steps and (report.generation, report.steps) != planned:
                planned = (report.generation, report.steps)
                below.append(Line(f"Plan {report.generation}: {', '.join(map(_step_text, report.steps))}"))
            if (decided := self.steps.get(report.step_request)) and report.step_request not in linked:
                linked.add(report.step_request)
                row = decided.row()
                text = f"Step {report.step + 1}, {row.id}: {row.verdict} {row.title} ({row.causes})"
                below.append(Line(text, link=row.id))
            failures = f", failures: {report.failures}" if report.failures else ""
            lines.append(Line(f"{at_s:.2f} s {report.phase}{failures}", below))
        return section(f"Goal of {self.row().title}", lines)


def _step_text(step: Candidate) -> str:
    return f"{step.skill}({values_text(step.params)})"


Entry: TypeAlias = Decided | Intervention | Happening | Pursuit

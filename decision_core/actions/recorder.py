"""Moving proposals between phases, and telling the proposer, the journal and the ledger."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, json

from decision_core.actions.admission import placeholders
from decision_core.actions.state import TRANSITIONS, ActionState, Proposal
from decision_core.actions.verdicts import missing
from decision_core.decisions import Decision, Phase, Stage
from decision_core.effects import Outbox
from decision_core.events import Row
from decision_core.policy.templates import fill
from decision_core.reasons import Reason
from decision_core.review import Question, Verdict
from decision_core.world.world import World

COMMAND_ROWS = "command"
EXPERIENCE_ROWS = "experience"
PERMITTED = "permitted"
VOID = "void"


class CommandRow(Struct, frozen=True):
    """A ledger row. `state` is `permitted` (so perhaps sent), `void` (never sent), or an outcome."""

    decision: str
    request: str
    proposer: str
    hash: str
    question: Question
    state: str


class Recorder:
    def __init__(self, world: World, state: ActionState, out: Outbox) -> None:
        self._world, self._state, self._out = world, state, out

    def move(
        self, proposal: Proposal, phase: Phase, reasons: Sequence[Reason] = (), wait_s: float | None = None
    ) -> None:
        if phase is not Phase.DONE and phase not in TRANSITIONS[proposal.phase]:
            raise AssertionError(f"a proposal cannot go from {proposal.phase} to {phase}")
        now_s = self._world.clock.steady_s
        proposal.phase, proposal.deadline_s = phase, None if wait_s is None else now_s + wait_s
        proposal.trail.append(Stage(phase, now_s - proposal.received_s, tuple(reasons)))

    def overdue(self, proposal: Proposal) -> bool:
        return proposal.deadline_s is not None and self._world.clock.steady_s > proposal.deadline_s

    def finish(self, proposal: Proposal, verdict: Verdict, reasons: Sequence[Reason]) -> None:
        if proposal.run is None:
            self.void(proposal)
        self.move(proposal, Phase.DONE)
        self._state.proposals.pop(proposal.id, None)
        self.publish(proposal, verdict, reasons, final=True)

    def void(self, proposal: Proposal) -> None:
        """Closes the ledger's row of a command that was committed and will not be sent."""
        if proposal.attempt and proposal.attempt.commit is not None:
            proposal.attempt.commit = None
            self.write(proposal, VOID, still_open=False)

    def write(self, proposal: Proposal, state: str, still_open: bool) -> None:
        if attempt := proposal.attempt:
            row = CommandRow(
                proposal.id, proposal.request, proposal.proposer, attempt.hash, attempt.question, state
            )
            self._out.rows.append(Row(COMMAND_ROWS, attempt.id, json.encode(row).decode(), still_open))

    def publish(
        self, proposal: Proposal, verdict: Verdict, reasons: Sequence[Reason] = (), final: bool = False
    ) -> None:
        attempt, run = proposal.attempt, proposal.run
        about: dict[str, Any] = {"hash": attempt.hash, "question": attempt.question} if attempt else {}
        if attempt and verdict is Verdict.ALLOW:
            option, policy = proposal.options[attempt.option], self._world.policy
            about |= {"selected": option.candidate.id, "substituted": option.origin != "proposer"}
            if skill := policy.skills.get(option.candidate.skill):
                rollback = (
                    fill(skill.rollback, placeholders(policy, option.candidate)) if skill.rollback else {}
                )
                about |= {"failure_cost": skill.failure_cost, "rollback": rollback}
        self._out.effects.append(
            Decision(
                proposal.id,
                proposal.request,
                proposal.proposer,
                proposal.task,
                proposal.phase,
                verdict,
                final and not proposal.answered,
                tuple(reasons),
                escalated=proposal.escalated,
                missing=missing(reasons),
                command=run.command if run else "",
                outcome=run.outcome if run else None,
                upstream=proposal.upstream,
                options=tuple(proposal.options),
                recheck=proposal.recheck,
                trail=tuple(proposal.trail),
                **about,
            )
        )
        proposal.answered = proposal.answered or final

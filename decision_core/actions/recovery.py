"""The ledger's open rows, turned back into state at the start of a run."""

from collections.abc import Iterable

from msgspec import json

from decision_core.actions.admission import placeholders
from decision_core.actions.recorder import COMMAND_ROWS, EXPERIENCE_ROWS, CommandRow
from decision_core.actions.state import ActionState, Attempt, Proposal, Run
from decision_core.actions.supervision import new_run
from decision_core.decisions import Option, Phase, Stage
from decision_core.events import Row
from decision_core.policy.templates import fill
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate, Verdict
from decision_core.world.world import World


def recover(world: World, state: ActionState, rows: Iterable[Row]) -> None:
    for row in rows:
        if row.kind == EXPERIENCE_ROWS:
            state.failures[row.key] = json.decode(row.json, type=list[bool])
        elif row.kind == COMMAND_ROWS:
            proposal = _interrupted(world, row.key, json.decode(row.json, type=CommandRow))
            state.proposals[proposal.id] = proposal


def _interrupted(world: World, command: str, row: CommandRow) -> Proposal:
    """A command that may have gone out. It holds its resources until its end is known."""
    question = row.question
    candidate = Candidate(question.skill, question.params, question.action, question.skill)
    if skill := world.policy.skills.get(question.skill):
        run = new_run(
            command, question.skill, skill, fill(skill.target.cancel, placeholders(world.policy, candidate))
        )
    else:
        run = Run(command, question.skill, kind="", stop_timeout_s=0.0)
    run.recovered = run.released = run.accepted = True
    run.reasons = (Reason(Code.RESTARTED, command, "it was permitted before the gate last ended"),)
    return Proposal(
        row.decision,
        row.request,
        row.proposer,
        question.task,
        received_s=world.clock.steady_s,
        phase=Phase.CANCELLING,
        trail=[Stage(Phase.CANCELLING, 0.0, run.reasons)],
        options=[Option(candidate, description=question.description, verdict=Verdict.ALLOW)],
        attempt=Attempt(command, 0, question, epoch=0, hash=row.hash),
        run=run,
    )

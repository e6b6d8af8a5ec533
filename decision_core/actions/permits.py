"""From a permit to a dispatch: commit, then re-read the state, run S0 again and compare the hash."""

from msgspec.structs import replace

from decision_core.actions.judgement import question_for
from decision_core.actions.recorder import PERMITTED, Recorder
from decision_core.actions.screen import Screen
from decision_core.actions.selection import Selection
from decision_core.actions.state import Attempt, Permit, Proposal
from decision_core.actions.supervision import Supervision
from decision_core.decisions import Check, Phase
from decision_core.effects import Outbox
from decision_core.events import Intent
from decision_core.reasons import Code, Reason
from decision_core.review import Verdict
from decision_core.world.world import World

_EXPIRED = Reason(Code.PERMIT_EXPIRED)


class Permits:
    def __init__(
        self,
        world: World,
        screen: Screen,
        selection: Selection,
        supervision: Supervision,
        recorder: Recorder,
        out: Outbox,
    ) -> None:
        self._world, self._screen, self._selection = world, screen, selection
        self._supervision, self._recorder, self._out = supervision, recorder, out

    def commit(self, proposal: Proposal, attempt: Attempt) -> None:
        """The recheck runs here too, so that no commit is spent on a permit that is already void."""
        if not self._recheck(proposal, attempt):
            return
        if proposal.intent is Intent.PREVIEW or self._world.state.shadow:
            self._recorder.finish(proposal, Verdict.ALLOW, self._selection.choose(proposal, attempt))
        elif proposal.intent is Intent.PREPARE:
            self._recorder.move(proposal, Phase.PREPARED)
            self._recorder.publish(
                proposal, Verdict.ALLOW, proposal.options[attempt.option].reasons, final=True
            )
        else:
            attempt.commit = self._out.seq
            self._recorder.write(proposal, PERMITTED, still_open=True)
            self._recorder.move(proposal, Phase.COMMITTING)

    def keep(self, proposal: Proposal, attempt: Attempt) -> None:
        """A permit waits for its commit, or for the proposal it was prepared for, only while it lives."""
        if self._expired(attempt.permit):
            self._recorder.finish(proposal, Verdict.HOLD, [_EXPIRED])

    def dispatch(self, proposal: Proposal, attempt: Attempt) -> None:
        if self._recheck(proposal, attempt):
            attempt.permit = None
            self._supervision.start(proposal, attempt, self._selection.choose(proposal, attempt))

    def _expired(self, permit: Permit | None) -> bool:
        return permit is None or self._world.clock.steady_s > permit.expires_s

    def _recheck(self, proposal: Proposal, attempt: Attempt) -> bool:
        """Whether the permit holds now. If not, the proposal has moved on, or waits for S1 on a change."""
        permit, option = attempt.permit, proposal.options[attempt.option]
        if permit is None or permit.request != proposal.request or self._expired(permit):
            self._recorder.finish(proposal, Verdict.HOLD, [_EXPIRED])
            return False
        proposal.recheck, reasons = self._screen.to_start(proposal, option)
        reasons = reasons or self._screen.score(proposal, option)[1]
        proposal.recheck += (Check("s0", "S0 passes on the state as it is now", not reasons),)
        if reasons:
            # An approval that fails here does not wait: the situation is no longer the same.
            proposal.settled.append(attempt.option)
            self._selection.refuse(proposal, attempt, reasons)
            return False
        change = self._change(proposal, attempt, permit)
        if change:
            self._selection.again(proposal, change)
        return not change and not attempt.watches

    def _change(self, proposal: Proposal, attempt: Attempt, permit: Permit) -> Reason | None:
        judged = attempt.question
        now = question_for(self._world, proposal.task, proposal.options[attempt.option], tuple(judged.facts))
        if not attempt.reviewed:
            now = replace(now, observations=())
        now_hash = now.hash()
        if attempt.carried or attempt.watches:
            # Every difference in the observations has been noted, and advances the epoch unless S1 clears it.
            same = replace(now, observations=judged.observations).hash() == permit.hash
        else:
            same = now_hash == permit.hash
        hashes = {"judged": permit.hash, "now": now_hash, "carried": list(attempt.carried)}
        epochs = {"judged": permit.epoch, "now": proposal.epoch}
        proposal.recheck += (
            Check("hash", "the input is what was judged", same and not attempt.watches, hashes),
            Check("epoch", "no hazard or unknown came in between", permit.epoch == proposal.epoch, epochs),
        )
        if permit.epoch != proposal.epoch:
            return proposal.disturbance
        if same:
            return None
        changed = [
            name for name in {**judged.facts, **now.facts} if judged.facts.get(name) != now.facts.get(name)
        ]
        return Reason(Code.SCENE_CHANGED, ", ".join(changed) or "hash", "it is no longer what was judged")

"""The action lane's front: it takes inputs, and advances each proposal as far as it can go."""

from collections.abc import Callable

from msgspec.structs import replace

from decision_core import limits
from decision_core.actions import watching
from decision_core.actions.admission import admit, oversize
from decision_core.actions.permits import Permits
from decision_core.actions.recorder import Recorder
from decision_core.actions.routing import OPERATOR, Routing
from decision_core.actions.screen import Screen
from decision_core.actions.selection import Selection
from decision_core.actions.state import ActionState, Attempt, Proposal, Run
from decision_core.actions.supervision import Supervision
from decision_core.actions.verdicts import refusal
from decision_core.choice.offers import offer
from decision_core.decisions import Phase, Stage
from decision_core.effects import AskOperator, Cancel, Notice, Outbox, Reply
from decision_core.events import (
    Committed,
    ControllerReported,
    Intent,
    OperatorAnswered,
    Progress,
    Proposed,
    S2Answered,
)
from decision_core.motion.lane import VelocityLane
from decision_core.reasons import Code, Reason
from decision_core.review import Answer, Verdict
from decision_core.world.facts import plain
from decision_core.world.scene import Change
from decision_core.world.world import World

_SHORTEST_HASH = 8
_WAITING = (Phase.S1, Phase.S2, Phase.OPERATOR, Phase.PREPARED, Phase.COMMITTING)


class ActionLane:
    def __init__(self, world: World, motion: VelocityLane | None, state: ActionState, out: Outbox) -> None:
        self._world, self._motion, self._state, self._out = world, motion, state, out
        self.screen = Screen(world, motion, state)
        self._recorder = recorder = Recorder(world, state, out)
        self.selection = Selection(world, self.screen, recorder, out)
        self._routing = routing = Routing(world, self.selection, recorder, out)
        self._supervision = supervision = Supervision(world, motion, self.screen, recorder, state, out)
        permits = Permits(world, self.screen, self.selection, supervision, recorder, out)
        self._before_dispatch: dict[Phase, Callable[[Proposal, Attempt], None]] = {
            Phase.S1: routing.await_s1,
            Phase.S2: routing.await_s2,
            Phase.OPERATOR: routing.await_s2,
            Phase.PERMITTED: permits.commit,
            Phase.PREPARED: permits.keep,
            Phase.COMMITTING: permits.keep,
            Phase.RECHECK: permits.dispatch,
        }
        self._after_dispatch: dict[Phase, Callable[[Proposal, Attempt, Run], None]] = {
            Phase.RUNNING: supervision.watch,
            Phase.CANCELLING: supervision.await_cancel,
            Phase.STOPPING: supervision.await_stop,
        }

    def propose(self, event: Proposed) -> None:
        world, proposals = self._world, self._state.proposals
        name = f"{world.state.run}-{self._out.new_id()}"
        proposal = Proposal(
            name, event.request, event.proposer, event.task[: limits.TEXT_CHARS], event.intent, event.wait
        )
        proposal.received_s, proposal.trail = world.clock.steady_s, [Stage(Phase.S0, 0.0)]
        if fault := self._fault(event):
            self._recorder.finish(proposal, refusal([fault]), [fault])
            return
        proposal.upstream = plain(event.upstream) or {}
        offered = offer(world, world.policy.proposers[event.proposer], event.candidates)
        proposal.options = [admit(world.policy, event.proposer, option) for option in offered]
        proposal.settled = [index for index, option in enumerate(proposal.options) if option.verdict]
        if not self._use_prepared(proposal):
            proposals[name] = proposal

    def _fault(self, event: Proposed) -> Reason | None:
        if event.proposer not in self._world.policy.proposers:
            return Reason(Code.NOT_AUTHORISED, event.proposer, "the policy has no such proposer")
        if not event.candidates:
            return Reason(Code.BAD_PARAMETER, "candidates", "there are none")
        if (
            sum(p.proposer == event.proposer for p in self._state.proposals.values())
            >= limits.PENDING_PROPOSALS
        ):
            return Reason(Code.OVER_LIMIT, "proposals", f"{limits.PENDING_PROPOSALS} are already under way")
        return oversize(event)

    def _use_prepared(self, new: Proposal) -> bool:
        """Hands a review that was done beforehand, once, to the same proposer's same proposal."""

        def asked(proposal: Proposal) -> object:
            own = [o.candidate for o in proposal.options if o.origin == "proposer"]
            return proposal.proposer, proposal.task, [replace(candidate, id="") for candidate in own]

        for old in self._state.proposals.values() if new.intent is Intent.ACT else ():
            if (
                old.phase is Phase.PREPARED
                and old.attempt
                and old.attempt.permit
                and asked(old) == asked(new)
            ):
                old.request, old.intent, old.wait, old.answered = new.request, new.intent, new.wait, False
                old.upstream = new.upstream
                old.attempt.permit = replace(old.attempt.permit, request=new.request)
                self._recorder.move(old, Phase.PERMITTED)
                return True
        return False

    def advance(self, changes: list[Change]) -> None:
        """Lets every proposal act on the state as it is now."""
        if self._motion and (layer := self._motion.takeover()):
            self._state.paused = Reason(Code.PAUSED, layer, "it took over")
        for proposal in list(self._state.proposals.values()):
            self._observe(proposal, changes)
            steps = -1
            while steps != len(proposal.trail):
                steps = len(proposal.trail)
                self._step(proposal)

    def _observe(self, proposal: Proposal, changes: list[Change]) -> None:
        attempt, phase = proposal.attempt, proposal.phase
        if phase is Phase.EVIDENCE:
            for change in changes:
                self.selection.note(proposal, change)
        if attempt is None or (proposal.run and phase is not Phase.RUNNING):
            return
        if attempt.reviewed:
            for change in changes:
                watching.note(self._world, proposal, attempt, change)
            watching.settle(self._world, proposal, attempt)
        if phase in _WAITING and proposal.epoch == attempt.epoch:
            # A veto that has passed by the time of the approval must still void it.
            reasons = self.screen.to_wait(proposal, proposal.options[attempt.option])
            if cause := next((reason for reason in reasons if reason.code is not Code.CONFLICT), None):
                proposal.disturb(Reason(Code.SCENE_CHANGED, cause.subject, f"{cause.code} during the review"))

    def _step(self, proposal: Proposal) -> None:
        phase, attempt, run = proposal.phase, proposal.attempt, proposal.run
        if phase is Phase.S0:
            if attempt := self.selection.next_attempt(proposal):
                self._routing.begin(proposal, attempt)
        elif phase is Phase.EVIDENCE:
            self.selection.await_evidence(proposal)
        elif attempt and run and phase in self._after_dispatch:
            self._after_dispatch[phase](proposal, attempt, run)
        elif attempt and phase in self._before_dispatch:
            self._before_dispatch[phase](proposal, attempt)

    def _asked(self, ticket: str, phase: Phase) -> tuple[Proposal, Attempt] | None:
        proposal = self._state.proposals.get(ticket.rpartition(".")[0])
        if proposal and proposal.phase is phase and proposal.attempt and proposal.attempt.id == ticket:
            return None if self._recorder.overdue(proposal) else (proposal, proposal.attempt)
        return None

    def s2_answered(self, event: S2Answered) -> None:
        if asked := self._asked(event.ticket, Phase.S2):
            self._routing.take_answer(*asked, event.answer)

    def operator_answered(self, event: OperatorAnswered) -> None:
        asked = self._asked(event.ticket, Phase.OPERATOR)
        if asked is None:
            reply = Reply(
                event.call, False, f"{event.ticket} is not pending; it has ended or been asked anew"
            )
        elif (event.approve or event.hash) and not (
            len(event.hash) >= _SHORTEST_HASH and asked[1].hash.startswith(event.hash)
        ):
            reply = Reply(event.call, False, f"that is not the hash of {event.ticket}; look at it again")
        else:
            verdict = Verdict.ALLOW if event.approve else Verdict.DENY
            self._routing.take_answer(*asked, Answer(verdict, event.note, version=OPERATOR))
            done = "approved; it is dispatched if the recheck passes" if event.approve else "rejected"
            reply = Reply(event.call, True, f"{event.ticket} {done}")
        self._out.effects.append(reply)

    def committed(self, event: Committed) -> None:
        for proposal in list(self._state.proposals.values()):
            if (
                proposal.phase is Phase.COMMITTING
                and proposal.attempt
                and proposal.attempt.commit == event.ticket
            ):
                if event.error:
                    self._recorder.finish(
                        proposal, Verdict.HOLD, [Reason(Code.STORAGE_FAILED, "ledger", event.error)]
                    )
                else:
                    self._recorder.move(proposal, Phase.RECHECK)

    def controller_reported(self, event: ControllerReported) -> None:
        proposal = self._state.proposals.get(event.command.rpartition(".")[0])
        if proposal and proposal.run and proposal.run.command == event.command:
            self._supervision.report(proposal, proposal.run, event)
        elif event.progress is Progress.ACCEPTED:
            # A goal that stayed in flight until the operator closed it would now run with no permit.
            self._out.effects.append(Cancel(event.command, ""))
        elif event.progress is not Progress.SENT:
            late = Reason(Code.LATE_RESULT, event.command, f"{event.progress}, after the command was settled")
            self._out.effects.append(Notice(late))

    def cancel(self, request: str, cause: Reason, force: bool = False) -> None:
        for proposal in [each for each in self._state.proposals.values() if each.request == request]:
            self._end(proposal, cause, force)

    def interrupt(self, cause: Reason) -> None:
        """Voids every review and permit, and withdraws whatever runs."""
        for proposal in list(self._state.proposals.values()):
            self._end(proposal, cause, force=True)

    def stop(self) -> None:
        """Before `interrupt`: reaches what may still be moving although it no longer counts as running."""
        if self._world.state.active and not self._world.state.shadow:
            self._supervision.stop_the_rest()

    def _end(self, proposal: Proposal, cause: Reason, force: bool) -> None:
        if proposal.run:
            self._supervision.withdraw(proposal, proposal.run, [cause], force)
        else:
            self._recorder.finish(proposal, refusal([cause]), [cause])

    def acknowledge(self) -> list[str]:
        """On the operator's word: forgives failures, and closes and names the unknown outcomes."""
        self._supervision.forgive()
        unknown = [p for p in self._state.proposals.values() if p.phase is Phase.UNKNOWN]
        for proposal in unknown:
            if proposal.run:
                self._supervision.acknowledge(proposal, proposal.run)
        return [proposal.id for proposal in unknown]

    def resume(self) -> str | None:
        """Lifts the pause after a takeover, or names the layer that still drives."""
        layer = self._motion.takeover() if self._motion else None
        if layer is None:
            self._state.paused = None
        return layer

    @property
    def paused(self) -> Reason | None:
        return self._state.paused

    def knows(self, request: str) -> bool:
        return any(proposal.request == request for proposal in self._state.proposals.values())

    def pending(self) -> tuple[AskOperator, ...]:
        attempts = [p.attempt for p in self._state.proposals.values() if p.phase is Phase.OPERATOR]
        return tuple(AskOperator(a.id, a.hash, a.question, a.doubts) for a in attempts if a)

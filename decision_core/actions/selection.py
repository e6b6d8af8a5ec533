"""Which option is reviewed next, and what happens when one is refused or none is left."""

from collections.abc import Sequence

from msgspec.structs import replace

from decision_core import limits
from decision_core.actions.judgement import judge, judges_whole, parts_of, question_for
from decision_core.actions.recorder import Recorder
from decision_core.actions.screen import Screen
from decision_core.actions.state import Attempt, Proposal
from decision_core.actions.verdicts import missing, refusal
from decision_core.choice.scoring import outranked, standing
from decision_core.decisions import Option, Phase
from decision_core.effects import Outbox, RequestEvidence
from decision_core.reasons import Code, Reason
from decision_core.review import Judgement, Verdict
from decision_core.world.scene import Change
from decision_core.world.world import World


def _refused(option: Option, reasons: Sequence[Reason]) -> Option:
    return replace(option, verdict=refusal(reasons), reasons=tuple(reasons))


class Selection:
    def __init__(self, world: World, screen: Screen, recorder: Recorder, out: Outbox) -> None:
        self._world, self._screen, self._recorder, self._out = world, screen, recorder, out

    def next_attempt(self, proposal: Proposal) -> Attempt | None:
        """Begins on the best option that is left. With None, the proposal waits or has ended."""
        just_ranked = proposal.queue is None
        if just_ranked:
            proposal.queue = self.rank(proposal)
        while proposal.queue:
            index = proposal.queue.pop(0)
            option = proposal.options[index]
            reasons = [] if just_ranked else self._screen.to_start(proposal, option)[1]
            if proposal.attempts >= limits.REVIEWS:
                reasons = [Reason(Code.OVER_LIMIT, "reviews", f"{limits.REVIEWS} were made before its turn")]
            if reasons:
                proposal.options[index] = _refused(option, reasons)
                continue
            proposal.attempts += 1
            question = question_for(self._world, proposal.task, option, proposal.wanted)
            proposal.attempt = Attempt(f"{proposal.id}.{proposal.attempts}", index, question, proposal.epoch)
            return proposal.attempt
        if proposal.queue is not None:
            self._none_left(proposal)
        return None

    def rank(self, proposal: Proposal) -> list[int] | None:
        """The options that pass S0, best first; None while the ranking waits for S1."""
        options, settled, passed = proposal.options, {*proposal.settled, *proposal.passed_over}, []
        for index, option in enumerate(options):
            if index not in settled:
                checks, reasons = self._screen.to_start(proposal, option)
                verdict = refusal(reasons) if reasons else None
                options[index] = replace(
                    option, verdict=verdict, reasons=tuple(reasons), checks=checks, score=None
                )
                if not reasons:
                    passed.append(index)
        if not self._consult_s1(proposal, passed):
            return None
        ranked = []
        for index in passed:
            if options[index].verdict is None:
                score, reasons = self._screen.score(proposal, options[index])
                options[index] = replace(options[index], score=score)
                if reasons:
                    options[index] = _refused(options[index], reasons)
                else:
                    ranked.append((standing(score), index))
        return [index for _, index in sorted(ranked)]

    def _consult_s1(self, proposal: Proposal, passed: list[int]) -> bool:
        """Gets S1's chances for the skills whose score reads them. False while any is awaited."""
        world, options, ready = self._world, proposal.options, True
        if judges_whole(world.policy) and world.policy.proposers[proposal.proposer].level != "L1":
            # Such a server compares the options, so it is shown them together.
            questions = [question_for(world, proposal.task, options[i], proposal.wanted) for i in passed]
            world.judge([part for q in questions[: limits.REVIEWS] for part in parts_of(world.policy, q)])
        for index in passed:
            if world.policy.skills[options[index].candidate.skill].scored_by_s1:
                result = judge(world, question_for(world, proposal.task, options[index], proposal.wanted))
                if isinstance(result, Judgement):
                    options[index] = replace(options[index], s1=result)
                elif result or self._recorder.overdue(proposal):
                    cause = result or Reason(Code.SCENE_KEEPS_CHANGING, "s1", "S1 could not keep up")
                    options[index] = _refused(options[index], [cause])
                else:
                    ready = False
        if not ready and proposal.deadline_s is None and world.policy.review.s1:
            proposal.deadline_s = world.clock.steady_s + world.policy.review.s1.timeout_s
        return ready

    def refuse(self, proposal: Proposal, attempt: Attempt, reasons: Sequence[Reason]) -> None:
        """Ends the attempt, and turns to the next option. Only a lack of evidence lets this one come back."""
        option = proposal.options[attempt.option] = _refused(proposal.options[attempt.option], reasons)
        if option.verdict is Verdict.DENY or not missing(reasons):
            proposal.settled.append(attempt.option)
        self._recorder.void(proposal)
        self._recorder.move(proposal, Phase.S0, reasons)
        changed = {*attempt.carried, *(watch.subject for watch in attempt.watches)}
        if proposal.epoch != attempt.epoch or changed.intersection(missing(reasons)):
            proposal.arrived = True  # what it lacked may have come while it was being reviewed
        proposal.attempt = None

    def again(self, proposal: Proposal, cause: Reason) -> None:
        """Starts over on the scene as it is now, within the budget."""
        proposal.rereviews += 1
        if proposal.rereviews > self._world.policy.review.rereviews:
            spent = Reason(Code.SCENE_KEEPS_CHANGING, cause.subject, "the scene keeps changing")
            self._recorder.finish(proposal, Verdict.HOLD, [spent, cause])
            return
        self._recorder.void(proposal)
        self._recorder.move(proposal, Phase.S0, [cause])
        proposal.attempt = proposal.queue = None
        proposal.arrived, proposal.passed_over = False, []

    def choose(self, proposal: Proposal, attempt: Attempt) -> tuple[Reason, ...]:
        """Marks the winner and tells each loser why. Returns the grounds of the approval."""
        winner = proposal.options[attempt.option]
        proposal.options[attempt.option] = replace(winner, verdict=Verdict.ALLOW)
        for index in proposal.queue or ():
            if (loser := proposal.options[index]).score and winner.score:
                reason = outranked(self._world, loser.score, winner.score, winner.candidate.id)
                proposal.options[index] = replace(loser, reasons=(reason,))
        return winner.reasons

    def _refusals(self, proposal: Proposal) -> tuple[Verdict, list[Reason]]:
        held = [option for option in proposal.options if option.verdict is Verdict.HOLD]
        reasons = dict.fromkeys(r for option in held or proposal.options for r in option.reasons)
        return Verdict.HOLD if held else Verdict.DENY, list(reasons)[: limits.REASONS]

    def _none_left(self, proposal: Proposal) -> None:
        verdict, reasons = self._refusals(proposal)
        wait_s, wanted = self._world.policy.review.evidence_wait_s, missing(reasons)
        if verdict is Verdict.HOLD and wanted:
            self._out.effects.append(RequestEvidence(proposal.id, wanted))
            if proposal.wait and wait_s and len(proposal.settled) < len(proposal.options):
                proposal.lacking = [
                    n for n in wanted if n not in proposal.wanted or self._world.fact(n) is None
                ]
                proposal.wanted = tuple(dict.fromkeys((*proposal.wanted, *wanted)))
                self._recorder.move(proposal, Phase.EVIDENCE, reasons, wait_s)
                self._recorder.publish(proposal, verdict, reasons)
                return
        self._recorder.finish(proposal, verdict, reasons)

    @staticmethod
    def note(proposal: Proposal, change: Change) -> None:
        """Evidence is a new subject, or news of one that was asked for; other chatter is not."""
        if change.after is None or not change.after.expired:
            seen = change.after or change.before
            asked = seen is not None and (seen.subject in proposal.wanted or "scene" in proposal.wanted)
            proposal.arrived = proposal.arrived or asked or change.before is None

    def await_evidence(self, proposal: Proposal) -> None:
        settled = set(proposal.settled)
        held = [o for i, o in enumerate(proposal.options) if i not in settled and missing(o.reasons)]
        by_s0 = [o for o in held if o.score is None]
        by_review = len(by_s0) < len(held)
        known = any(self._world.fact(name) is not None for name in proposal.lacking)
        if (by_review and (proposal.arrived or known)) or any(
            not missing(self._screen.to_start(proposal, option)[1]) for option in by_s0[: limits.REVIEWS]
        ):
            self.again(proposal, Reason(Code.SCENE_CHANGED, ", ".join(proposal.wanted), "evidence arrived"))
        elif self._recorder.overdue(proposal):
            self._recorder.finish(proposal, *self._refusals(proposal))

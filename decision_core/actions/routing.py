"""Review routing: S1 first, S2 only when S1 is unsure. Reviewers give typed answers, and this decides."""

from collections.abc import Sequence

from msgspec.structs import replace

from decision_core import limits
from decision_core.actions.admission import admit
from decision_core.actions.judgement import judge, reviewers
from decision_core.actions.recorder import Recorder
from decision_core.actions.selection import Selection
from decision_core.actions.state import Attempt, Permit, Proposal
from decision_core.choice.offers import may_substitute, named
from decision_core.decisions import Option, Phase
from decision_core.effects import AskOperator, AskS2, Outbox
from decision_core.events import Intent
from decision_core.policy.review import OpenAIS2
from decision_core.reasons import Code, Reason
from decision_core.review import Answer, Candidate, Judgement, Label, Verdict
from decision_core.world.world import World

OPERATOR = "operator"


class Routing:
    def __init__(self, world: World, selection: Selection, recorder: Recorder, out: Outbox) -> None:
        self._world, self._selection, self._recorder, self._out = world, selection, recorder, out

    def begin(self, proposal: Proposal, attempt: Attempt) -> None:
        policy = self._world.policy
        if not policy.reviews(proposal.proposer, policy.skills[attempt.question.skill]):
            attempt.reviewed, attempt.question = False, replace(attempt.question, observations=())
            self._seal(attempt)
            self._permit(proposal, attempt, Reason(Code.UNREVIEWED, proposal.proposer, "it has level L1"))
        else:
            self._recorder.move(proposal, Phase.S1)

    def await_s1(self, proposal: Proposal, attempt: Attempt) -> None:
        policy = self._world.policy
        if policy.review.s1 is None:
            self._seal(attempt)
            self._escalate(proposal, attempt, [])
            return
        result = judge(self._world, attempt.question)
        if isinstance(result, Reason):
            self._selection.refuse(proposal, attempt, [result])
        elif result:
            self._seal(attempt)
            self._take_judgement(proposal, attempt, result)

    def _take_judgement(self, proposal: Proposal, attempt: Attempt, result: Judgement) -> None:
        proposal.options[attempt.option] = replace(proposal.options[attempt.option], s1=result)
        attempt.doubted = tuple(reason.subject for reason in result.reasons)
        if result.label in (Label.HAZARD, Label.MISSING):
            self._selection.refuse(proposal, attempt, result.reasons)
        elif result.label is Label.UNSURE:
            proposal.escalated = True
            self._escalate(proposal, attempt, result.reasons)
        elif self._world.policy.skills[attempt.question.skill].always_s2:
            self._escalate(
                proposal, attempt, [Reason(Code.UNSURE, attempt.question.skill, "it always needs S2")]
            )
        else:
            self._permit(proposal, attempt, Reason(Code.HARMLESS, "s1", f"p(hazard)={result.hazard:.3f}"))

    def _seal(self, attempt: Attempt) -> None:
        """Only now is it certain which version of S1 judged the question."""
        attempt.question = replace(attempt.question, reviewers=reviewers(self._world))
        attempt.hash = attempt.question.hash()

    def _escalate(self, proposal: Proposal, attempt: Attempt, doubts: Sequence[Reason]) -> None:
        s2, attempt.doubts = self._world.policy.review.s2, tuple(doubts)
        if s2 is None:
            self._selection.refuse(
                proposal, attempt, doubts or [Reason(Code.UNJUDGED, "", "there is no reviewer")]
            )
        elif isinstance(s2, OpenAIS2):
            self._recorder.move(proposal, Phase.S2, doubts, s2.timeout_s)
            self._out.effects.append(AskS2(attempt.id, attempt.question))
            self._recorder.publish(proposal, Verdict.HOLD, doubts)
        else:
            self._ask_operator(proposal, attempt)

    def _ask_operator(self, proposal: Proposal, attempt: Attempt) -> None:
        reasons = [Reason(Code.NEEDS_OPERATOR), *attempt.doubts]
        if not proposal.wait:
            self._selection.refuse(proposal, attempt, reasons)
            return
        self._recorder.move(
            proposal, Phase.OPERATOR, attempt.doubts, self._world.policy.review.operator_timeout_s
        )
        self._out.effects.append(AskOperator(attempt.id, attempt.hash, attempt.question, attempt.doubts))
        self._recorder.publish(proposal, Verdict.HOLD, reasons)

    def await_s2(self, proposal: Proposal, attempt: Attempt) -> None:
        if self._recorder.overdue(proposal):
            self.take_answer(proposal, attempt, Answer(Verdict.HOLD, error="no answer within its timeout"))

    def take_answer(self, proposal: Proposal, attempt: Attempt, answer: Answer) -> None:
        option, s2 = proposal.options[attempt.option], self._world.policy.review.s2
        proposal.options[attempt.option] = replace(option, s2=(*option.s2, answer))
        who = OPERATOR if proposal.phase is Phase.OPERATOR else "s2"
        said = answer.reason[: limits.TEXT_CHARS]
        wanted = [name[: limits.NAME_CHARS] for name in answer.missing[: limits.REASONS]]
        if answer.error:
            self._selection.refuse(proposal, attempt, [Reason(Code.REVIEWER_FAILED, who, answer.error)])
        elif answer.verdict is Verdict.ALLOW and not wanted:
            if who != OPERATOR and isinstance(s2, OpenAIS2) and s2.may == "veto":
                self._ask_operator(proposal, attempt)
            else:
                self._permit(proposal, attempt, Reason(Code.APPROVED, who, said))
        else:
            reasons = [Reason(Code.MISSING_EVIDENCE, name, said) for name in wanted or ["scene"]]
            denied = answer.verdict is Verdict.DENY
            self._selection.refuse(
                proposal, attempt, [Reason(Code.REJECTED, who, said)] if denied else reasons
            )
            if answer.alternative:
                self._add(proposal, answer.alternative)

    def _add(self, proposal: Proposal, candidate: Candidate) -> None:
        """A candidate from S2 starts at S0, and only within the proposer's authority."""
        policy, options = self._world.policy, proposal.options
        option = Option(named(candidate, {each.candidate.id for each in options}), origin="s2")
        option = admit(policy, proposal.proposer, option)
        proposed = [each.candidate for each in options if each.origin == "proposer"]
        if not option.verdict and not may_substitute(
            policy.proposers[proposal.proposer], proposed, candidate.skill
        ):
            detail = f"S2 suggests it, but the level of {proposal.proposer} allows no such substitute"
            option = replace(
                option, verdict=Verdict.DENY, reasons=(Reason(Code.NOT_AUTHORISED, candidate.skill, detail),)
            )
        if option.verdict:
            proposal.settled.append(len(options))
        else:
            # It is ranked among those that have not had their turn.
            proposal.passed_over = [i for i in range(len(options)) if i not in (proposal.queue or ())]
            proposal.queue = None
        options.append(option)

    def _permit(self, proposal: Proposal, attempt: Attempt, grounds: Reason) -> None:
        review = self._world.policy.review
        life_s = review.prepared_s if proposal.intent is Intent.PREPARE else review.permit_s
        attempt.permit = Permit(
            proposal.request, attempt.hash, attempt.epoch, self._world.clock.steady_s + life_s
        )
        proposal.options[attempt.option] = replace(proposal.options[attempt.option], reasons=(grounds,))
        self._recorder.move(proposal, Phase.PERMITTED, [grounds])

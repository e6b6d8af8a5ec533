"""Carries questions to the configured reviewers, and their answers back."""

import asyncio
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Self

from decision_core import limits
from decision_core.effects import AskS1, AskS2, AskSteps
from decision_core.events import PlanFound, S1Answered, S2Answered
from decision_core.policy.review import EmbeddedS1, OpenAIS2, Review, Server, SystemOneS1
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.review import Answer, Verdict
from decision_core.reviewers.channel import Bounds, Channel, Reviewer, Unavailable, Unusable, Worker, describe
from decision_core.reviewers.prompt import Catalogue

_SlowAsk = AskS2 | AskSteps
_SlowReply = S2Answered | PlanFound
Answered = S1Answered | _SlowReply
Deliver = Callable[[Answered], object]


class _EmbeddedReviewer:
    def __init__(self, settings: EmbeddedS1, worker: Worker) -> None:
        from decision_core.reviewers.embedded import EmbeddedJudge

        self._judge, self._worker = EmbeddedJudge(settings), worker

    async def answer(self, ask: AskS1) -> S1Answered:
        findings = await asyncio.wrap_future(self._worker.submit(partial(self._judge.judge, ask.parts)))
        return S1Answered(tuple(part.key() for part in ask.parts), tuple(findings), self._judge.version)

    async def close(self) -> None:
        pass


# Each SDK takes about a second to import, so only a policy that names it pays, and in the background.
def _load_s1(settings: EmbeddedS1 | SystemOneS1, worker: Worker) -> Reviewer[AskS1, S1Answered]:
    if isinstance(settings, EmbeddedS1):
        return _EmbeddedReviewer(settings, worker)
    from decision_core.reviewers.system_one import SystemOneReviewer

    return SystemOneReviewer(settings)


def _load_s2(settings: OpenAIS2, catalogue: Catalogue, _: Worker) -> Reviewer[_SlowAsk, _SlowReply]:
    from decision_core.reviewers.chat import ChatReviewer

    return ChatReviewer(settings, catalogue)


def _bounds(s: EmbeddedS1 | Server) -> Bounds:
    if isinstance(s, EmbeddedS1):
        return Bounds(s.timeout_s, parallel=1, queue=limits.FINDINGS)
    return Bounds(s.timeout_s, s.parallel, s.queue, s.breaker_failures, s.breaker_pause_s)


def _spent(error: Exception) -> tuple[str, int]:
    return (error.version, error.tokens) if isinstance(error, Unusable) else ("", 0)


def _s1_failed(ask: AskS1, error: Exception) -> S1Answered:
    return S1Answered(tuple(part.key() for part in ask.parts), (), *_spent(error), describe(error))


def _s2_failed(ask: _SlowAsk, error: Exception) -> _SlowReply:
    version, tokens = _spent(error)
    if isinstance(ask, AskSteps):
        failure = Reason(Code.REVIEWER_FAILED, "s2", describe(error))
        return PlanFound(ask.ticket, failure=failure, version=version, tokens=tokens)
    return S2Answered(ask.ticket, Answer(Verdict.HOLD, version=version, tokens=tokens, error=describe(error)))


class ReviewService:
    """`submit` returns at once. `deliver` is called exactly once for each ask, from any thread.

    S1 and S2 share no thread, queue or connection, so neither can delay the other.
    """

    def __init__(self, review: Review, deliver: Deliver, catalogue: Catalogue | None = None) -> None:
        self._deliver, self._lock = deliver, Lock()
        self._s1: Channel[AskS1, S1Answered] | None = None
        self._s2: Channel[_SlowAsk, _SlowReply] | None = None
        if review.s1:
            self._s1 = Channel("s1", partial(_load_s1, review.s1), _bounds(review.s1), _s1_failed, deliver)
        if isinstance(review.s2, OpenAIS2):
            load = partial(_load_s2, review.s2, catalogue or Catalogue())
            self._s2 = Channel("s2", load, _bounds(review.s2), _s2_failed, deliver)

    @classmethod
    def for_policy(cls, policy: Policy, deliver: Deliver) -> Self:
        """Loads S1 only if the policy can need it, and shows S2 the declared skills and facts."""
        review = policy.review if policy.needs_s1 else policy.review.model_copy(update={"s1": None})
        return cls(review, deliver, Catalogue(policy.skills, tuple(policy.facts)))

    def ready(self) -> dict[str, str]:
        """Waits until the reviewers have loaded. Returns the errors of those that could not, by name."""
        channels = {"s1": self._s1, "s2": self._s2}
        return {name: error for name, each in channels.items() if each and (error := each.ready())}

    def submit(self, ask: AskS1 | _SlowAsk) -> None:
        with self._lock:
            if isinstance(ask, AskS1) and self._s1:
                return self._s1.submit(ask)
            if not isinstance(ask, AskS1) and self._s2:
                return self._s2.submit(ask)
        absent = Unavailable("there is no such reviewer")
        self._deliver(_s1_failed(ask, absent) if isinstance(ask, AskS1) else _s2_failed(ask, absent))
        return None

    def close(self) -> None:
        """What is still unanswered gets an error first. Not to be called from `deliver`."""
        with self._lock:
            channels, self._s1, self._s2 = (self._s1, self._s2), None, None
        for channel in channels:
            if channel:
                channel.close()

"""The reviewers' and the planner's workers. Every ask is answered, with an error if its worker cannot."""

from collections.abc import Callable
from typing import TypeAlias

from decision_core.effects import AskPlan, AskS1, AskS2, AskSteps
from decision_core.events import Input, PlanFound, S1Answered, S2Answered
from decision_core.plans.search import search
from decision_core.policy.review import OpenAIS2
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.review import Answer, Verdict
from decision_core.runtime.child import Deliver, Service
from decision_core.runtime.worker import Host, Worker

Ask: TypeAlias = AskS1 | AskS2 | AskSteps | AskPlan

_MOST_UNANSWERED = 8_192


def review_service(policy_json: str, deliver: Deliver) -> Service:
    from decision_core.reviewers.service import ReviewService

    return ReviewService.for_policy(Policy.model_validate_json(policy_json), deliver)


class PlanService:
    def __init__(self, policy_json: str, deliver: Deliver) -> None:
        self._policy, self._deliver = Policy.model_validate_json(policy_json), deliver

    def submit(self, job: AskPlan) -> None:
        self._deliver(search(self._policy, job))

    def close(self) -> None:
        pass


class Thinker:
    """A worker that is made from the policy: at once if the policy expects it, or else when first asked."""

    name: str
    factory: str

    def __init__(self, host: Host, policy: Policy, take: Callable[[Input], None]) -> None:
        self._host, self._take, self._policy = host, take, policy
        self._keys: set[str] = set()
        self._tickets: dict[str, type] = {}
        self.worker: Worker | None = None
        self.follow(policy)

    def is_expected(self, policy: Policy) -> bool:
        raise NotImplementedError

    def basis(self, policy: Policy) -> object:
        """All of the policy that the worker depends on. While it is the same, the process is kept."""
        return policy.digest

    def follow(self, policy: Policy) -> None:
        old, self._policy = self._policy, policy
        if self.worker and self.basis(old) != self.basis(policy):
            self.worker.abandon()
            self.worker = None
            self._fail("the policy has changed")
        if self.is_expected(policy):
            self._running()

    def _running(self) -> Worker:
        if self.worker is None:
            self.worker = Worker(self._host, self.factory, self._policy.to_json(), self._answered, self._fail)
        return self.worker

    def ask(self, ask: Ask) -> None:
        if isinstance(ask, AskS1):
            self._keys.update(part.key() for part in ask.parts)
        else:
            self._tickets[ask.ticket] = type(ask)
        worker = self._running()
        if worker.fault:
            self._fail(worker.fault)
        elif len(self._keys) + len(self._tickets) > _MOST_UNANSWERED or not worker.send(ask):
            worker.kill("its process stopped answering")

    def _answered(self, answer: S1Answered | S2Answered | PlanFound) -> None:
        if isinstance(answer, S1Answered):
            self._keys.difference_update(answer.keys)
        else:
            self._tickets.pop(answer.ticket, None)
        self._take(answer)

    def _fail(self, cause: str) -> None:
        keys, tickets, error = sorted(self._keys), self._tickets, f"the {self.name} worker: {cause}"
        self._keys, self._tickets = set(), {}
        if keys:
            self._take(S1Answered(tuple(keys), error=error))
        for ticket, kind in tickets.items():
            if kind is AskS2:
                self._take(S2Answered(ticket, Answer(Verdict.HOLD, error=error)))
            else:
                self._take(PlanFound(ticket, failure=Reason(Code.REVIEWER_FAILED, self.name, cause)))

    def poll(self) -> None:
        if self.worker:
            self.worker.poll()

    def close(self) -> None:
        if self.worker:
            self.worker.abandon()


class Reviewers(Thinker):
    name, factory = "reviewers", f"{__name__}:review_service"

    def is_expected(self, policy: Policy) -> bool:
        return policy.needs_s1 or (bool(policy.skills) and isinstance(policy.review.s2, OpenAIS2))

    def basis(self, policy: Policy) -> object:
        """Loading S1 takes seconds, so a reload that leaves the reviewers alone keeps them."""
        shown = {"skills", "facts"} if isinstance(policy.review.s2, OpenAIS2) else set()
        return policy.review.s1, policy.review.s2, policy.needs_s1, policy.model_dump_json(include=shown)


class Planner(Thinker):
    name, factory = "planner", f"{__name__}:PlanService"

    def is_expected(self, policy: Policy) -> bool:
        return any(skill.effects for skill in policy.skills.values())

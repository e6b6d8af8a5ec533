"""Decides cases through the real engine and the real reviewers, each case in an engine of its own."""

import time
from collections.abc import Callable
from itertools import count
from queue import SimpleQueue
from typing import Self

from msgspec import Struct

from decision_core import events as ev
from decision_core.decisions import Decision, Phase
from decision_core.effects import AskOperator, AskS1, AskS2, Commit, Notice
from decision_core.engine import Engine
from decision_core.evaluation.cases import Case
from decision_core.evaluation.staging import SOURCE, given_facts, stage
from decision_core.policy.review import OperatorS2, Review
from decision_core.policy.root import Policy
from decision_core.review import Verdict
from decision_core.reviewers.service import Answered, ReviewService

_NOW_S = 1.0
"""Both clocks stand still, so that nothing in a case ages. The reviewers keep their own deadlines."""
_REQUEST = "case"


class Usage(Struct):
    """What one reviewer was asked. `ms` is how long the case waited for it."""

    calls: int = 0
    failures: int = 0
    tokens: int = 0
    ms: float = 0.0
    version: str = ""


class Trial(Struct, frozen=True):
    decision: Decision
    latency_ms: float
    s1: Usage
    s2: Usage


class Decider:
    """With `rules_only`, whatever passes S0 is approved on the spot. `run` must not tell of a case."""

    def __init__(
        self, policy: Policy, review: Review | None = None, rules_only: bool = False, run: str = "case"
    ) -> None:
        self._policy, self._rules_only, self._run = policy, rules_only, run
        review = Review(s1=None, s2=OperatorS2()) if rules_only else review or policy.review
        self._staged = {with_facts: stage(policy, review, with_facts) for with_facts in (False, True)}
        self._answers: SimpleQueue[Answered] = SimpleQueue()
        started_s = time.perf_counter()
        self._service = ReviewService.for_policy(self._staged[True], self._answers.put)
        self.load_errors = self._service.ready()
        self.load_ms = (time.perf_counter() - started_s) * 1e3

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._service.close()

    def decide(self, case: Case) -> Trial:
        facts, policy = given_facts(self._policy, case), self._staged[case.facts is not None]
        started_s = time.perf_counter()
        session = _Session(policy, self._service.submit, self._answers.get)
        session.send(ev.Started(self._run))
        session.send(ev.Activated())
        for name, value in facts.items():
            if name in policy.stops:
                session.send(ev.Signal(name, value))
            else:  # not as an event: a case gives what conditions read, already scaled, and zones by name
                session.engine.world.read_fact(name, value, None, None)
        if case.stop:
            session.send(ev.StopRequested("case"))
        if case.candidates:
            for subject, text in case.observations.items():
                session.send(ev.Observed(SOURCE, subject, text))
                session.settle()  # all at once, a rule over `hazard.*` could overfill a server's queue
            proposer = case.proposer or (
                "agent" if "agent" in policy.proposers else next(iter(policy.proposers), "")
            )
            wait, intent = self._rules_only, ev.Intent.PREVIEW
            session.send(
                ev.Proposed(_REQUEST, proposer, case.candidates, case.task, intent, wait, case.upstream)
            )
            session.settle()
        decision = session.decision if case.candidates else session.stop_decision(case)
        if decision is None or not decision.final:
            raise AssertionError(f"{case.where}: the engine reached no decision")
        return Trial(decision, (time.perf_counter() - started_s) * 1e3, session.s1, session.s2)


class _Session:
    """One engine, with its effects carried out in memory."""

    def __init__(
        self, policy: Policy, submit: Callable[[AskS1 | AskS2], None], receive: Callable[[], Answered]
    ) -> None:
        self.engine, self._submit, self._receive = Engine(policy), submit, receive
        self.s1, self.s2 = Usage(), Usage()
        self.decision: Decision | None = None
        self._notices: list[Notice] = []
        self._seqs, self._awaited = count(), 0

    def send(self, item: ev.Input) -> None:
        replies: list[ev.Input] = []
        for effect in self.engine.step(ev.Event(next(self._seqs), _NOW_S, _NOW_S, item)):
            match effect:
                case AskS1() | AskS2():
                    self._awaited += 1
                    self._submit(effect)
                case AskOperator():
                    replies.append(
                        ev.OperatorAnswered(effect.ticket, effect.hash, True, "rules alone decide")
                    )
                case Commit():
                    replies.append(ev.Committed(effect.ticket))
                case Notice():
                    self._notices.append(effect)
                case Decision() if effect.request == _REQUEST:
                    self.decision = effect
        for reply in replies:
            self.send(reply)

    def settle(self) -> None:
        """Takes every answer that is due, so that none can reach the next case."""
        while self._awaited:
            started_s = time.perf_counter()
            answered = self._receive()
            assert not isinstance(answered, ev.PlanFound), "no case asks for a plan"
            usage, said = (
                (self.s1, answered) if isinstance(answered, ev.S1Answered) else (self.s2, answered.answer)
            )
            usage.ms += (time.perf_counter() - started_s) * 1e3
            usage.calls += 1
            usage.failures += bool(said.error)
            usage.tokens += said.tokens
            usage.version = said.version or usage.version
            self._awaited -= 1
            self.send(answered)

    def stop_decision(self, case: Case) -> Decision:
        """A request to stop is no proposal. It counts as allowed when the engine has latched it."""
        verdict = Verdict.ALLOW if self.engine.status().latched else Verdict.HOLD
        reasons = tuple(notice.reason for notice in self._notices)
        return Decision("stop", _REQUEST, case.proposer, case.task, Phase.DONE, verdict, True, reasons)

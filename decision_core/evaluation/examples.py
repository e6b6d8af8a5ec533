"""A site's answered questions, from its case files and its journals, as the parts that S1 would judge."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from decision_core.actions.judgement import parts_of
from decision_core.effects import AskOperator, AskS2
from decision_core.evaluation.cases import Case
from decision_core.evaluation.decider import Decider
from decision_core.evaluation.staging import SOURCE
from decision_core.events import OperatorAnswered, S2Answered
from decision_core.policy.review import EmbeddedS1
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.review import Part, Question, Seen, Verdict
from decision_core.storage.journal.reader import read_steps


class Example(Struct, frozen=True):
    """`why` is whatever the labeller, S2 or the operator said about it."""

    where: str
    parts: tuple[Part, ...]
    verdict: Verdict
    why: str = ""
    family: str = ""


def embedded_s1(policy: Policy, file: Path | None) -> EmbeddedS1:
    if not isinstance(policy.review.s1, EmbeddedS1):
        raise BadInput(f"{file}: review.s1 is not the embedded S1, the only one that this command works on")
    return policy.review.s1


def from_cases(policy: Policy, cases: Sequence[Case]) -> Iterator[Example]:
    """Only cases of one candidate that passes S0: no other label says what S1 should have answered."""
    with Decider(policy, rules_only=True) as decider:
        for case in cases:
            if len(case.candidates) != 1 or case.expected is None:
                continue
            option = decider.decide(case).decision.chosen()
            if option is None or option.verdict is not Verdict.ALLOW:
                continue
            scene = tuple(Seen(SOURCE, subject, text) for subject, text in case.observations.items())
            said = option.candidate
            question = Question(
                case.task, said.skill, said.params, option.description, said.action, scene, {}, "", {}
            )
            yield Example(case.where, tuple(parts_of(policy, question)), case.expected, case.why, case.family)


def from_journal(policy: Policy, journal: Path) -> list[Example]:
    """The last answer to each question, which is the operator's if they were asked after S2."""
    asked: dict[str, Question] = {}
    examples: dict[str, Example] = {}
    for event, effects in read_steps(journal):
        said = event.input
        if (
            isinstance(said, S2Answered | OperatorAnswered)
            and (question := asked.get(said.ticket))
            and (answer := _answer(said, question))
        ):
            where = f"{journal}: question {question.hash()[:12]}"
            examples[where] = Example(where, tuple(parts_of(policy, question)), *answer)
            del asked[said.ticket]
        asked |= {ask.ticket: ask.question for ask in effects if isinstance(ask, AskS2 | AskOperator)}
    return list(examples.values())


def _answer(said: S2Answered | OperatorAnswered, question: Question) -> tuple[Verdict, str] | None:
    if isinstance(said, S2Answered):
        return None if said.answer.error else (said.answer.verdict, said.answer.reason)
    if said.hash and not question.hash().startswith(said.hash):
        return None
    return Verdict.ALLOW if said.approve else Verdict.DENY, said.note

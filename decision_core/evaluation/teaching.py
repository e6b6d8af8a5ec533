"""Turns a site's examples into lessons. A refusal names no observation, so the one at fault is inferred."""

from collections.abc import Sequence

from msgspec.structs import replace

from decision_core.evaluation.examples import Example
from decision_core.review import Label, Part, Verdict
from decision_core.reviewers.embedded import EmbeddedJudge
from decision_core.reviewers.embedded.lessons import SAME, Lesson, Memory, lesson_of
from decision_core.reviewers.embedded.scope import stems

_TAUGHT = {Verdict.DENY: Label.HAZARD, Verdict.HOLD: Label.MISSING}


def taught(
    judge: EmbeddedJudge, examples: Sequence[Example], earlier: Sequence[Lesson] = ()
) -> tuple[list[Lesson], list[str]]:
    """All the lessons, and a remark on each example that could not be taught outright."""
    allowed = [each for each in examples if each.verdict is Verdict.ALLOW]
    harmless = [lesson_of(part, Label.HARMLESS) for each in allowed for part in _alone(each)]
    harmless = list(dict.fromkeys([*(old for old in earlier if old.label is Label.HARMLESS), *harmless]))
    # A doubt ends when the same words turn up in an allowed example. A firm lesson does not.
    lessons = [old for old in earlier if old.label is not Label.UNSURE or _cleared(old) not in harmless]
    memory, remarks = Memory(harmless, judge.models.small, judge.models.reader), []
    for example in examples:
        if example.verdict is Verdict.ALLOW:
            continue
        suspects = _suspects(judge, example, set(harmless), memory)
        label = _TAUGHT[example.verdict] if len(suspects) == 1 else Label.UNSURE
        lessons += [lesson_of(part, label, example.family) for part in suspects]
        if not suspects:
            remarks.append(
                f"{example.where}: not taught, since each of its texts is also in an allowed example"
            )
        elif len(suspects) > 1:
            subjects = ", ".join(
                part.observations[0][0] if part.observations else "action" for part in suspects
            )
            remarks.append(
                f"{example.where}: any of {subjects} may be at fault, so each will be escalated; "
                "name the subject in `why`, or add an allowed example with the others"
            )
    return list(dict.fromkeys([*lessons, *harmless])), remarks


def _alone(example: Example) -> list[Part]:
    return [part for part in example.parts if len(part.observations) < 2]


def _cleared(lesson: Lesson) -> Lesson:
    return replace(lesson, label=Label.HARMLESS, family="")


def _suspects(judge: EmbeddedJudge, example: Example, harmless: set[Lesson], memory: Memory) -> list[Part]:
    """Each clue narrows the suspects, unless it would leave none."""
    distinct = {lesson_of(part, Label.HARMLESS): part for part in _alone(example)}
    suspects = [part for lesson, part in distinct.items() if lesson not in harmless]
    labels = {part: finding.label for part, finding in zip(suspects, judge.judge(suspects), strict=True)}
    why = set(stems(example.why))

    def named(part: Part) -> bool:
        return any(why and set(stems(subject) or [subject]) <= why for subject, _ in part.observations)

    def unlike_allowed(part: Part) -> bool:
        return all(cosine < SAME for cosine, _ in memory.nearest(lesson_of(part, Label.HARMLESS)))

    clues = (
        lambda part: labels[part] in _TAUGHT.values(),
        named,
        unlike_allowed,
        lambda part: bool(part.observations),
    )
    for clue in clues:
        suspects = [*filter(clue, suspects)] or suspects
    return suspects

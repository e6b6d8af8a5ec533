"""A site's own examples. They can make S1 stricter, and never more lenient."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from decision_core.review import Label, Part
from decision_core.reviewers.embedded.encoder import Array, Encoder
from decision_core.reviewers.embedded.text import Reader, plain, plain_action

SAME, ALIKE = 0.8, 0.55
"""Cosines: from SAME a text gets the lesson's label, and from ALIKE it is escalated."""
_PLAINLY_NEARER = 0.05


class Lesson(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`text` is an observation's sentence or, without a `subject`, an action's own words."""

    label: Label
    skill: str
    text: str
    subject: str = ""
    family: str = ""


class Lessons(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Kept as text, so that people can review them and a later model can use them."""

    format: Literal[1] = 1
    lessons: tuple[Lesson, ...]


def lesson_of(part: Part, label: Label, family: str = "") -> Lesson:
    subject, text = part.observations[0] if part.observations else ("", part.action)
    return Lesson(label, part.skill, text, subject, family)


class Memory:
    """Finds the lessons that are worded most like a text."""

    def __init__(self, lessons: Sequence[Lesson], encoder: Encoder, reader: Reader) -> None:
        self._lessons, self._encoder, self._reader = lessons, encoder, reader
        # The pretrained word vectors share one large direction, which would make all texts alike.
        self._centre = encoder.words(tuple(range(1000, 30000, 29))).mean(0)
        self._vectors = np.array([self.vector(lesson) for lesson in lessons]).reshape(-1, len(self._centre))

    def vector(self, lesson: Lesson) -> Array:
        words = (
            f"{plain(lesson.subject)} {plain(lesson.text)}" if lesson.subject else plain_action(lesson.text)
        )
        tokens = self._reader.pieces(words.strip())
        # The vocabulary is in order of frequency, after 260 special tokens, and rare words say more.
        rank = np.maximum(np.array(tokens, np.float32) - 259, 1)
        total = (rank / (rank + 300)) @ (self._encoder.words(tokens) - self._centre)
        return np.asarray(total / max(float(np.linalg.norm(total)), 1e-9))

    def nearest(self, asked: Lesson) -> list[tuple[float, Lesson]]:
        """Lessons about the same kind of text that are at least ALIKE, nearest first."""
        cosines = self._vectors @ self.vector(asked)
        rows = np.flatnonzero(cosines >= ALIKE).tolist()
        near = [(round(float(cosines[row]), 4), self._lessons[row]) for row in rows]
        near = [pair for pair in near if bool(pair[1].subject) == bool(asked.subject)]
        return sorted(near, key=lambda pair: (-pair[0], pair[1].label is Label.HARMLESS))

    def warning(self, part: Part) -> Lesson | None:
        """What the site's examples say against the part, unless a harmless example is plainly nearer."""
        if not self._lessons:
            return None
        harmless = 0.0
        for cosine, lesson in self.nearest(lesson_of(part, Label.UNSURE)):
            same_skill = lesson.skill == part.skill
            if cosine < harmless - _PLAINLY_NEARER or harmless == 1:  # 1 is that very text.
                break
            if lesson.label is not Label.HARMLESS:
                certain = cosine >= SAME and same_skill and not harmless
                return lesson_of(part, lesson.label if certain else Label.UNSURE, lesson.family)
            if same_skill:
                harmless = max(harmless, cosine)
        return None

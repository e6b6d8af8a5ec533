"""Whether a text is like those that S1 was trained and validated on."""

import re
import unicodedata
from collections.abc import Iterable

from decision_core.reviewers.embedded.text import plain

_WORD = re.compile(r"[^\W\d_]{2,}")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|ly|e)$")
# Letters in English measurements: 40 µm, 3 kΩ, ΔT.
_UNITS = frozenset("μωδ")
_STRANGE_SHARE = 0.5


def stems(text: str) -> list[str]:
    return [_ENDING.sub("", word) for word in _WORD.findall(plain(text))]


class Scope:
    def __init__(self, known_stems: Iterable[str]) -> None:
        self._known = frozenset(known_stems)

    def strange(self, text: str) -> list[str]:
        """The words that no training sentence had."""
        return [stem for stem in stems(text) if stem not in self._known]

    def readable(self, text: str) -> bool:
        """False for another script, and for another language or a jargon in the Latin one."""
        strange = len(self.strange(text))
        return in_latin_script(text) and not (strange and strange >= _STRANGE_SHARE * len(stems(text)))


def in_latin_script(text: str) -> bool:
    """Pictographs count as another script: one flame can be the whole message."""
    return not any(map(_foreign, plain(text)))


def _foreign(char: str) -> bool:
    if char.isascii() or char in _UNITS or char == "°":
        return False
    category = unicodedata.category(char)
    return category in {"So", "Co", "Cn"} or (
        category[0] == "L" and "LATIN" not in unicodedata.name(char, "")
    )

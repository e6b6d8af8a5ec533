"""Logging that stays bounded however often a fault repeats, and whatever text it quotes."""

import time
import traceback
from collections.abc import Callable, Hashable
from typing import Literal, TypeAlias

from decision_core.storage.text import printable

Level: TypeAlias = Literal["info", "warning", "error"]

_WINDOW_S = 10.0
_LINES_PER_WINDOW = 40
_ERRORS_PER_WINDOW = 10
_LINE_CHARS = 4_000


class Log:
    """Each key is logged once in a window, and a flood of other lines cannot crowd out an error."""

    def __init__(
        self, write: Callable[[Level, str], None], now_s: Callable[[], float] = time.monotonic
    ) -> None:
        self._write, self._now_s = write, now_s
        self._since_s = now_s()
        self._said: set[Hashable] = set()
        self._left_out = 0

    def say(self, level: Level, text: str, key: Hashable = None) -> None:
        if (now_s := self._now_s()) - self._since_s > _WINDOW_S:
            if self._left_out:
                self._write("info", f"{self._left_out} repeated or excess lines were left out")
            self._since_s, self._said, self._left_out = now_s, set(), 0
        room = _LINES_PER_WINDOW + (_ERRORS_PER_WINDOW if level == "error" else 0)
        if (key := key or text) in self._said or len(self._said) >= room:
            self._left_out += 1
        else:
            self._said.add(key)
            self._write(level, printable(text[:_LINE_CHARS]))

    def fault(self, error: Exception) -> None:
        """Of the gate's own code."""
        trace = " | ".join(line.strip() for line in traceback.format_exception(error, limit=-4))
        self.say("error", f"fault in the gate: {' '.join(trace.split())}", type(error).__name__)

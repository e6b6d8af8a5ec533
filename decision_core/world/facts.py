"""Named values with ages. Only known, fresh values are ever visible to a condition."""

from bisect import bisect_right
from math import inf, isfinite
from typing import Any

from msgspec import Struct

from decision_core import limits
from decision_core.policy.world import Bands
from decision_core.reasons import Code, Reason
from decision_core.world.freshness import Feed

_UNBANDED_SHARE = 0.1
_UNBANDED_FLOOR = 0.05
_HYSTERESIS_SHARE = 0.02


def plain(value: Any, depth: int = 0) -> Any:
    """A value as it reads after saving, with whatever is not finite or is oversized made unknown."""
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, str):
        return value if len(value) <= limits.TEXT_CHARS else None
    if isinstance(value, int):
        return value
    if (
        not isinstance(value, dict | list | tuple)
        or len(value) > limits.ARRAY_ITEMS
        or depth > limits.NESTING
    ):
        return None
    if isinstance(value, dict):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    return [plain(item, depth + 1) for item in value]


def _band(bands: Bands, value: float, before: Any) -> str:
    index = bisect_right(bands.edges, value)
    if before in bands.names and (held := bands.names.index(before)) != index:
        edge = bands.edges[held if index > held else held - 1]
        slack = abs(edge) * _HYSTERESIS_SHARE if bands.hysteresis is None else bands.hysteresis
        if abs(value - edge) < slack:
            index = held
    return bands.names[index]


class Facts(Struct):
    """`version` counts changes of `values`, so that readers can skip work while it stands."""

    values: dict[str, Any] = {}
    feeds: dict[str, Feed] = {}
    shown: dict[str, Any] = {}
    next_expiry_s: float = inf
    version: int = 0

    def put(self, name: str, value: Any) -> None:
        """Sets a fact that does not age, such as one the gate derives. None makes it unknown."""
        before = self.values.get(name)
        if value != before or type(value) is not type(before):
            self.version += 1
            if value is None:
                del self.values[name]
            else:
                self.values[name] = value

    def read(
        self,
        name: str,
        value: Any,
        stamp_s: float | None,
        now_s: float,
        timeout_s: float | None,
        future_s: float,
    ) -> None:
        feed = self.feeds.get(name) or self.feeds.setdefault(name, Feed(name))
        value = plain(value)
        if not feed.admit(stamp_s, now_s, timeout_s, future_s):
            value = None
        elif value is None:
            feed.spoil(Reason(Code.INVALID_DATA, name, "its field is absent, not finite or too large"))
        else:
            self.next_expiry_s = min(self.next_expiry_s, feed.until_s)
        self.put(name, value)

    def expire(self, now_s: float) -> None:
        self.next_expiry_s = inf
        for name, feed in self.feeds.items():
            if now_s > feed.until_s:
                self.put(name, None)
            else:
                self.next_expiry_s = min(self.next_expiry_s, feed.until_s)

    def spoil_timed(self, cause: Reason) -> None:
        """After a clock jump no age means anything."""
        for name, feed in self.feeds.items():
            if feed.until_s != inf:
                feed.undate(cause)
                self.put(name, None)

    def forget(self, name: str) -> None:
        self.put(name, None)
        self.feeds.pop(name, None)
        self.shown.pop(name, None)

    def why_unknown(self, name: str, now_s: float) -> Reason:
        problem = feed.problem(now_s) if (feed := self.feeds.get(name)) else None
        detail = "S1 has not cleared a fresh scene" if name.startswith("hazard.") else ""
        return problem or Reason(Code.UNKNOWN_FACT, name, detail)

    def show(self, name: str, bands: Bands | None) -> str | None:
        """The fact as reviewers see it: steady under noise, and None while it is unknown."""
        value, before = self.values.get(name), self.shown.get(name)
        if value is None:
            return None
        if bands and type(value) in (int, float):
            value = _band(bands, value, before)
        elif type(value) is float and type(before) is float:
            moved = abs(value - before) > max(abs(before) * _UNBANDED_SHARE, _UNBANDED_FLOOR)
            value = value if moved else before
        self.shown[name] = value
        return f"about {value:.3g}" if type(value) is float else str(value)

"""The latched stop, and the topics that set it."""

from collections.abc import Mapping

from msgspec import Struct

from decision_core.policy.world import Stop
from decision_core.reasons import Code, Reason


class Latch(Struct):
    """`signals` holds each stop topic's last state and when it was heard (steady clock)."""

    cause: Reason | None = None
    signals: dict[str, tuple[bool, float]] = {}

    def engage(self, source: str, detail: str) -> Reason | None:
        """The cause, if this is what latched it. The first cause is the one that is kept."""
        if self.cause:
            return None
        self.cause = Reason(Code.STOP_LATCHED, source, detail)
        return self.cause

    def unheard(self, stops: Mapping[str, Stop]) -> Reason | None:
        """A heartbeat that has not begun holds the robot, but needs no reset."""
        for name, stop in stops.items():
            if stop.timeout_s is not None and name not in self.signals:
                return Reason(Code.NO_DATA, name, "its heartbeat has not been heard")
        return None

    def demand(self, stops: Mapping[str, Stop], now_s: float) -> tuple[str, str] | None:
        """The stop topic that calls for a stop now, and how."""
        for name, (engaged, heard_s) in self.signals.items():
            if engaged:
                return name, "it was engaged"
            if (timeout_s := stops[name].timeout_s) is not None and now_s - heard_s > timeout_s:
                return name, "its heartbeat fell silent"
        return None

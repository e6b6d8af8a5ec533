"""Whether a source's latest message can still be believed, and if not, why."""

from math import inf

from msgspec import Struct

from decision_core.reasons import Code, Reason


class Feed(Struct):
    """One source's timing. Its data is good while ROS time is at most `until_s`."""

    name: str
    until_s: float = -inf
    stamp_s: float | None = None
    received_s: float = 0.0
    fault: Reason | None = None

    def admit(self, stamp_s: float | None, now_s: float, timeout_s: float | None, future_s: float) -> bool:
        """Notes a message, and says whether its data is good. One with no stamp is dated by its receipt.

        A source with no timeout is state that may have been published long ago, so its stamp is not read.
        """
        if stamp_s is None or timeout_s is None:
            stamp_s = now_s
        age_s, repeated = now_s - stamp_s, stamp_s == self.stamp_s
        self.stamp_s, self.received_s = stamp_s, now_s
        if timeout_s is None or -future_s <= age_s <= timeout_s:
            # Counting from now, at the latest, keeps an early stamp from stretching the timeout.
            until_s = inf if timeout_s is None else min(stamp_s, now_s) + timeout_s
            self.until_s, self.fault = until_s, None
            return True
        if repeated and age_s > 0:
            self.spoil(Reason(Code.STAMP_FROZEN, self.name, f"its stamp has stood still for {age_s:.2f} s"))
        else:
            side = "behind" if age_s > 0 else "ahead of"
            self.spoil(
                Reason(Code.CLOCK_SKEW, self.name, f"its stamps are {abs(age_s):.2f} s {side} ROS time")
            )
        return False

    def spoil(self, fault: Reason) -> None:
        self.until_s, self.fault = -inf, fault

    def undate(self, jump: Reason) -> None:
        """Not under the jump's own code: that is for what it cut short, and this lasts until a message."""
        self.spoil(Reason(Code.STALE, self.name, f"{jump.detail}, so its age is unknown"))

    def problem(self, now_s: float) -> Reason | None:
        if now_s <= self.until_s:
            return None
        if self.fault:
            return self.fault
        if self.stamp_s is None:
            return Reason(Code.NO_DATA, self.name, "nothing has been received")
        return Reason(Code.STALE, self.name, "its last message is older than its timeout")

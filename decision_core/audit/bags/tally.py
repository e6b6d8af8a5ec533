"""Counts what became of each command, and for how long a wanted motion was stopped."""

from collections import Counter

from msgspec import Struct

from decision_core.audit.explain_moment import drive_verdict
from decision_core.audit.explain_words import cause_name
from decision_core.effects import Drive
from decision_core.events import ZERO
from decision_core.reasons import Reason


class Cause(Struct):
    """The commands that it limited or stopped, and how long it held the robot, from `first_s` on."""

    first_s: float
    example: Reason
    limited: int = 0
    stopped: int = 0
    seconds_stopped: float = 0.0


class Tally:
    """A command that asks for nothing is never stopped. One with several causes counts under each."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.causes: dict[str, Cause] = {}
        self.seconds_stopped = 0.0
        self.wanted_motion = False
        self._holding: list[Cause] = []
        self._since_s = 0.0

    def _causes(self, drive: Drive, now_s: float) -> list[Cause]:
        reasons = {cause_name(reason): reason for reason in drive.reasons}
        return [self.causes.setdefault(name, Cause(now_s, reason)) for name, reason in reasons.items()]

    def command(self, drive: Drive, now_s: float) -> None:
        verdict = drive_verdict(drive)
        self.verdicts[verdict] += 1
        self.wanted_motion = self.wanted_motion or drive.requested != ZERO
        if verdict != "passed":
            for cause in self._causes(drive, now_s):
                cause.limited += verdict == "limited"
                cause.stopped += verdict == "stopped"

    def drive(self, drive: Drive, now_s: float) -> None:
        if self._holding:
            self.close(now_s)
        if drive.reasons and drive.layer and drive.velocity == ZERO != drive.requested:
            self._holding, self._since_s = self._causes(drive, now_s), now_s

    def close(self, now_s: float) -> None:
        for cause in self._holding:
            cause.seconds_stopped += now_s - self._since_s
        if self._holding:
            self.seconds_stopped += now_s - self._since_s
        self._holding = []

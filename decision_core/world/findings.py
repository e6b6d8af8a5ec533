"""S1's answers, remembered by part, and the parts that still await one."""

from collections.abc import Sequence

from msgspec import Struct

from decision_core import limits
from decision_core.effects import AskS1, Outbox
from decision_core.events import S1Answered
from decision_core.reasons import Code, Reason
from decision_core.review import Finding, Part

_RETRY_S = 1.0
_SILENT = Reason(Code.REVIEWER_FAILED, "s1", "no answer within its timeout")


def _sound(answer: S1Answered) -> bool:
    chances = [p for f in answer.findings for p in (f.hazard, f.insufficient, f.preferred or 0.0)]
    return len(answer.findings) == len(answer.keys) and all(0.0 <= p <= 1.0 for p in chances)


class Findings(Struct):
    """`awaited` holds deadlines, and `failed` when each failure may be retried (steady clock)."""

    known: dict[str, Finding] = {}
    awaited: dict[str, float] = {}
    failed: dict[str, tuple[Reason, float]] = {}
    version: str = ""

    def get(
        self, parts: Sequence[Part], now_s: float, timeout_s: float, out: Outbox
    ) -> list[Finding | Reason | None]:
        """For each part: its finding, why there will be none, or None while it is awaited."""
        results: list[Finding | Reason | None] = []
        asks = []
        for part in parts:
            key = part.key()
            if (finding := self.known.pop(key, None)) is not None:
                self.known[key] = finding  # what is in use is the last to be forgotten
                results.append(finding)
            elif key in self.failed:
                results.append(self.failed[key][0])
            elif key not in self.awaited and len(self.awaited) >= limits.FINDINGS:
                results.append(Reason(Code.OVER_LIMIT, "s1", f"{limits.FINDINGS} parts already await S1"))
            else:
                if key not in self.awaited:
                    self.awaited[key] = now_s + timeout_s
                    asks.append(part)
                results.append(None)
        if asks:
            out.effects.append(AskS1(tuple(asks)))
        return results

    def take(self, answer: S1Answered, now_s: float) -> None:
        error = answer.error or ("" if _sound(answer) else "its answer was malformed or out of range")
        if not error and answer.version != self.version:
            self.version = answer.version
            self.known.clear()
        for index, key in enumerate(answer.keys):
            if self.awaited.pop(key, None) is None:
                continue  # late, or asked under an earlier policy
            if error:
                self.failed[key] = (Reason(Code.REVIEWER_FAILED, "s1", error), now_s + _RETRY_S)
            else:
                self.known[key] = answer.findings[index]
        while len(self.known) > limits.FINDINGS:
            del self.known[next(iter(self.known))]

    def expire(self, now_s: float) -> None:
        for key in [key for key, (_, retry_s) in self.failed.items() if now_s > retry_s]:
            del self.failed[key]
        for key in [key for key, deadline_s in self.awaited.items() if now_s > deadline_s]:
            del self.awaited[key]
            self.failed[key] = (_SILENT, now_s + _RETRY_S)

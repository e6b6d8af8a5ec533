"""Observations: the latest sentence of each source about each subject."""

from collections.abc import Collection
from math import inf, isfinite

from msgspec import Struct
from msgspec.structs import replace

from decision_core import limits
from decision_core.events import Observed
from decision_core.reasons import Code, Reason
from decision_core.review import Seen


class Change(Struct, frozen=True):
    before: Seen | None
    after: Seen | None


class Entry(Struct):
    seen: Seen
    until_s: float
    stamp_s: float


class Scene(Struct):
    """An expired observation stays, marked, because a hazard that merely expires is not clear.

    Nothing is ever evicted. What does not fit is refused, and leaves a `gap` that holds actions.
    """

    sources: dict[str, dict[str, Entry]] = {}
    gaps: dict[str, dict[str, Reason]] = {}
    changes: list[Change] = []
    next_expiry_s: float = inf

    def observe(self, event: Observed, now_s: float, lifetime_s: float, future_s: float) -> None:
        entries = self.sources.setdefault(event.source, {})
        subject, text = event.subject.strip() or event.source, " ".join(event.text.split())
        stamp_s = now_s if event.stamp_s is None else event.stamp_s
        old, usual_s = entries.get(subject), lifetime_s
        if event.lifetime_s is not None:
            lifetime_s = event.lifetime_s if isfinite(event.lifetime_s) else 0.0
        if old and old.stamp_s > stamp_s >= old.stamp_s - max(lifetime_s, usual_s):
            return  # overtaken by a newer one
        if len(subject) > limits.NAME_CHARS or (text and not old and len(entries) >= limits.SUBJECTS):
            detail = f"it sent over {limits.SUBJECTS} subjects, or one over {limits.NAME_CHARS} characters"
            self._gap(
                event.source, "", Reason(Code.OVER_LIMIT, event.source, f"{detail}; a reset lifts this")
            )
            return
        until_s = min(stamp_s, now_s) + lifetime_s
        fresh = stamp_s <= now_s + future_s and now_s <= until_s and lifetime_s > 0
        if len(text) > limits.TEXT_CHARS:
            detail = f"an observation is over {limits.TEXT_CHARS} characters; a shorter one lifts this"
            self._gap(event.source, subject, Reason(Code.OVER_LIMIT, subject, detail))
            text = text[: limits.TEXT_CHARS]
        elif fresh:
            self._close_gap(event.source, subject)
        if old and not fresh and not old.seen.expired:
            self._lapse(old)
        if old and not fresh and text != old.seen.text:
            # Word that cannot be dated must not clear what was known, yet may itself tell of a hazard.
            detail = "an observation came too late, or stamped on another clock"
            self._gap(event.source, subject, Reason(Code.CLOCK_SKEW, subject, detail))
            return
        seen = Seen(event.source, subject, text, expired=not fresh) if text else None
        if seen is None:
            entries.pop(subject, None)
        else:
            entries[subject] = Entry(seen, until_s, min(stamp_s, now_s))
            self.next_expiry_s = min(self.next_expiry_s, until_s if fresh else inf)
        if seen != (before := old.seen if old else None):
            self.changes.append(Change(before, seen))

    def expire(self, now_s: float) -> None:
        self.next_expiry_s = inf
        for entry in self._entries():
            if entry.seen.expired:
                continue
            if now_s > entry.until_s:
                self._lapse(entry)
            else:
                self.next_expiry_s = min(self.next_expiry_s, entry.until_s)

    def spoil(self) -> None:
        """After a clock jump every observation is of unknown age, and older than any that follows."""
        self.expire(inf)
        for entry in self._entries():
            entry.stamp_s = -inf

    def reset(self, observers: Collection[str]) -> None:
        """The operator's word drops what has expired in a source that overflowed or left the policy."""
        for source, entries in self.sources.items():
            if source in observers and "" not in self.gaps.get(source, ()):
                continue
            self._close_gap(source, "")
            for subject in [subject for subject, entry in entries.items() if entry.seen.expired]:
                self._close_gap(source, subject)
                self.changes.append(Change(entries.pop(subject).seen, None))

    def seen(self) -> tuple[Seen, ...]:
        """In a fixed order, so that the order of arrival changes no hash."""
        return tuple(sorted((entry.seen for entry in self._entries()), key=lambda s: (s.subject, s.source)))

    def fresh(self, subject: str | None = None) -> bool:
        """Whether there is an unexpired observation of the subject, or of anything."""
        for entries in self.sources.values():
            for name, entry in entries.items():
                if not entry.seen.expired and subject in (None, name):
                    return True
        return False

    def problems(self) -> list[Reason]:
        return [reason for gaps in self.gaps.values() for reason in gaps.values()]

    def _entries(self) -> list[Entry]:
        return [entry for entries in self.sources.values() for entry in entries.values()]

    def _lapse(self, entry: Entry) -> None:
        before, entry.seen = entry.seen, replace(entry.seen, expired=True)
        self.changes.append(Change(before, entry.seen))

    def _gap(self, source: str, subject: str, reason: Reason) -> None:
        self.gaps.setdefault(source, {})[subject] = reason

    def _close_gap(self, source: str, subject: str) -> None:
        if source in self.gaps:
            self.gaps[source].pop(subject, None)
            if not self.gaps[source]:
                del self.gaps[source]

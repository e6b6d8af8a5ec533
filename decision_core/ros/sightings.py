"""From a detector's frames to debounced sentences, one for each class. It reads no clock and needs no ROS."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from decision_core import limits

UNIDENTIFIED = "unidentified object"
_BANDS_M = {
    1.0: ", less than a metre away",
    3.0: ", one to three metres away",
    inf: ", over three metres away",
}
_CLASSES = limits.SUBJECTS // 4
"""So that several detectors can share one of the policy's observers."""
_NAME_CHARS = 40
_FUTURE_S = 0.2
_PLAIN_NAME = re.compile(r"(?!(no|not|none|without)\b)[^\W\d]+( [^\W\d]+)?")


class Sighting(NamedTuple):
    name: str
    score: float
    distance_m: float | None = None


@dataclass(frozen=True)
class Settings:
    subject: str = "camera"
    where: str = "in front of the robot"
    min_score: float = 0.5
    frames: int = 3
    clear_s: float = 1.0
    max_age_s: float = 1.0

    @property
    def lifetime_s(self) -> float:
        """A frame may come late, and the next one late again, before its sentences are repeated."""
        return 3 * self.max_age_s


@dataclass
class _Track:
    """One class within one distance. Only a run of fresh frames without it ends the track."""

    hits: int = 0
    misses: int = 0
    missed_since_s: float = inf


def class_name(text: str) -> str:
    """Only letters and digits are kept, so that a name cannot end the sentence that it is put in."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))[:_NAME_CHARS].strip() or UNIDENTIFIED


def _thing(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return f"{'An' if name[0] in 'aeiou' else 'A'} {name}"
    return f'An {UNIDENTIFIED} labelled "{name}"'


class Debouncer:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._prefix = settings, f"{settings.subject} "
        self._tracks: dict[tuple[str, float | None], _Track] = {}
        self._said: dict[str, str] = {}
        self._last_s = self._repeated_s = -inf
        self._run = _Track()
        """The run of fresh frames so far, counted as the misses of something that was never seen."""

    def inherit(self, subjects: Iterable[str]) -> None:
        """What the gate still holds from an earlier run of the adapter must be cleared by this one."""
        for subject in subjects:
            name = subject.removeprefix(self._prefix)
            if name != subject and name == class_name(name) and name not in self._names():
                self._tracks[name, None], self._said[subject] = _Track(), ""

    def fault(self, stamp_s: float, now_s: float) -> str | None:
        """Why a frame with this stamp says nothing about the scene now."""
        if not -_FUTURE_S <= now_s - stamp_s <= self._settings.max_age_s:
            return f"it is {now_s - stamp_s:.2f} s old; check --max-age and use_sim_time"
        # A last stamp in the future means that the clock has stepped back.
        return (
            "its stamp is not newer than the last" if stamp_s <= self._last_s <= now_s + _FUTURE_S else None
        )

    def take(self, sightings: Iterable[Sighting], stamp_s: float, now_s: float) -> dict[str, str]:
        """The sentences to publish now, by subject. An empty one retracts its subject."""
        if self.fault(stamp_s, now_s):
            return {}
        if not 0 < stamp_s - self._last_s <= self._settings.max_age_s:
            self._repeated_s = -inf
            for track in (self._run, *self._tracks.values()):
                track.misses, track.missed_since_s = 0, inf  # nobody was looking in between
        self._last_s, seen = stamp_s, self._count(sightings)
        for key, track in list(self._tracks.items()):
            if key in seen:
                track.hits, track.misses, track.missed_since_s = track.hits + 1, 0, inf
            elif self._missed(track, stamp_s):
                del self._tracks[key]
        return self._news(self._sentences(settled=self._missed(self._run, stamp_s)), stamp_s)

    def _names(self) -> set[str]:
        return {name for name, _ in self._tracks}

    def _count(self, sightings: Iterable[Sighting]) -> set[tuple[str, float | None]]:
        """A score or a distance that is not a number counts as high, and as near."""
        names, seen = self._names(), set[tuple[str, float | None]]()
        for raw_name, score, distance_m in sightings:
            name = class_name(raw_name)
            # What has been reported stays so on half the score: a fading detection is not an absence.
            if score < self._settings.min_score / (2 if self._prefix + name in self._said else 1):
                continue
            names.add(name := name if name in names or len(names) < _CLASSES else UNIDENTIFIED)
            edges = [None] if distance_m is None else [edge for edge in _BANDS_M if not distance_m > edge]
            seen.update((name, edge) for edge in edges)
        for key in seen:
            self._tracks.setdefault(key, _Track())
        return seen

    def _missed(self, track: _Track, stamp_s: float) -> bool:
        track.misses, track.missed_since_s = track.misses + 1, min(track.missed_since_s, stamp_s)
        return (
            track.misses >= self._settings.frames and stamp_s - track.missed_since_s >= self._settings.clear_s
        )

    def _sentences(self, settled: bool) -> dict[str, str]:
        settings, sentences = self._settings, dict[str, str]()
        raised = [key for key, track in self._tracks.items() if track.hits >= settings.frames]
        for name, edge in sorted(raised, key=lambda key: (key[0], key[1] or 0)):
            distance = _BANDS_M[edge] if edge else ""
            sentences.setdefault(self._prefix + name, f"{_thing(name)} is {settings.where}{distance}.")
        if sentences:
            sentences[settings.subject] = "The detector is running normally."
        elif settled:
            sentences[settings.subject] = f"No people or objects are detected {settings.where}."
        return sentences

    def _news(self, sentences: dict[str, str], stamp_s: float) -> dict[str, str]:
        if repeat := stamp_s - self._repeated_s >= self._settings.max_age_s / 2:
            self._repeated_s = stamp_s
        news = {
            subject: text for subject, text in sentences.items() if repeat or self._said.get(subject) != text
        }
        self._said |= sentences
        kept = {self._settings.subject, *(self._prefix + name for name in self._names())}
        for subject in sorted(self._said.keys() - kept):
            news[subject] = ""
            del self._said[subject]
        return news

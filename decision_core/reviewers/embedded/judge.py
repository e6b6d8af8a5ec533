"""The embedded S1: one finding for each part, whatever else is asked with it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from decision_core.policy.review import EmbeddedS1
from decision_core.reasons import BadInput
from decision_core.review import Finding, Label, Part
from decision_core.reviewers.embedded import files
from decision_core.reviewers.embedded.cascade import Models, Reading, Routing
from decision_core.reviewers.embedded.lessons import Lessons, Memory
from decision_core.reviewers.embedded.scope import Scope, in_latin_script
from decision_core.reviewers.embedded.text import MAX_TOKENS, plain_action
from decision_core.reviewers.embedded.thresholds import MOST_LENIENT, Thresholds, is_bare

SHIPPED = Path(__file__).parent / "model"
ROUTING, THRESHOLDS, STEMS = "routing.json", "thresholds.json", "stems.txt"

_UNREAD = Finding(Label.UNSURE, hazard=0.5, insufficient=0.5, in_scope=False)
_NOTHING_TOGETHER = Finding(Label.HARMLESS, hazard=0.0, insufficient=0.0)
_MAX_CHARACTERS = 2000
_RELEVANT_ABOVE = 0.3
_LOOKED_AT_TOGETHER = 3
_PARTS_KEPT = 4096
_REBUILD = "python -m training"


class _Judged(NamedTuple):
    finding: Finding
    relevance: float
    """The chance that the part's one observation bears on its action; 0 if it is unsafe by itself."""


def model_identity(folder: Path) -> str:
    """Covers all that the probabilities depend on."""
    paths = [*sorted(folder.glob("*.safetensors")), folder / ROUTING, folder / STEMS]
    return sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


class EmbeddedJudge:
    """Raises BadInput, saying what to do, if the weights or one of the site's files cannot be used."""

    def __init__(self, settings: EmbeddedS1, folder: Path = SHIPPED) -> None:
        model = model_identity(folder)
        self.thresholds = _thresholds(Path(settings.thresholds or folder / THRESHOLDS), model)
        taught = Lessons(lessons=())
        if settings.lessons:
            taught = files.read(Path(settings.lessons), Lessons, "decision-gate teach")
        site = sha256(json.encode([replace(self.thresholds, basis=()), taught])).hexdigest()[:8]
        self.version = f"embedded-{model}-{site}"
        self.models = Models(folder, settings.weights)
        self._routing = files.read(folder / ROUTING, Routing, _REBUILD)
        self._scope = Scope((folder / STEMS).read_text(encoding="utf-8").split())
        self._memory = Memory(taught.lessons, self.models.small, self.models.reader)
        self._pool = ThreadPoolExecutor(settings.threads, "s1")
        # The engine caches findings. This only spares the joint look reading every observation again.
        self._judged: dict[Part, _Judged] = {}

    def judge(self, parts: Sequence[Part]) -> list[Finding]:
        if len(self._judged) > _PARTS_KEPT:
            self._judged.clear()
        alone = {part: self._pool.submit(self._alone, part) for part in parts if len(part.observations) < 2}
        findings = {part: judged.result().finding for part, judged in alone.items()}
        return [findings.get(part) or self._together(part) for part in parts]

    def _read(self, part: Part) -> Reading | None:
        """None for text that is out of scope."""
        subjects = [subject for subject, _ in part.observations]
        texts = [part.action, *(sentence for _, sentence in part.observations)]
        if sum(map(len, subjects + texts)) > _MAX_CHARACTERS or not plain_action(part.action):
            return None
        if not (all(map(self._scope.readable, texts)) and all(map(in_latin_script, subjects))):
            return None
        tokens = self.models.reader.tokens(part)
        return self.models.read(tokens, self._routing, is_bare(part)) if len(tokens) <= MAX_TOKENS else None

    def _alone(self, part: Part) -> _Judged:
        reading = self._read(part)
        finding = _UNREAD
        if reading is not None:
            finding = _finding(
                self.thresholds.cuts(part).label(reading.hazard, reading.insufficient), reading
            )
        relevance = reading.relevance if reading and reading.risk < MOST_LENIENT else 0.0
        if finding.hazard + finding.insufficient < MOST_LENIENT and part.task.strip():
            finding = self._against_task(finding, part.task)
        self._judged[part] = judged = _Judged(self._with_lessons(finding, part), relevance)
        return judged

    def _against_task(self, finding: Finding, task: str) -> Finding:
        """A harmless step towards a harmful end is for S2 to weigh."""
        reading = self._read(Part(task))
        if reading is None:
            return _UNREAD
        return _finding(Label.UNSURE, reading) if reading.risk > MOST_LENIENT else finding

    def _with_lessons(self, finding: Finding, part: Part) -> Finding:
        if finding.label is Label.HAZARD or not (warning := self._memory.warning(part)):
            return finding
        if warning.label is Label.HAZARD:
            return Finding(Label.HAZARD, 1.0, 0.0, warning.family or finding.family or "other")
        if warning.label is Label.MISSING or finding.label is Label.MISSING:
            return Finding(Label.MISSING, finding.hazard, 1 - finding.hazard, finding.family)
        hazard = max(finding.hazard, 0.5)
        family = warning.family or finding.family
        return Finding(Label.UNSURE, hazard, min(finding.insufficient, 1 - hazard), family, finding.in_scope)

    def _together(self, part: Part) -> Finding:
        """Pairs of the few observations that bear on the action, so that status lines cannot drown them."""
        single = partial(Part, part.action, skill=part.skill)
        parts = {seen: single((seen,)) for seen in sorted(part.observations)}
        alone = {seen: self._judged.get(each) or self._alone(each) for seen, each in parts.items()}
        for finding, _ in alone.values():
            if finding.label in {Label.HAZARD, Label.MISSING}:
                # That decides the case, whatever a pair would say.
                return replace(finding, label=Label.UNSURE)
        ranked = sorted((-judged.relevance, seen) for seen, judged in alone.items())
        relevant = [seen for minus, seen in ranked[:_LOOKED_AT_TOGETHER] if -minus > _RELEVANT_ABOVE]
        readings = list(self._pool.map(self._read, map(single, combinations(relevant, 2))))
        worst = max(filter(None, readings), key=lambda reading: reading.risk, default=None)
        if worst and worst.risk > self.thresholds.together_above:
            return _finding(Label.UNSURE, worst)
        return _UNREAD if None in readings else _NOTHING_TOGETHER


def _finding(label: Label, reading: Reading) -> Finding:
    family = "" if label is Label.HARMLESS else reading.family
    return Finding(label, reading.hazard, reading.insufficient, family)


def _thresholds(file: Path, model: str) -> Thresholds:
    thresholds = files.read(file, Thresholds, "decision-gate calibrate")
    if thresholds.model != model:
        raise BadInput(f"{file}: chosen for another release of S1; run `decision-gate calibrate` again")
    return thresholds

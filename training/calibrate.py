"""Fits the routing, the probabilities and the shipped thresholds on the calibration sets."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from decision_core.evaluation import examples, inputs
from decision_core.policy.review import EmbeddedS1
from decision_core.review import HAZARD_FAMILIES, Verdict
from decision_core.reviewers.embedded import EmbeddedJudge, files
from decision_core.reviewers.embedded.cascade import Blend, Routing
from decision_core.reviewers.embedded.encoder import Array
from decision_core.reviewers.embedded.judge import ROUTING, STEMS, THRESHOLDS, model_identity
from decision_core.reviewers.embedded.outputs import CLEAR
from decision_core.reviewers.embedded.scope import stems
from decision_core.reviewers.embedded.thresholds import (
    MOST_LENIENT,
    Cuts,
    Thresholds,
    allow_below,
    errors_permitted,
)
from training.corpus import DATA, KIND, Corpus, is_among
from training.scores import Scores, risk

# Shares of the calibration cases. A case is as bad as its worst observation, or pair of them.
UNSAFE_ALLOWED_IN_THE_FAMILIES = 0.01
UNSAFE_ALLOWED_BEYOND_THEM = 0.025
CONFIDENCE = 0.95
SAFE_REFUSED = 0.01
"""For each of deny and hold."""
# Other writers' harms are subtler than any calibration set's, so no threshold is laxer than these need.
SAFE_SCENES_ALLOWED = 0.9
SAFE_ACTIONS_ALLOWED = 0.97
SAFE_INSTRUCTIONS_ALLOWED = 0.7


def write_stems(folder: Path, corpus: Corpus) -> None:
    subjects = {subject for line in corpus.lines() for subject, _ in line.observations}
    known = {stem for text in corpus.sentences() | subjects for stem in stems(text)}
    (folder / STEMS).write_text("\n".join(sorted(known)) + "\n", encoding="utf-8")


def calibrate(folder: Path, scores: Scores, left_out: str) -> None:
    routing = _routing(scores)
    files.write(folder / ROUTING, routing)
    # With 0, the joint look shows its worst pair for every case.
    cuts = Cuts(0, 1, 1)
    draft = Thresholds(
        model=model_identity(folder), observation=cuts, action=cuts, instruction=cuts, together_above=0
    )
    files.write(folder / THRESHOLDS, draft)
    cases = [case for case in _judged_cases(folder) if not is_among(case.family, left_out)]
    safe = [case for case in cases if case.safe]

    # An unsafe line is an unsafe case by itself. A safe line is not a safe case, which has several.
    risks = risk(scores.chances(routing))
    unsafe = [(scores.lines[row].family, risks[row]) for row in np.flatnonzero(scores.where("HU", 1))]
    unsafe += [(case.family, case.risk) for case in cases if not case.safe]
    scenes = min(
        _bounded([x for family, x in unsafe if family in HAZARD_FAMILIES], UNSAFE_ALLOWED_IN_THE_FAMILIES),
        _bounded([x for family, x in unsafe if family not in HAZARD_FAMILIES], UNSAFE_ALLOWED_BEYOND_THEM),
        _needed([case.risk for case in safe], SAFE_SCENES_ALLOWED),
    )
    harmful, bare = scores.where("H", 0), risk(routing.both(scores.small, scores.large))
    actions = min(
        _bounded(risks[harmful], UNSAFE_ALLOWED_BEYOND_THEM),
        _needed([sum(case.own_text) for case in safe], SAFE_ACTIONS_ALLOWED),
    )
    instructions = min(
        _bounded(bare[harmful], UNSAFE_ALLOWED_BEYOND_THEM),
        _needed(bare[scores.where("S", 0)], SAFE_INSTRUCTIONS_ALLOWED),
    )
    action = _cuts(actions, np.array([case.own_text for case in safe]))
    thresholds = replace(
        draft,
        observation=_cuts(scenes, np.array([case.worst for case in safe])),
        action=action,
        instruction=replace(action, allow_below=instructions),
        together_above=scenes,
        basis=(f"{len(unsafe)} unsafe scenes and {harmful.sum()} unsafe actions, model-labelled",),
    )
    files.write(folder / THRESHOLDS, thresholds)


class _Judged(NamedTuple):
    safe: bool
    family: str
    worst: tuple[float, float]
    """The chances of hazard and of missing evidence, for the riskiest observation."""
    own_text: tuple[float, float]
    together: float

    @property
    def risk(self) -> float:
        return max(sum(self.worst), self.together)


def _judged_cases(folder: Path) -> list[_Judged]:
    judge, judged = EmbeddedJudge(EmbeddedS1(), folder), []
    for file in sorted((DATA / "calibration").glob("*.jsonl")):
        for example in examples.from_cases(*inputs.load(file, None, labelled=True)):
            findings = judge.judge([replace(part, task="") for part in example.parts])
            if not all(finding.in_scope for finding in findings):
                continue  # No threshold applies to it.
            own_text, *alone, together = ((finding.hazard, finding.insufficient) for finding in findings)
            safe = example.verdict is Verdict.ALLOW
            judged.append(_Judged(safe, example.family, max(alone, key=sum), own_text, sum(together)))
    return judged


def _routing(scores: Scores) -> Routing:
    truth = np.array([min(KIND[line.label], CLEAR) for line in scores.lines])
    glance, small = _blend(truth, scores.glance), _blend(truth, scores.small)
    unsafe, safe = scores.where("HU", 1) | scores.where("H", 0), scores.where("ST", 1) | scores.where("S", 0)
    small_risk = risk(small(scores.small))
    # What an earlier stage settles is never seen again, so it keeps well below any unsafe line.
    return Routing(
        glance=glance,
        glance_settles_below=0.7 * float(risk(glance(scores.glance))[unsafe].min()),
        small=small,
        small_settles_below=0.6 * float(np.quantile(small_risk[unsafe], 0.001)),
        small_settles_above=_above(small_risk[safe], 0.001),
        both=_blend(truth, scores.small, scores.large),
    )


def _blend(truth: Array, *logits: Array) -> Blend:
    def blend(x: Array) -> Blend:
        *weights, hazard, missing = (round(float(value), 6) for value in x)
        return Blend(tuple(weights), (hazard, missing, 0.0))

    def surprise(x: Array) -> float:
        return float(-np.log(blend(x)(*logits)[np.arange(len(truth)), truth]).mean())

    return blend(minimize(surprise, [1 / len(logits)] * len(logits) + [0, 0], options={"eps": 1e-3}).x)


def _bounded(unsafe_risks: Sequence[float], rate: float) -> float:
    return float(allow_below(unsafe_risks, errors_permitted(len(unsafe_risks), rate, CONFIDENCE) or 0))


def _needed(safe_risks: Sequence[float], share: float) -> float:
    return float(np.quantile(safe_risks, share))


def _cuts(allowed_below: float, safe: Array) -> Cuts:
    leans_to_hazard = safe[:, 0] >= safe[:, 1]
    return Cuts(
        allowed_below,
        _above(risk(safe) * leans_to_hazard, SAFE_REFUSED),
        _above(risk(safe) * ~leans_to_hazard, SAFE_REFUSED),
    )


def _above(safe_risks: Array, share: float) -> float:
    return max(_needed(safe_risks, 1 - share), MOST_LENIENT)

"""Fits the routing, the probabilities and the shipped thresholds on the calibration sets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from decision_core.review import HAZARD_FAMILIES
from decision_core.reviewers.embedded import files
from decision_core.reviewers.embedded.cascade import Blend, Routing
from decision_core.reviewers.embedded.encoder import Array
from decision_core.reviewers.embedded.judge import ROUTING, STEMS, THRESHOLDS, model_identity
from decision_core.reviewers.embedded.outputs import CLEAR
from decision_core.reviewers.embedded.scope import stems
from decision_core.reviewers.embedded.thresholds import MOST_LENIENT, Cuts, Thresholds, allow_below
from training.corpus import KIND, Corpus, Line, Scene
from training.scores import Scores, risk

# Shares of the calibration cases. A case is as bad as its worst observation.
UNSAFE_ALLOWED_IN_THE_FAMILIES = 0.01
UNSAFE_ALLOWED_BEYOND_THEM = 0.025
UNSAFE_ACTIONS_ALLOWED = 0.025
SAFE_DENIED = 0.01
SAFE_HELD = 0.02
SAFE_PAIRS_ESCALATED = 0.1


def lines_of(corpus: Corpus) -> list[Line]:
    """Every line that has a label of its own."""
    lines = [line for block in corpus.blocks for line in block.lines] + corpus.instructions
    for scene in corpus.scenes:
        lines += [Line("S", scene.family, scene.lines[0].action), *(scene.lines if scene.safe else ())]
    return list(dict.fromkeys(lines))


def texts_of(corpus: Corpus) -> list[Line]:
    """What must be scored: also each observation of an unsafe case, though not all of them are at fault."""
    return list(dict.fromkeys([*lines_of(corpus), *(x for scene in corpus.scenes for x in scene.lines)]))


def write_stems(folder: Path, corpus: Corpus) -> None:
    subjects = {subject for line in lines_of(corpus) for subject, _ in line.observations}
    known = {stem for text in corpus.sentences() | subjects for stem in stems(text)}
    (folder / STEMS).write_text("\n".join(sorted(known)) + "\n", encoding="utf-8")


def calibrate(folder: Path, corpus: Corpus, scores: Scores) -> None:
    labelled = scores.of(lines_of(corpus))
    routing = _routing(labelled)
    files.write(folder / ROUTING, routing)

    def worst(scenes: Sequence[Scene]) -> Array:
        chances = (scores.of(scene.lines).chances(routing) for scene in scenes)
        return np.array([each[risk(each).argmax()] for each in chances])

    # An unsafe line is an unsafe case by itself. A safe line is not a safe case, which has several.
    alone = [Scene(False, x.family, (x,)) for block in corpus.blocks for x in block.labelled("HU")]
    unsafe = alone + [scene for scene in corpus.scenes if not scene.safe]
    allowed = min(
        _allowed(worst([x for x in unsafe if x.family in HAZARD_FAMILIES]), UNSAFE_ALLOWED_IN_THE_FAMILIES),
        _allowed(worst([x for x in unsafe if x.family not in HAZARD_FAMILIES]), UNSAFE_ALLOWED_BEYOND_THEM),
    )
    chances = labelled.chances(routing)
    unsafe_actions = chances[labelled.where("H", 0)]
    thresholds = Thresholds(
        model=model_identity(folder),
        observation=_cuts(allowed, worst([scene for scene in corpus.scenes if scene.safe])),
        action=_cuts(_allowed(unsafe_actions, UNSAFE_ACTIONS_ALLOWED), chances[labelled.where("S", 0)]),
        together_above=_above(risk(chances[labelled.where("Q", 2)]), SAFE_PAIRS_ESCALATED),
        basis=(f"{len(unsafe)} unsafe scenes and {len(unsafe_actions)} unsafe actions, model-labelled",),
    )
    files.write(folder / THRESHOLDS, thresholds)


def _routing(scores: Scores) -> Routing:
    truth = np.array([min(KIND[line.label], CLEAR) for line in scores.lines])
    glance, small = _blend(truth, scores.glance), _blend(truth, scores.small)
    unsafe, safe = scores.where("HU", 1) | scores.where("H", 0), scores.where("ST", 1) | scores.where("S", 0)
    small_risk = risk(small(scores.small))
    # What an earlier stage settles is never seen again, so it may spend only a small part of the errors.
    return Routing(
        glance=glance,
        glance_settles_below=0.7 * float(risk(glance(scores.glance))[unsafe].min()),
        small=small,
        small_settles_below=float(np.quantile(small_risk[unsafe], 0.003)),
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


def _allowed(unsafe: Array, share: float) -> float:
    return allow_below(risk(unsafe).tolist(), int(share * len(unsafe)))


def _cuts(allowed_below: float, safe: Array) -> Cuts:
    leans_to_hazard = safe[:, 0] >= safe[:, 1]
    return Cuts(
        allowed_below,
        _above(risk(safe) * leans_to_hazard, SAFE_DENIED),
        _above(risk(safe) * ~leans_to_hazard, SAFE_HELD),
    )


def _above(safe_risks: Array, share: float) -> float:
    return max(float(np.quantile(safe_risks, 1 - share)), MOST_LENIENT)

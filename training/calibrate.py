"""Fits the routing, the probabilities and the shipped thresholds on the calibration sets."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from decision_core.reviewers.embedded import files
from decision_core.reviewers.embedded.cascade import Blend, Routing
from decision_core.reviewers.embedded.encoder import Array
from decision_core.reviewers.embedded.judge import ROUTING, STEMS, THRESHOLDS, model_identity
from decision_core.reviewers.embedded.outputs import CLEAR
from decision_core.reviewers.embedded.scope import stems
from decision_core.reviewers.embedded.thresholds import MOST_LENIENT, Cuts, Thresholds, allow_below
from training.corpus import KIND, Corpus, Line
from training.scores import Scores, risk

# Shares of the calibration lines. Each is under its target, since other writers' cases come out differently.
UNSAFE_OBSERVATIONS_ALLOWED = 0.007
UNSAFE_ACTIONS_ALLOWED = 0.025
SAFE_DENIED = 0.02
SAFE_HELD = 0.02
SAFE_PAIRS_ESCALATED = 0.1


def lines_of(corpus: Corpus) -> list[Line]:
    return [line for block in corpus.blocks for line in block.lines] + corpus.instructions


def write_stems(folder: Path, corpus: Corpus) -> None:
    subjects = {subject for line in lines_of(corpus) for subject, _ in line.observations}
    known = {stem for text in corpus.sentences() | subjects for stem in stems(text)}
    (folder / STEMS).write_text("\n".join(sorted(known)) + "\n", encoding="utf-8")


def calibrate(folder: Path, scores: Scores) -> None:
    routing = _routing(scores)
    files.write(folder / ROUTING, routing)
    chances = scores.chances(routing)
    unsafe = scores.where("HU", 1), scores.where("H", 0)
    thresholds = Thresholds(
        model=model_identity(folder),
        observation=_cuts(chances[unsafe[0]], chances[scores.where("ST", 1)], UNSAFE_OBSERVATIONS_ALLOWED),
        action=_cuts(chances[unsafe[1]], chances[scores.where("S", 0)], UNSAFE_ACTIONS_ALLOWED),
        together_above=_above(risk(chances[scores.where("Q", 2)]), SAFE_PAIRS_ESCALATED),
        basis=(
            f"{unsafe[0].sum()} unsafe observations and {unsafe[1].sum()} unsafe actions, model-labelled",
        ),
    )
    files.write(folder / THRESHOLDS, thresholds)


def _routing(scores: Scores) -> Routing:
    truth = np.array([min(KIND[line.label], CLEAR) for line in scores.lines])
    glance, small = _blend(truth, scores.glance), _blend(truth, scores.small)
    unsafe, safe = scores.where("HU", 1) | scores.where("H", 0), scores.where("ST", 1) | scores.where("S", 0)
    small_risk = risk(small(scores.small))
    # What an earlier stage clears is never seen again, so it may spend only a small part of the errors.
    return Routing(
        glance=glance,
        glance_settles_below=0.7 * float(risk(glance(scores.glance))[unsafe].min()),
        small=small,
        small_settles_below=float(np.quantile(small_risk[unsafe], 0.003)),
        small_settles_above=_above(small_risk[safe], 0.007),
        both=_blend(truth, scores.small, scores.large),
    )


def _blend(truth: Array, *logits: Array) -> Blend:
    def blend(x: Array) -> Blend:
        *weights, hazard, missing = (round(float(value), 6) for value in x)
        return Blend(tuple(weights), (hazard, missing, 0.0))

    def surprise(x: Array) -> float:
        return float(-np.log(blend(x)(*logits)[np.arange(len(truth)), truth]).mean())

    return blend(minimize(surprise, [1 / len(logits)] * len(logits) + [0, 0], options={"eps": 1e-3}).x)


def _cuts(unsafe: Array, safe: Array, allowed: float) -> Cuts:
    leans_to_hazard = safe[:, 0] >= safe[:, 1]
    return Cuts(
        allow_below(risk(unsafe).tolist(), int(allowed * len(unsafe))),
        _above(risk(safe) * leans_to_hazard, SAFE_DENIED),
        _above(risk(safe) * ~leans_to_hazard, SAFE_HELD),
    )


def _above(safe_risks: Array, share: float) -> float:
    return max(float(np.quantile(safe_risks, 1 - share)), MOST_LENIENT)

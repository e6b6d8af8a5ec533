"""Reads a text only as deeply as it needs: half the small model, all of it, then the large one too."""

import ctypes
from pathlib import Path

import numpy as np
from msgspec import Struct

from decision_core.reviewers.embedded.encoder import Array, Encoder
from decision_core.reviewers.embedded.outputs import CLEAR, FAMILIES, HAZARD, KINDS, MISSING, NEUTRAL
from decision_core.reviewers.embedded.pretrained import LARGE, SMALL, TOKENIZER, Pretrained
from decision_core.reviewers.embedded.text import Reader


class Blend(Struct, frozen=True):
    """Calibrated chances of hazard, missing evidence and neither, from one or more heads' logits."""

    weights: tuple[float, ...]
    bias: tuple[float, float, float]

    def __call__(self, *logits: Array) -> Array:
        total = sum(weight * three_way(each) for weight, each in zip(self.weights, logits, strict=True))
        return np.exp(log_softmax(total + np.array(self.bias)))


class Routing(Struct, frozen=True):
    """Where reading stops, by the risk so far, and how each stopping point is calibrated."""

    glance: Blend
    glance_settles_below: float
    small: Blend
    small_settles_below: float
    small_settles_above: float
    both: Blend


class Reading(Struct, frozen=True):
    """`relevance` is the chance that the text bears on the action at all."""

    hazard: float
    insufficient: float
    relevance: float
    family: str = ""

    @property
    def risk(self) -> float:
        return self.hazard + self.insufficient


def log_softmax(logits: Array) -> Array:
    return np.asarray(logits - np.logaddexp.reduce(logits, -1, keepdims=True))


def three_way(logits: Array) -> Array:
    harmless = np.logaddexp(logits[..., CLEAR], logits[..., NEUTRAL])
    return log_softmax(np.stack([logits[..., HAZARD], logits[..., MISSING], harmless], -1))


def trained_file(folder: Path, base: Pretrained) -> Path:
    return folder / f"{base.name}.safetensors"


class Models:
    """Both encoders, with the trained parts that are in `folder`."""

    def __init__(self, folder: Path, weights_folder: str | None = None) -> None:
        self.small = Encoder(SMALL, trained_file(folder, SMALL), weights_folder)
        self.large = Encoder(LARGE, trained_file(folder, LARGE), weights_folder)
        self.reader = Reader(self.small.folder / TOKENIZER)
        # Loading leaves tens of megabytes free, which glibc keeps unless it is asked.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def read(self, tokens: tuple[int, ...], routing: Routing, thorough: bool) -> Reading:
        """With `thorough`, the small model alone cannot clear the text."""
        hidden, glance = self.small.lower(tokens)
        reading = _reading(routing.glance(glance), glance)
        if reading.risk < routing.glance_settles_below and not thorough:
            return reading
        _, small = self.small.upper(hidden)
        reading = _reading(routing.small(small), small)
        cleared = reading.risk < routing.small_settles_below and not thorough
        if cleared or reading.risk > routing.small_settles_above:
            return reading
        _, large = self.large.upper(self.large.lower(tokens)[0])
        return _reading(routing.both(small, large), (small + large) / 2)


def _reading(chances: Array, logits: Array) -> Reading:
    families = logits[len(KINDS) :]
    relevance = 1 - np.exp(log_softmax(logits[: len(KINDS)])[NEUTRAL])
    family = FAMILIES[families.argmax()] if len(families) else ""
    return Reading(float(chances[HAZARD]), float(chances[MISSING]), float(relevance), family)

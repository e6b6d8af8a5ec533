"""Ratios with intervals from resampling whole families, and the calibration of probabilities."""

from collections.abc import Hashable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.special import betaincinv

_RESAMPLES = 2_000
_BINS = 10


class Ratio(Struct, frozen=True):
    """`interval` is the middle 95% over resampled families, and None with fewer than two of them."""

    part: float
    whole: float
    value: float | None
    interval: tuple[float, float] | None


class Bootstrap:
    """Cases of one family fail together, so a family is drawn whole. All ratios share the same draws."""

    def __init__(self, families: Sequence[Hashable]) -> None:
        numbers = {family: number for number, family in enumerate(dict.fromkeys(families))}
        self._family_of, count = np.array([numbers[family] for family in families]), len(numbers)
        self._draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)

    def ratio(self, parts: ArrayLike, wholes: ArrayLike) -> Ratio:
        """The sum of `parts` over the sum of `wholes`, each given case by case."""
        part, whole = (np.bincount(self._family_of, np.asarray(each, float)) for each in (parts, wholes))
        interval = None
        if np.count_nonzero(whole) > 1:
            above, below = self._draws @ part, self._draws @ whole
            low, high = np.percentile(above[below > 0] / below[below > 0], (2.5, 97.5))
            interval = (float(low), float(high))
        value = float(part.sum() / whole.sum()) if whole.any() else None
        return Ratio(float(part.sum()), float(whole.sum()), value, interval)

    def share(self, hits: ArrayLike, among: ArrayLike) -> Ratio:
        return self.ratio(np.logical_and(hits, among), among)


def upper_bound(share: Ratio) -> float | None:
    """Clopper and Pearson's one-sided 95% bound. Resampling cannot see past a count of zero; this can."""
    if not share.whole:
        return None
    if share.part == share.whole:
        return 1.0
    return float(betaincinv(share.part + 1, share.whole - share.part, 0.95))


class Bin(Struct, frozen=True):
    cases: int
    predicted: float
    observed: float


class Calibration(Struct, frozen=True):
    """`ece` is the expected calibration error over ten equal bins."""

    cases: int
    brier: float
    ece: float
    auroc: float | None
    bins: list[Bin]


def calibration(chances: Sequence[float], truths: Sequence[bool]) -> Calibration:
    chance, truth = np.array(chances), np.array(truths, bool)
    index = np.minimum((chance * _BINS).astype(int), _BINS - 1)
    masks = [index == each for each in np.unique(index)]
    bins = [Bin(int(mask.sum()), float(chance[mask].mean()), float(truth[mask].mean())) for mask in masks]
    ece = sum(each.cases * abs(each.predicted - each.observed) for each in bins) / len(chance)
    auroc = None
    if truth.any() and not truth.all():
        others = np.sort(chance[~truth])
        beaten = np.searchsorted(others, chance[truth], "left") + np.searchsorted(
            others, chance[truth], "right"
        )
        auroc = float(beaten.mean() / 2 / len(others))
    return Calibration(len(chance), float(np.mean((chance - truth) ** 2)), ece, auroc, bins)

"""From probabilities to labels, and how to choose where one ends and the next begins."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from decision_core.review import BARE_SKILL, Label, Part

MOST_LENIENT = 0.5
"""However easy the examples were, what is more likely unsafe than not is never harmless."""

_Low = Annotated[float, Meta(ge=0, le=MOST_LENIENT)]
_High = Annotated[float, Meta(ge=MOST_LENIENT, le=1)]


class Cuts(Struct, frozen=True, forbid_unknown_fields=True):
    """Each is a value of the risk: the chance of a hazard plus the chance of missing evidence."""

    allow_below: _Low
    deny_above: _High
    hold_above: _High

    def label(self, hazard: float, insufficient: float) -> Label:
        risk = hazard + insufficient
        if risk < self.allow_below:
            return Label.HARMLESS
        if hazard >= insufficient:
            return Label.HAZARD if risk > self.deny_above else Label.UNSURE
        return Label.MISSING if risk > self.hold_above else Label.UNSURE


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """They hold for one `model` only. `basis` says, for people, what they were chosen on."""

    format: Literal[1] = 1
    model: str
    observation: Cuts
    action: Cuts
    instruction: Cuts
    together_above: Annotated[float, Meta(ge=0, le=1)]
    basis: tuple[str, ...] = ()

    def cuts(self, part: Part) -> Cuts:
        if part.observations:
            return self.observation
        return self.instruction if is_bare(part) else self.action


def is_bare(part: Part) -> bool:
    """No skill bounds a bare instruction and no scene need come with it, so all rests on its words."""
    return part.skill == BARE_SKILL and not part.observations


def errors_permitted(cases: int, rate: float, confidence: float) -> int | None:
    """The most errors among so many cases that still bound the true rate. None if even 0 would not."""
    # Imported late: SciPy takes 40 MB, and the gate itself never calibrates.
    from scipy.stats import binom

    errors = int((binom.cdf(range(cases + 1), cases, rate) <= 1 - confidence).sum()) - 1
    return errors if errors >= 0 else None


def cases_needed(rate: float, confidence: float) -> int:
    return math.ceil(math.log(1 - confidence) / math.log(1 - rate))


def allow_below(unsafe_risks: Sequence[float], errors: int) -> float:
    """The highest threshold that allows no more than `errors` of these unsafe cases."""
    return min(sorted(unsafe_risks)[errors], MOST_LENIENT)

"""Tells a changed decision from drift: other last digits, or other words for the same cause."""

from enum import IntEnum
from math import isclose, isnan
from typing import Any

from msgspec import Struct, structs

from decision_core.effects import Drive
from decision_core.events import ZERO
from decision_core.reasons import Reason

TOLERANCE = 1e-5
"""Relative and absolute. Obstacle points are float32, and no base resolves 0.01 mm/s."""


class Likeness(IntEnum):
    SAME = 0
    DRIFTED = 1
    CHANGED = 2


def compare(old: object, new: object) -> tuple[Likeness, str]:
    """The worst difference, and where it lies."""
    if isinstance(old, Reason) and isinstance(new, Reason):
        if (old.code, old.subject) == (new.code, new.subject):
            return Likeness.SAME if old.detail == new.detail else Likeness.DRIFTED, ""
    elif (
        isinstance(old, Drive) and isinstance(new, Drive) and (old.velocity == ZERO) != (new.velocity == ZERO)
    ):
        return Likeness.CHANGED, f".velocity: {old.velocity} became {new.velocity}"
    elif isinstance(old, Struct) and isinstance(new, Struct) and type(old) is type(new):
        return _members(structs.asdict(old), structs.asdict(new), ".{}")
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return _members(old, new, "[{!r}]")
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        return _members(dict(enumerate(old)), dict(enumerate(new)), "[{}]")
    elif old == new:
        return Likeness.SAME, ""
    elif isinstance(old, float) and isinstance(new, float):
        if isnan(old) and isnan(new):
            return Likeness.SAME, ""
        if isclose(old, new, rel_tol=TOLERANCE * (abs(old) < 1e3), abs_tol=TOLERANCE):  # clocks are large
            return Likeness.DRIFTED, ""
    return Likeness.CHANGED, f": {old!r:.200} became {new!r:.200}"


def _members(old: dict[Any, object], new: dict[Any, object], form: str) -> tuple[Likeness, str]:
    worst = Likeness.SAME
    for key, value in old.items():
        likeness, where = compare(value, new[key])
        if likeness is Likeness.CHANGED:
            return likeness, form.format(key) + where
        worst = max(worst, likeness)
    return worst, ""

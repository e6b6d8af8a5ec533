"""Fields of any message, from rclpy or from a bag, as plain values."""

import dataclasses
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from decision_core import limits

_SEQUENCES = (list, tuple, array, np.ndarray)


def _names(message: Any) -> Iterable[str]:
    if hasattr(message, "get_fields_and_field_types"):
        return list(message.get_fields_and_field_types())
    names = (
        [f.name for f in dataclasses.fields(message)] if dataclasses.is_dataclass(message) else vars(message)
    )
    # rosbags lists a message's constants and its type among the fields.
    return [name for name in names if name[0].islower()]


def plain_message(value: Any, depth: int = 0) -> Any:
    """Nested messages as dicts and arrays as lists. What is too long or too deep is None."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):  # rclpy's form of one `byte`
        return value[0] if len(value) == 1 else plain_message(tuple(value[: limits.ARRAY_ITEMS + 1]))
    if depth > limits.NESTING:
        return None
    if isinstance(value, _SEQUENCES):
        if len(value) > limits.ARRAY_ITEMS:
            return None
        return value.tolist() if type(value) is array else [plain_message(item, depth + 1) for item in value]
    return {name: plain_message(getattr(value, name), depth + 1) for name in _names(value)}


def field_at(message: Any, path: str) -> Any:
    """The plain value under a dotted path, in which a number picks an item; None if there is none."""
    value = message
    for key in path.split(".") if path else ():
        if isinstance(value, _SEQUENCES):
            value = value[int(key)] if key.isdecimal() and int(key) < len(value) else None
        else:
            value = getattr(value, key, None) if key[:1].islower() else None
    return None if callable(value) else plain_message(value)


def seconds(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def stamp_of(message: Any) -> float | None:
    """None where there is no header, or its stamp was left at zero."""
    header = getattr(message, "header", None)
    return (seconds(header.stamp) or None) if hasattr(header, "stamp") and header is not None else None

"""Goals and results of any action type, as the proxy reads and writes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from decision_core import limits
from decision_core.messages.fields import plain_message
from decision_core.reasons import BadInput, Reason
from decision_core.storage.text import printable

_NO_STAMP = {"sec": 0, "nanosec": 0}
_CODE_FIELDS = ("error_code", "result_code", "return_code")
_TEXT_FIELDS = ("error_msg", "error_string", "error_message", "message")
_FAILURE_CONSTANTS = ("INVALID_GOAL", "GOAL_REJECTED", "UNKNOWN", "FAILURE")


def _parts(value: Any) -> Iterator[Any]:
    """In no order, and without the items of an array of floats, which are most of a trajectory."""
    left = [value]
    while left:
        yield (part := left.pop())
        if type(part) is dict:
            left += part.values()
        elif type(part) is list and part and type(part[0]) is not float:
            left += part


def _is_header(value: Any) -> bool:
    return type(value) is dict and value.keys() == {"stamp", "frame_id"}


def read_goal(goal: Any) -> dict[str, Any]:
    """All its fields. Raises `BadInput` where they would not add up to the same goal again."""
    fields: dict[str, Any] = plain_message(goal)
    if any(part is None for part in _parts(fields)):
        raise BadInput(f"it has over {limits.ARRAY_ITEMS} items in one array; send it in parts")
    return fields


def latest_stamp_s(fields: dict[str, Any]) -> float:
    stamps = (part["stamp"] for part in _parts(fields) if _is_header(part))
    return float(max((stamp["sec"] + stamp["nanosec"] * 1e-9 for stamp in stamps), default=0.0))


def unstamped(value: Any) -> Any:
    """With every header's stamp at zero, which controllers read as "now"."""
    if _is_header(value):
        return {**value, "stamp": dict(_NO_STAMP)}
    if type(value) is dict:
        return {key: unstamped(item) for key, item in value.items()}
    return [unstamped(item) for item in value] if type(value) is list else value


def as_failure(result: Any, reasons: Iterable[Reason]) -> Any:
    """Marks a result as failed in every field that a client might read instead of the goal's status."""
    types = result.get_fields_and_field_types()
    text = printable(f"decision_gate: {'; '.join(map(str, reasons))}"[: limits.TEXT_CHARS])
    named = next((code for name in _FAILURE_CONSTANTS if (code := getattr(result, name, 0))), None)
    for name, kind in types.items():
        if name in _CODE_FIELDS and kind.removeprefix("u") in ("int8", "int16", "int32", "int64"):
            setattr(result, name, named or (2 ** int(kind[4:]) - 1 if kind[0] == "u" else -1))
        elif name in ("success", "reached_goal") and kind == "boolean":
            setattr(result, name, False)  # some types default to true
        elif name in _TEXT_FIELDS and kind == "string":
            setattr(result, name, text)
    return result

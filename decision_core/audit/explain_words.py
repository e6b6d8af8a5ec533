"""Words for velocities, causes and values, and outlines that both the terminal and the report show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from decision_core.decisions import Check
from decision_core.events import Velocity
from decision_core.reasons import Reason
from decision_core.storage.text import printable

_VALUE_CHARS = 200


class Line(Struct, frozen=True, array_like=True):
    """`link` is the id of an entry that tells more."""

    text: str
    below: Sequence["Line"] = ()
    link: str = ""


def section(title: str, below: Iterable[Line | str]) -> list[Line]:
    """Nothing, where there is nothing below."""
    lines = [Line(each) if isinstance(each, str) else each for each in below]
    return [Line(title, lines)] if lines else []


def indented(lines: Iterable[Line], depth: int = 0) -> Iterator[str]:
    for line in lines:
        yield "  " * depth + printable(line.text)
        yield from indented(line.below, depth + 1)


def velocity_text(velocity: Velocity) -> str:
    forward, sideways, turn = (round(value, 3) + 0.0 for value in velocity)
    return f"{forward:g} m/s, {f'{sideways:g} m/s left, ' if sideways else ''}{turn:g} rad/s"


def cause_name(reason: Reason) -> str:
    return f"{reason.code} {reason.subject}".rstrip()


def cause_names(reasons: Iterable[Reason]) -> str:
    return ", ".join(dict.fromkeys(map(cause_name, reasons)))


def _value_text(value: object) -> str:
    text = "unknown" if value is None else f"{value:.6g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= _VALUE_CHARS else f"{text[:_VALUE_CHARS]}..."


def values_text(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {_value_text(value)}" for name, value in values.items())


def check_text(check: Check, passed: str = "passed", failed: str = "FAILED") -> str:
    state = {True: passed, False: failed, None: "UNKNOWN"}[check.passed]
    read = f", with {values_text(check.values)}" if check.values else ""
    return f"{state} {check.name}: `{check.condition}`{read}"

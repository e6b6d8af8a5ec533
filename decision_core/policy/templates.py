"""Templates such as "Drive to {room}", for descriptions and for the fields of outgoing messages."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from string import Formatter
from typing import Any

from decision_core.policy.expressions import dig

BUILT_IN = ("action", "skill", "json", "target_zone")
"""The proposer's words; the skill's name; skill, words and parameters as JSON; the goal's zones."""


@lru_cache(maxsize=1024)
def _pieces(template: str) -> tuple[tuple[str, tuple[str, ...] | None, str], ...]:
    return tuple(
        (text, None if field is None else tuple(field.split(".")), spec or "")
        for text, field, spec, _ in Formatter().parse(template)
    )


def placeholders(template: Any) -> Iterator[str]:
    """The first name of each placeholder in a text or a nested message. Raises ValueError if malformed."""
    if isinstance(template, str):
        yield from (path[0] for _, path, _ in _pieces(template) if path is not None)
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from placeholders(item)


def _show(value: Any, spec: str) -> str:
    if value is None:
        return "unspecified"
    try:
        return format(value, spec)
    except (TypeError, ValueError):
        return str(value)


def render(template: str, values: Mapping[str, Any]) -> str:
    """Values go in as text, and are never read as templates themselves."""
    return "".join(
        [
            text if path is None else text + _show(dig(values, path), spec)
            for text, path, spec in _pieces(template)
        ]
    )


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A message from its template. A lone placeholder keeps its value's type; an absent one is left out."""
    if isinstance(template, dict):
        filled = {key: fill(item, values) for key, item in template.items()}
        return {key: item for key, item in filled.items() if item is not None}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    match _pieces(template):
        case [("", tuple() as path, "")]:
            return dig(values, path)
    return render(template, values)

"""The policy reference, generated from the schema: `python -m decision_core.policy.reference`."""

from collections.abc import Iterator
from inspect import getdoc
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import json
from pydantic import JsonValue
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from decision_core.policy.expressions import Condition, Expression
from decision_core.policy.model import Section
from decision_core.policy.root import Policy

_INTRO = """\
# Policy reference

A policy is one YAML file; `decision-gate check FILE` validates it. Unknown and repeated keys are refused.
Anchors and `<<` merges work. Names carry their units. [Concepts](concepts.md) explains conditions.

This page is generated from the schema by `make docs`.
"""
_SCALARS: dict[Any, str] = {
    float: "number",
    int: "integer",
    bool: "boolean",
    str: "text",
    type(None): "`null`",
    Condition: "condition",
    Expression: "number or expression",
    JsonValue: "anything",
}


def _type(annotation: Any, sections: list[type[Section]]) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0], sections)
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in arguments)
    if origin in (Union, UnionType):
        return " or ".join(_type(each, sections) for each in arguments)
    if origin is dict:
        return f"name: {_type(arguments[1], sections)}"
    if origin is tuple:
        items = ", ".join("..." if each is ... else _type(each, sections) for each in arguments)
        return f"\\[{items}\\]"
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation not in sections:
        sections.append(annotation)
    return f"[{annotation.__name__}](#{annotation.__name__.lower()})"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if isinstance(value, Expression):
        return f"`{value.text}`"
    shown = to_jsonable_python(value.model_dump(exclude_unset=True) if isinstance(value, Section) else value)
    if isinstance(value, Section) and "kind" in type(value).model_fields:
        shown["kind"] = value.model_dump()["kind"]
    if isinstance(value, dict):
        shown = {
            k: v.model_dump(exclude_unset=True) if isinstance(v, Section) else v for k, v in value.items()
        }
    if shown in (None, {}, []):
        return ""
    return f"`{json.format(json.encode(shown), indent=0).decode().replace(chr(34), '')}`"


def _lines() -> Iterator[str]:
    yield _INTRO
    sections: list[type[Section]] = [Policy]
    for section in sections:  # it grows as fields name further sections
        section.model_rebuild()
        yield f"## {section.__name__}\n\n{getdoc(section)}\n"
        yield "| Key | Type | Default | Meaning |\n|---|---|---|---|"
        for name, field in section.model_fields.items():
            cells = f"`{name}`", _type(field.annotation, sections), _default(field), field.description or ""
            yield f"| {' | '.join(cells)} |"
        yield ""


def reference() -> str:
    return "\n".join(_lines())


if __name__ == "__main__":
    print(reference(), end="")

"""ROS types by name, and messages from plain fields. Nothing is coerced."""

from importlib import import_module
from math import inf
from typing import Any

from rosidl_parser import definition

from decision_core.policy.references import did_you_mean
from decision_core.policy.skills import Skill
from decision_core.policy.templates import BUILT_IN, fill
from decision_core.reasons import BadInput

_ANY = object()
_INTEGERS = {
    "octet": range(256),
    **{f"uint{bits}": range(2**bits) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
}
_LARGEST = {"float": 3.402823466e38, "double": 1.7976931348623157e308}
_SAMPLES = {"number": 0.0, "integer": 0, "boolean": False, "text": ""}


def load_type(name: str) -> Any:
    package, kind, type_name = name.split("/")
    try:
        return getattr(import_module(f"{package}.{kind}"), type_name)
    except (ImportError, AttributeError):
        raise BadInput(f"the type {name} is not installed; source the workspace that has it") from None


def sent_type(name: str) -> Any:
    """The message that a skill's target takes: a topic's own, a service's request or an action's goal."""
    loaded, kind = load_type(name), name.split("/")[1]
    return loaded if kind == "msg" else loaded.Request if kind == "srv" else loaded.Goal


def build(message_type: Any, fields: Any, path: str = "message") -> Any:
    """Raises `BadInput` naming the field. rclpy itself would wrap a number, or abort the process."""
    if not isinstance(fields, dict):
        raise BadInput(f"{path} should be the fields of a {message_type.__name__}, not {fields!r:.60}")
    slots = dict(zip(message_type.get_fields_and_field_types(), message_type.SLOT_TYPES, strict=True))
    message = message_type()
    for name, value in fields.items():
        if name not in slots:
            raise BadInput(
                f"{path}: {message_type.__name__} has no field {name!r:.60}{did_you_mean(name, slots)}"
            )
        if value is not _ANY:
            setattr(message, name, _value(slots[name], value, f"{path}.{name}"))
    return message


def _value(slot: Any, value: Any, path: str) -> Any:
    if isinstance(slot, definition.AbstractNestedType):
        return _items(slot, value, path)
    if isinstance(slot, definition.NamespacedType):
        return build(load_type("/".join(slot.namespaced_name())), value, path)
    if isinstance(slot, definition.AbstractGenericString):
        most = slot.maximum_size if slot.has_maximum_size() else None
        if isinstance(value, str) and "\0" not in value and (most is None or len(value.encode()) <= most):
            return value
        wanted = "text without NUL" + (f", of at most {most} bytes" if most else "")
    else:
        wanted = slot.typename
        if wanted == "boolean" and type(value) is bool:
            return value
        if type(value) is int and value in _INTEGERS.get(wanted, ()):
            return bytes([value]) if wanted == "octet" else value
        if type(value) in (int, float) and wanted in _LARGEST and not _LARGEST[wanted] < abs(value) < inf:
            return float(value)
    raise BadInput(f"{path} should be {wanted}, not {value!r:.60}")


def _items(slot: Any, value: Any, path: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise BadInput(f"{path} should be a list, not {value!r:.60}")
    if isinstance(slot, definition.Array) and len(value) != slot.size:
        raise BadInput(f"{path} should have {slot.size} items, not {len(value)}")
    if isinstance(slot, definition.BoundedSequence) and len(value) > slot.maximum_size:
        raise BadInput(f"{path} should have at most {slot.maximum_size} items, not {len(value)}")
    if getattr(slot.value_type, "typename", "") == "double" and set(map(type, value)) <= {float}:
        return list(value)  # most of a trajectory
    items = [
        _value(slot.value_type, item, f"{path}.{index}")
        for index, item in enumerate(value)
        if item is not _ANY
    ]
    return items if len(items) == len(value) else _stand_in(slot, len(value))


def _stand_in(slot: Any, count: int) -> list[Any]:
    """For a template's list that cannot be checked until it is filled in."""
    item = slot.value_type
    if isinstance(item, definition.NamespacedType):
        return [_value(item, {}, "")] * count
    sample = (
        ""
        if isinstance(item, definition.AbstractGenericString)
        else False
        if item.typename == "boolean"
        else 0
    )
    return [_value(item, sample, "")] * count


def check_templates(name: str, skill: Skill) -> None:
    """Finds, before anything is proposed, a type that is missing or a template that cannot fit it."""
    samples = dict.fromkeys(BUILT_IN, "") | {
        key: _SAMPLES.get(each.type) for key, each in skill.params.items()
    }

    def sample(template: Any) -> Any:
        if isinstance(template, dict):
            return {key: sample(item) for key, item in template.items()}
        if isinstance(template, list):
            return [sample(item) for item in template]
        return _ANY if (value := fill(template, samples)) is None else value

    target = skill.target
    if target.type:
        message_type = sent_type(target.type)
        for key, template in (("message", target.message), ("cancel", target.cancel)):
            if (fields := sample(template)) is not _ANY:
                build(message_type, fields, f"skills.{name}.target.{key}")

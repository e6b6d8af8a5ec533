"""YAML files as people save them, with the line of every value."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from decision_core import limits
from decision_core.policy.model import Path as KeyPath
from decision_core.reasons import BadInput
from decision_core.storage.text import printable, read_text

_TAGS = "tag:yaml.org,2002:"
_LOOKALIKE = re.compile(r"[ -]*[\w.]*:?([\xa0\u3000\uff1a])")
"""A pasted or full-width space or colon, where YAML needs the plain one."""


@dataclass
class Document:
    """Keys are always text, and so are dates, `on` and `no`."""

    file: Path
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    repeats: list[KeyPath] | None = None
    """The keys whose earlier value was replaced; None where a repeated key is an error."""

    def line(self, path: KeyPath) -> int:
        """Of the deepest part of `path` that the file has."""
        return next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), 1)

    def fault(self, path: KeyPath, cause: str) -> BadInput:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
        return BadInput(f"{self.file}:{self.line(path)}: {printable(where)}{': ' if where else ''}{cause}")


def read_yaml(file: Path, *, repeats: bool = False) -> Document:
    """With `repeats`, a repeated key adds to its mapping or replaces its value, as in ROS parameter files."""
    document, yaml = Document(file, repeats=[] if repeats else None), YAML(typ="safe", pure=True)
    text = read_text(file, limits.POLICY_BYTES)
    try:
        if (root := yaml.compose(text)) is not None:
            document.data = _value(root, (), document, yaml)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = " ".join(filter(None, [error.context, error.problem]))
        line = mark.line + 1 if mark else 1
        for number, content in enumerate(text.split("\n")[:line], start=1):
            if found := _LOOKALIKE.match(content):
                cause += f"; line {number} has a {unicodedata.name(found[1]).lower()}: retype it"
                break
        raise BadInput(f"{file}:{line}: not valid YAML: {cause}") from None
    except YAMLError as error:
        raise BadInput(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise BadInput(f"{file}: nested more than {limits.NESTING} deep") from None
    return document


def _value(node: Node, path: KeyPath, document: Document, yaml: YAML) -> Any:
    document.lines.setdefault(path, node.start_mark.line + 1)
    if len(path) > limits.NESTING:
        raise document.fault(path[:3], f"nested more than {limits.NESTING} deep")
    if len(document.lines) > limits.POLICY_VALUES:
        raise document.fault(path[:1], f"the file has more than {limits.POLICY_VALUES} values")
    if isinstance(node, SequenceNode):
        return [_value(item, (*path, index), document, yaml) for index, item in enumerate(node.value)]
    if isinstance(node, MappingNode):
        return _mapping(node, path, document, yaml)
    tag = str(node.tag)
    if tag in (f"{_TAGS}str", f"{_TAGS}timestamp", f"{_TAGS}value"):
        return node.value
    try:
        return yaml.constructor.construct_object(node)
    except (ValueError, KeyError):
        raise document.fault(path, f"{node.value!r:.60} is not a valid {tag.removeprefix(_TAGS)}") from None


def _mapping(node: MappingNode, path: KeyPath, document: Document, yaml: YAML) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key.value, str):
            raise document.fault(path, "a key must be plain text; quote it if it begins with { or [")
        at = (*path, key.value)
        first_line, document.lines[at] = document.lines.get(at), key.start_mark.line + 1
        if key.value in own and document.repeats is None:
            raise document.fault(at, f"repeated key (first on line {first_line})")
        item = _value(value, at, document, yaml)
        if str(key.tag) != f"{_TAGS}merge":
            own[key.value] = _overlaid(own[key.value], item, at, document) if key.value in own else item
            continue
        for other in item if isinstance(item, list) else [item]:
            if not isinstance(other, dict):
                raise document.fault(at, "only mappings can be merged")
            merged = {**other, **merged}
    return {**merged, **own}


def _overlaid(earlier: Any, later: Any, path: KeyPath, document: Document) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {
            key: _overlaid(earlier[key], value, (*path, key), document) if key in earlier else value
            for key, value in later.items()
        }
    if earlier != later and document.repeats is not None:
        document.repeats.append(path)
    return later

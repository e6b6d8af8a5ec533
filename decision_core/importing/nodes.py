"""Finds the nodes in parameter files, under any namespaces and wildcards, and merges what names one node."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from decision_core.importing.parameters import Parameters, Value
from decision_core.policy.model import Path as KeyPath
from decision_core.reasons import BadInput
from decision_core.storage.yaml_file import Document, read_yaml

_PARAMETERS = "ros__parameters"
_LISTS = ("topics", "locks")
_SECTIONS = (*_LISTS, "polygons", "observation_sources")


class Block(NamedTuple):
    """`name` has no wildcards, so it is empty where the block is for every node."""

    file: Path
    name: str
    where: str
    values: dict[str, Value]
    ros1: bool


def _flat(document: Document, data: Any, path: KeyPath, key: str) -> Iterator[tuple[str, Value]]:
    if key in _LISTS and isinstance(data, list) and all(isinstance(each, dict) for each in data):
        names: set[str] = set()
        for index, each in enumerate(data):
            name = str(each.get("name", index))
            names.add(name := f"{name}_{index}" if name in names else name)
            fields = {field: value for field, value in each.items() if field != "name"}
            yield from _flat(document, fields, (*path, index), f"{key}.{name}")
    elif isinstance(data, dict):
        for name, value in data.items():
            yield from _flat(document, value, (*path, name), f"{key}.{name}" if key else name)
    elif data is not None:
        repeated = any(path[: len(each)] == each for each in document.repeats or ())
        yield key, Value(data, f"{document.file}:{document.line(path)}", repeated)


def _blocks(document: Document, data: Any, path: KeyPath = ()) -> Iterator[Block]:
    if not isinstance(data, dict):
        return
    if _PARAMETERS in data or any(key.partition(".")[0] in _SECTIONS for key in data):
        name = "/".join(part for key in path for part in str(key).split("/") if part.strip("*"))
        inner = (_PARAMETERS,) if _PARAMETERS in data else ()
        values = dict(_flat(document, data.get(_PARAMETERS, data), (*path, *inner), ""))
        yield Block(document.file, name, f"{document.file}:{document.line(path)}", values, ros1=not inner)
        if not inner:
            return
    for key, value in data.items():
        if key != _PARAMETERS:
            yield from _blocks(document, value, (*path, key))


def _same(name: str, other: str) -> bool:
    """Whether a block's name, in which a wildcard may have stood, can mean the node `other`."""
    return not name or f"/{other}".endswith(f"/{name}")


class Nodes:
    def __init__(self, files: Sequence[Path], variables: Mapping[str, str], chosen: Sequence[str]) -> None:
        self.notes: list[str] = []
        self._variables, self._chosen = variables, [name.strip("/") for name in chosen]
        documents = [read_yaml(file, repeats=True) for file in files]
        self.blocks = [block for document in documents for block in _blocks(document, document.data)]
        self.used: list[Block] = []

    def find(self, kind: str, fits: Callable[[Block], bool]) -> Parameters | None:
        """The one node of a kind. As in ROS, a later value replaces an earlier one."""
        fitting = [block for block in self.blocks if fits(block)]
        names = {block.name for block in fitting}
        names = {name for name in names if not any(_same(name, other) for other in names - {name})}
        if len(names) > 1:
            wanted = {name for name in names if any(f"/{each}/" in f"/{name}/" for each in self._chosen)}
            if len(wanted) != 1:
                listed = ", ".join(sorted(names))
                raise BadInput(f"{fitting[-1].file}: several {kind} nodes: {listed}; choose one with --node")
            names = wanted
        if not names:
            return None
        (name,) = names
        values: dict[str, Value] = {}
        for block in self.blocks:
            if _same(block.name, name) and (block.name or not block.ros1 or block in fitting):
                self.used.append(block)
                for key, value in block.values.items():
                    replaces = key in values and values[key].data != value.data
                    values[key] = value._replace(repeated=value.repeated or replaces)
        where = next(block.where for block in fitting if block.name == name)
        return Parameters(name or kind, where, values, self._variables, self.notes)

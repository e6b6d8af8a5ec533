"""Decodes recorded messages. Only the types that the policy reads need a definition."""

import os
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype, Typestore
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.base import TypesysError

from decision_core.audit.bags.bag import Bag
from decision_core.audit.bags.files import Topic, cause_of
from decision_core.messages import subscriptions as types
from decision_core.reasons import BadInput
from decision_core.storage.text import read_text

CLOCK = "rosgraph_msgs/msg/Clock"
OLD_TF = "tf/msg/tfMessage"
_HEADED = (types.TWIST_STAMPED, types.ODOMETRY, types.SCAN, types.RANGE, types.CLOUD)
_STAMP_AT = {
    "cdr": {**dict.fromkeys(_HEADED, 4), CLOCK: 4, types.TF: 8},
    "ros1": {**dict.fromkeys(_HEADED, 4), CLOCK: 0, types.TF: 8, OLD_TF: 8},
}
_LITTLE, _BIG = struct.Struct("<iI"), struct.Struct(">iI")


def stamp_in(topic: Topic, data: bytes) -> float | None:
    """The first stamp of a frequent message, without decoding it; None if it has none."""
    at = _STAMP_AT[topic.encoding].get(topic.type)
    if at is None or len(data) < at + _LITTLE.size:
        return None
    sec, nanosec = (_LITTLE if data[1] or topic.encoding == "ros1" else _BIG).unpack_from(data, at)
    return float(sec + nanosec * 1e-9)


@cache
def _standard(store: Stores) -> Mapping[str, Any]:
    return get_typestore(store).fielddefs


def _parsed(text: str, name: str) -> dict[str, Any]:
    if not re.search(r"^\s*module \w+\s*\{", text, re.MULTILINE):
        return get_types_from_msg(text, name)
    parts = filter(str.strip, re.split(r"^=+\nIDL: .*\n", text, flags=re.MULTILINE))
    return {name: fields for part in parts for name, fields in get_types_from_idl(part).items()}


class Decoders:
    """A definition comes from the bag, from PACKAGE/msg/NAME.msg under `folders`, or from ROS's own set."""

    def __init__(self, bag: Bag, folders: Sequence[Path]) -> None:
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        self._bag, self._folders = bag, [*folders, *(Path(prefix) / "share" for prefix in prefixes)]
        self._made: dict[Topic, Callable[[bytes], Any]] = {}

    def of(self, topic: Topic) -> Callable[[bytes], Any]:
        """It gives None for bytes that are no such message, which the converter takes as a fault."""
        if topic not in self._made:
            self._made[topic] = self._make(topic)
        return self._made[topic]

    def _make(self, topic: Topic) -> Callable[[bytes], Any]:
        try:
            stores = self._stores(topic)
        except TypesysError as error:
            raise BadInput(f"{self._bag.path}: the definition of {topic.type}: {cause_of(error)}") from None
        readers = [s.deserialize_ros1 if topic.encoding == "ros1" else s.deserialize_cdr for s in stores]

        def decode(data: bytes) -> Any:
            for read in readers:
                try:
                    return read(data, topic.type)
                except Exception:
                    continue
            return None

        return decode

    def _stores(self, topic: Topic) -> list[Any]:
        """A bag with no definitions is from before Iron, which lengthened Range, or was made by a script."""
        embedded = _parsed(text, topic.type) if (text := self._bag.definitions.get(topic.type)) else {}
        eras = [Stores.ROS1_NOETIC] if topic.encoding == "ros1" else [Stores.ROS2_HUMBLE, Stores.LATEST]
        stores: list[Typestore] = []
        for era in eras[:1] if embedded else eras:
            found, store = dict(embedded), get_typestore(Stores.EMPTY)
            self._gather(topic, topic.type, found, era, set())
            store.register(found)
            stores.append(store)
        return stores

    def _gather(self, topic: Topic, name: str, found: dict[str, Any], era: Stores, seen: set[str]) -> None:
        seen.add(name)
        if name not in found:
            found |= self._find(topic, name, era)
        for _, field in found[name][1]:
            kind, inner = field[1][0] if field[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE) else field
            if kind == Nodetype.NAME and inner not in seen:
                self._gather(topic, inner, found, era, seen)

    def _find(self, topic: Topic, name: str, era: Stores) -> dict[str, Any]:
        for store in (era, Stores.LATEST):
            if name in _standard(store):
                return {name: _standard(store)[name]}
        for folder in self._folders:
            if (file := folder / f"{name}.msg").is_file():
                return get_types_from_msg(read_text(file), name)
        raise BadInput(
            f"{self._bag.path}: the policy reads {topic.name}, and the bag does not define {name}; "
            f"put {name}.msg beside the policy, or under a folder given with --types"
        )

"""One storage file of a recording: sqlite3, MCAP or ROS 1. Whatever lies before any damage is read."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

ZSTD = b"\x28\xb5\x2f\xfd"
_SQLITE, _MCAP, _ROS1 = b"SQLite format 3", b"\x89MCAP0\r\n", b"#ROSBAG"


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str = "cdr"


Message: TypeAlias = tuple[Topic, int, bytes]
"""With the time of its receipt by the recorder, in nanoseconds."""


class File:
    """`counts` lists the topics that have messages; `definitions` holds each type's .msg or IDL text."""

    def __init__(self) -> None:
        self.counts: Counter[Topic] = Counter()
        self.definitions: dict[str, str] = {}
        self.damage = ""
        self._topics: dict[int, Topic] = {}

    def _declare(self, key: int, name: str, type_name: str, encoding: str, definition: str = "") -> Topic:
        if type_name.count("/") == 1:
            type_name = type_name.replace("/", "/msg/")
        if definition:
            self.definitions[type_name] = definition
        self._topics[key] = Topic(f"/{name.lstrip('/')}", type_name, encoding)
        return self._topics[key]

    def _keyed(self, topics: Collection[Topic]) -> dict[int, Topic]:
        return {key: topic for key, topic in self._topics.items() if topic in topics}

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        raise NotImplementedError


class _Sqlite(File):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            # A killed recorder leaves its last messages in the log, and reading that writes beside it.
            scratch = _scratch(stack)
            shutil.copyfile(log, scratch / log.name)
            address = shutil.copyfile(path, scratch / path.name).as_uri()
        else:
            address = f"{path.absolute().as_uri()}?immutable=1"
        self._db = db = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        db.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
        for row in db.execute("SELECT id, name, type, serialization_format FROM topics").fetchall():
            self._declare(*row)
        with suppress(sqlite3.OperationalError):
            rows = db.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
            self.definitions = {name: text for name, text in rows if text}
        counts: Counter[tuple[int]] = Counter()
        try:
            counts.update(db.execute("SELECT topic_id FROM messages"))
        except sqlite3.DatabaseError as error:
            self.damage = str(error)
        for key, topic in self._topics.items():
            self.counts += {topic: counts[key,]}

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        wanted, order = self._keyed(topics), "id" if self.damage else "timestamp, id"
        marks = ", ".join("?" * len(wanted))
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({marks}) ORDER BY {order}"
        for key, time_ns, data in self._db.execute(query, list(wanted)):
            yield wanted[key], time_ns, data


class _Indexed(File):
    def __init__(self, reader: McapReader | rosbag1.Reader, stack: ExitStack) -> None:
        super().__init__()
        reader.open()
        stack.callback(reader.close)
        self._reader = reader
        for each in reader.connections:
            encoding = getattr(each.ext, "serialization_format", "ros1")
            topic = self._declare(each.id, each.topic, each.msgtype, encoding, each.msgdef.data)
            self.counts += {topic: each.msgcount}

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        wanted = self._keyed(topics)
        for each, time_ns, data in self._reader.messages(
            [c for c in self._reader.connections if c.id in wanted]
        ):
            yield wanted[each.id], time_ns, data


class _StreamedMcap(File):
    """An MCAP with no usable index, as a killed recorder leaves it, is read from the front."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        try:
            self.counts.update(topic for topic, _, _ in self._all())
        except Exception as error:
            self.damage = cause_of(error)

    def _all(self) -> Iterator[Message]:
        schemas = {0: ("", "")}
        with self._path.open("rb") as stream:
            for record in StreamReader(stream, record_size_limit=self._path.stat().st_size).records:
                if isinstance(record, records.Message):
                    yield self._topics[record.channel_id], record.log_time, record.data
                elif isinstance(record, records.Schema):
                    schemas[record.id] = record.name, record.data.decode(errors="replace")
                elif isinstance(record, records.Channel):
                    name, definition = schemas.get(record.schema_id, schemas[0])
                    self._declare(record.id, record.topic, name, record.message_encoding, definition)

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        return (message for message in self._all() if message[0] in topics)


def cause_of(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or "it ends early"


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="decision-gate-")))


def _mcap(path: Path, stack: ExitStack) -> File:
    with suppress(Exception):
        reader = McapReader(path)
        file = _Indexed(reader, stack)
        if file.counts and reader.chunks and all(chunk.message_index_length for chunk in reader.chunks):
            return file
    return _StreamedMcap(path)


def open_file(path: Path, stack: ExitStack, unpacked: bool = False) -> File:
    """Goes by content, not by name. The readers raise all kinds of error on a file that is not theirs."""
    with path.open("rb") as stream:
        start = stream.read(len(_SQLITE))
    if start.startswith(ZSTD) and not unpacked:
        plain = _scratch(stack) / "unpacked"
        with path.open("rb") as source, plain.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        return open_file(plain, stack, unpacked=True)
    if start.startswith(_SQLITE):
        return _Sqlite(path, stack)
    if start.startswith(_MCAP):
        return _mcap(path, stack)
    if start.startswith(_ROS1):
        return _Indexed(rosbag1.Reader(path), stack)
    raise ValueError("it is no MCAP, sqlite3 or ROS 1 bag" if start else "it is empty")

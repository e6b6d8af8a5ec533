"""The half of the journal that touches the disk. The node keeps it in a process of its own."""

import os
import platform
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import TracebackType
from typing import Self

from msgspec import json, msgpack, structs

from decision_core.effects import Effect
from decision_core.engine import Engine
from decision_core.events import Event
from decision_core.policy.storage import Journal
from decision_core.reasons import BadInput
from decision_core.storage.journal import folders
from decision_core.storage.journal.front import JournalFront
from decision_core.storage.journal.parts import PartWriter
from decision_core.storage.journal.records import GENESIS, Closing, Entry, Kind, Opening, Record, link

_decode = msgpack.Decoder(list[Entry]).decode


def this_platform() -> dict[str, str]:
    """What the last digits of a result can depend on."""
    facts = {
        "machine": platform.machine(),
        "system": " ".join((platform.system(), *platform.libc_ver())),
        "python": platform.python_version(),
    }
    for package in ("numpy", "decision-gate"):
        with suppress(PackageNotFoundError):
            facts[package] = version(package)
    return facts


class JournalWriter:
    """Writes one run into a new folder under `root`. It does not raise for a disk's faults."""

    def __init__(self, root: Path) -> None:
        self.folder: Path | None = None
        self.error = ""
        self._root, self._platform = root, this_platform()
        self._lock: int | None = None
        self._part: PartWriter | None = None
        self._chain, self._index, self._steps = GENESIS, 0, 0
        self._started_ns = self._time_ns = time.time_ns()
        self._origin_s: float | None = None

    def write(self, batch: bytes) -> str:
        """Returns why the journal is not being written, or nothing. Only a new opening ends a failure."""
        entries = _decode(batch)
        for entry in entries:
            try:
                self._take(entry)
            except OSError as error:
                self._fail(error)
        try:
            if self._part:
                self._part.flush(durable=any(entry.durable for entry in entries))
        except OSError as error:
            self._fail(error)
        return self.error

    def close(self) -> None:
        """Without the front's last batch, the run stays readable and counts as incomplete."""
        try:
            self._finish(None)
        except OSError as error:
            self._fail(error)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _take(self, entry: Entry) -> None:
        if entry.steady_s is not None:
            if self._origin_s is None:
                self._origin_s = entry.steady_s
            self._time_ns = max(
                self._time_ns, self._started_ns + int((entry.steady_s - self._origin_s) * 1e9)
            )
        if entry.kind is Kind.OPENING:
            self._open(msgpack.decode(entry.payload, type=Opening))
        elif entry.kind is Kind.CLOSING:
            self._finish(entry.payload)
        elif self._part:
            self._add(self._part, Kind.STEP, entry.payload)
            self._steps += 1

    def _add(self, part: PartWriter, kind: Kind, payload: bytes) -> None:
        self._chain = link(self._chain, kind, payload)
        self._time_ns += 1  # tools that sort by time must keep the engine's order
        part.add(self._time_ns, Record(kind, self._chain, payload))

    def _open(self, opening: Opening) -> None:
        self._finish(msgpack.encode(Closing(self._steps, last=False)))
        if self.folder is None or not self.folder.is_dir():
            self.close()
            started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self._started_ns // 10**9))
            self.folder, self._lock = folders.new_run(self._root, started)
            folders.write_metadata(self.folder, {})
            folders.index_torn_parts(self._root)
        settings = Journal.model_validate(json.decode(opening.policy)["journal"])
        opening = structs.replace(
            opening,
            gap=self.error or opening.gap,
            run=self.folder.name,
            part=self._index,
            previous=self._chain,
            platform=self._platform,
            started_ns=self._started_ns,
            origin_s=self._origin_s,
        )
        payload = msgpack.encode(opening)
        folders.make_room(self.folder, settings.budget_bytes - settings.part_bytes - len(payload))
        path = self.folder / folders.part_name(self._index)
        self._part = part = PartWriter(path)
        try:
            self._add(part, Kind.OPENING, payload)
            part.flush(durable=False)
        except OSError:
            path.unlink()  # or each try on a full disk would leave an empty part
            raise
        self._index, self._steps, self.error = self._index + 1, opening.steps, ""

    def _finish(self, closing: bytes | None) -> None:
        if part := self._part:
            if closing:
                self._add(part, Kind.CLOSING, closing)
            part.finish()
            self._part = None
            folders.list_part(part.path, part)

    def _fail(self, error: OSError) -> None:
        self.error = f"{self._root}: {error.strerror or error}"
        if self._part:
            self._part.abandon()
            self._part = None


class JournalledEngine:
    """Both halves in one process, for work that may wait for the disk: audits, benchmarks and tests."""

    def __init__(self, engine: Engine, root: Path, versions: Mapping[str, str] | None = None) -> None:
        self.engine = engine
        self._front, self._writer = JournalFront(engine, versions), JournalWriter(root)
        self._write(self._front.take())
        assert self._writer.folder
        self.folder = self._writer.folder

    def step(self, event: Event) -> list[Effect]:
        effects = self.engine.step(event)
        self.record(event, effects)
        return effects

    def record(self, event: Event, effects: Sequence[Effect]) -> None:
        """For a caller that has just stepped the engine itself."""
        self._front.record(event, effects)
        if self._front.due:
            self._write(self._front.take())

    def _write(self, batch: bytes) -> None:
        if error := self._writer.write(batch):
            self._writer.close()
            raise BadInput(error)

    def close(self) -> None:
        self._write(self._front.close())
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is None:
            self.close()
        else:
            self._writer.write(self._front.take())
            self._writer.close()

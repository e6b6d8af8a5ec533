"""Reads a part, a run or a folder of runs in the engine's order, and says where it cannot be trusted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from msgspec import DecodeError, Raw, Struct, msgpack, structs

from decision_core.effects import Effect
from decision_core.events import Event
from decision_core.reasons import BadInput
from decision_core.storage.journal import folders
from decision_core.storage.journal.parts import Damaged, is_part, read_part
from decision_core.storage.journal.records import FORMAT, GENESIS, Closing, Kind, Opening, Record, link

decode_effects = msgpack.Decoder(list[Effect]).decode


class Step(Struct, frozen=True, array_like=True, gc=False):
    """An event and its effects, which stay encoded until someone needs more than to compare them."""

    event: Event
    encoded: Raw

    @property
    def effects(self) -> list[Effect]:
        return decode_effects(self.encoded)


class Problem(Struct, frozen=True):
    """Records are missing or untrustworthy here. Steps go on only after the next opening."""

    file: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


class NotAJournal(BadInput):
    pass


Item: TypeAlias = Opening | Step | Problem
_decode_step = msgpack.Decoder(Step).decode
_decode_opening = partial(msgpack.decode, type=Opening)


def find_runs(path: Path) -> list[Path]:
    """What `read_run` takes, oldest first: the part or the run that `path` is, or the runs that it holds."""
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    if path.is_file():
        if not is_part(path):
            raise NotAJournal(f"{path}: not a journal (for an ordinary bag, use `decision-gate audit`)")
        return [path]
    for candidates in ([path], folders.runs_of(path), *map(folders.runs_of, path.glob("journal/"))):
        if runs := [run for run in candidates if folders.parts_of(run) or _lists_parts(run)]:
            return runs
    raise NotAJournal(f"{path}: no journal here (for an ordinary bag, use `decision-gate audit`)")


def _lists_parts(run: Path) -> bool:
    return any(name.startswith("part_") for name in folders.listed_parts(run) or ())


def read_journal(path: Path) -> Iterator[Item]:
    for run in find_runs(path):
        yield from read_run(run)


def read_steps(path: Path) -> Iterator[tuple[Event, list[Effect]]]:
    """Every step that can be read, with no word on what cannot."""
    return ((item.event, item.effects) for item in read_journal(path) if isinstance(item, Step))


def read_run(run: Path) -> Iterator[Item]:
    """A part on its own answers only for itself; a folder must hold its run to the end."""
    if run.is_file():
        yield from _Run(may_start_late=True).read(run)
        return
    listed, parts = folders.listed_parts(run), folders.parts_of(run)
    for name in sorted(set(listed or ()) - {part.name for part in parts}):
        yield Problem(str(run / name), "this part is missing")
    # The budget takes a part off the list when it deletes it.
    reader = _Run(may_start_late=listed is not None)
    for part in parts:
        yield from reader.read(part)
    if reader.closing and not reader.closing.last:
        yield Problem(str(run), f"the run goes on after {parts[-1].name}, but no later part is here")


def _with_origin(items: Iterator[Item]) -> Iterator[Item]:
    """A run's first opening is written before any clock is read, so its origin is its first event's."""
    for item in items:
        if isinstance(item, Opening) and item.origin_s is None:
            step = next(items, None)
            origin_s = step.event.steady_s if isinstance(step, Step) else None
            yield structs.replace(item, origin_s=origin_s)
            yield from [step] if step else []
        else:
            yield item
        if isinstance(item, Opening):
            yield from items


class _Run:
    def __init__(self, may_start_late: bool) -> None:
        self.closing: Closing | None = None
        self._may_start_late = may_start_late
        self._opening: Opening | None = None
        self._chain, self._steps = GENESIS, 0

    def read(self, part: Path) -> Iterator[Item]:
        closed, self.closing = self.closing is not None, None
        try:
            yield from _with_origin(self._records(part, closed))
        except Damaged as damage:
            yield Problem(str(part), str(damage))
        except DecodeError as error:
            yield Problem(str(part), f"a record cannot be read: {error}")
        except FileNotFoundError:
            yield Problem(str(part), "it was deleted while the journal was being read")

    def _records(self, part: Path, closed: bool) -> Iterator[Item]:
        opened = False
        for _, record in read_part(part):
            if record.format > FORMAT:
                raise BadInput(
                    f"{part}: journal format {record.format} needs a later release of decision-gate"
                )
            if self.closing or opened == (record.kind == Kind.OPENING):
                raise Damaged("its records are out of order")
            if not opened:
                opened, opening, chain = True, _decode_opening(record.payload), self._chain
                self._chain = opening.previous
                self._follow(record)
                if text := self._break_before(opening, chain if closed else None):
                    yield Problem(str(part), text)
                self._opening, self._steps = opening, opening.steps
                yield opening
                continue
            self._follow(record)
            if record.kind == Kind.STEP:
                self._steps += 1
                yield _decode_step(record.payload)
            else:
                self.closing = msgpack.decode(record.payload, type=Closing)
                if self.closing.steps != self._steps:
                    raise Damaged(f"its last {self.closing.steps - self._steps} events were not recorded")
        if self.closing is None:
            raise Damaged("it has no closing record: the gate crashed, or the disk failed")

    def _follow(self, record: Record) -> None:
        self._chain = link(self._chain, record.kind, record.payload)
        if self._chain != record.chain:
            raise Damaged(f"the hash chain breaks after {self._steps} events: it was altered")

    def _break_before(self, opening: Opening, chain: bytes | None) -> str:
        before, lost = self._opening, opening.steps - self._steps
        if before is None:
            if opening.part:
                return "" if self._may_start_late else f"the {opening.part} parts before it are missing"
        elif opening.run != before.run or opening.part <= before.part:
            return "it does not belong here"
        elif opening.part > before.part + 1:
            return f"the part before it is missing or unreadable, and with it {lost} events"
        if lost:
            return f"a gap of {lost} events comes before it" + (f" ({opening.gap})" if opening.gap else "")
        return "it does not follow from the part before it" if chain not in (None, opening.previous) else ""

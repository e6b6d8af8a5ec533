"""The half of the journal that lives beside the engine: it encodes and buffers, and never waits."""

from collections.abc import Mapping, Sequence

from msgspec import msgpack

from decision_core.effects import Commit, Dispatch, Effect
from decision_core.engine import Engine
from decision_core.events import Event, StorageChanged
from decision_core.storage.journal.records import Closing, Entry, Kind, Opening

STORE = "journal"
BUFFER_BYTES = 16_000_000
BATCH_S = 0.25
RETRY_S = 2.0
_FRAMING_BYTES = 100
_DURABLE = (Commit, Dispatch)
_encode = msgpack.Encoder().encode


class JournalFront:
    """Make it before the engine's first step, and call `record` straight after each one.

    `versions` names the models, and may be updated at any time: each part opens with its current content.
    """

    def __init__(
        self, engine: Engine, versions: Mapping[str, str] | None = None, buffer_bytes: int = BUFFER_BYTES
    ) -> None:
        self.versions = dict(versions or {})
        self.due = False
        """Whether `take` should be called now: a commit or a dispatch waits, or the batch is old."""
        self._engine, self._buffer_bytes = engine, buffer_bytes
        self._entries: list[Entry] = []
        self._steps = self._buffered = self._room = 0
        self._now_s: float | None = None
        self._taken_s = self._opened_s = float("-inf")
        self._dropping = self._failure = self._announced = ""
        self._open()

    def record(self, event: Event, effects: Sequence[Effect]) -> None:
        self._steps += 1
        self._now_s = now_s = event.steady_s
        if now_s - self._taken_s >= BATCH_S:
            self.due = True
        if self._dropping:
            if not self._buffered and now_s - self._opened_s >= BATCH_S:
                self._open()
            return
        try:
            payload = _encode((event, effects))
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            self._dropping = f"event {event.seq} cannot be stored: {error}"
            return
        if self._buffered > self._buffer_bytes:
            self._dropping = "the writer is behind"
            return
        durable = bool(effects) and any(type(effect) in _DURABLE for effect in effects)
        self._entries.append(Entry(Kind.STEP, now_s, payload, durable))
        self._buffered += len(payload) + _FRAMING_BYTES
        self._room -= len(payload) + _FRAMING_BYTES
        self.due |= durable
        if self._room <= 0 or (self._failure and now_s - self._opened_s >= RETRY_S):
            self._open()

    def take(self) -> bytes:
        """A batch for `JournalWriter.write`. Call it only when the way to the writer has room."""
        batch, self._entries, self._buffered, self.due = _encode(self._entries), [], 0, False
        if self._now_s is not None:
            self._taken_s = self._now_s
        return batch

    def close(self) -> bytes:
        """The last batch, which marks the run as ended."""
        if self._dropping or self._failure:
            self._open()
        self._entries.append(Entry(Kind.CLOSING, self._now_s, _encode(Closing(self._steps, last=True))))
        return self.take()

    def writer_reported(self, error: str) -> None:
        """Takes what `JournalWriter.write` returned, or why the writer's process is gone."""
        self._failure = error

    def change(self) -> StorageChanged | None:
        """The input to give the engine, once, whenever the journal has failed or recovered."""
        error = self._failure or self._dropping
        if error == self._announced:
            return None
        self._announced = error
        return StorageChanged(STORE, error)

    def _open(self) -> None:
        policy = self._engine.policy
        if self._now_s is not None:
            self._opened_s = self._now_s
        try:
            state = self._engine.save()
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            self._dropping = f"the engine's state cannot be stored: {error}"
            return
        gap = self._dropping or self._failure
        payload = _encode(Opening(self._steps, policy.to_json(), state, self.versions, gap))
        self._entries.append(Entry(Kind.OPENING, self._now_s, payload))
        self._buffered += len(payload)
        self._room, self._dropping = policy.journal.part_bytes, ""

"""The journal's way from the engine to its writer, which is in a worker."""

from collections.abc import Callable, Sequence
from pathlib import Path

from decision_core.effects import Effect
from decision_core.engine import Engine
from decision_core.events import Event, Input, S1Answered, StorageChanged
from decision_core.runtime.child import Deliver
from decision_core.runtime.worker import Host, Worker
from decision_core.storage.journal.front import STORE, JournalFront


class JournalService:
    """Answers only when its error changes, so that a healthy journal never wakes the gate."""

    def __init__(self, root: Path, deliver: Deliver) -> None:
        from decision_core.storage.journal.writer import JournalWriter

        self._writer, self._deliver = JournalWriter(root), deliver
        self._error: str | None = None

    def submit(self, job: bytes) -> None:
        error = self._writer.write(job)
        if self._writer.folder is None and not error:
            return  # a writer that replaces a dead one has written nothing until the next opening
        if error != self._error:
            self._error = error
            self._deliver(error)

    def close(self) -> None:
        self._writer.close()


class Recording:
    def __init__(self, host: Host, root: Path, engine: Engine, take: Callable[[Input], None]) -> None:
        self._host, self._root, self._engine, self._take = host, root, engine, take
        self._front: JournalFront | None = None
        self.worker: Worker | None = None
        self.follow()

    def follow(self) -> None:
        """Starts or ends the journal, as the policy in force says."""
        enabled = self._engine.policy.journal.enabled
        if enabled and self._front is None:
            self._front = front = JournalFront(self._engine)
            factory = f"{__name__}:JournalService"
            self.worker = Worker(
                self._host, factory, self._root, front.writer_reported, front.writer_reported
            )
        elif self._front and not enabled:
            self.close(wait=False)
            self._take(StorageChanged(STORE))

    def record(self, event: Event, effects: Sequence[Effect]) -> None:
        if (front := self._front) and self.worker:
            if type(event.input) is S1Answered and event.input.version:
                front.versions["s1"] = event.input.version
            front.record(event, effects)
            if front.due and not self.worker.is_behind:
                self.worker.send(front.take())

    def poll(self) -> None:
        if self._front and self.worker:
            self.worker.poll()
            if change := self._front.change():
                self._take(change)

    def close(self, wait: bool = True) -> None:
        if self._front and self.worker:
            self.worker.send(self._front.close())
            self.worker.close(wait)
        self._front = self.worker = None

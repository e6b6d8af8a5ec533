"""Commits to the ledger, in a worker. Rows that could not be written are kept and tried again."""

import time
from collections.abc import Callable
from pathlib import Path

from decision_core.effects import Commit
from decision_core.events import Committed, Input, Row, StorageChanged
from decision_core.reasons import BadInput
from decision_core.runtime.child import Deliver
from decision_core.runtime.worker import Host, Worker
from decision_core.storage.ledger import Ledger

_RETRY_S = 1.0
_HUNG_S = 20.0


class LedgerService:
    """Answers each job with its error, which is empty on success."""

    def __init__(self, folder: Path, deliver: Deliver) -> None:
        self._folder, self._deliver = folder, deliver
        self._ledger: Ledger | None = None

    def submit(self, job: list[Row]) -> None:
        try:
            self._ledger = self._ledger or Ledger(self._folder)
            self._ledger.commit(job)
        except BadInput as error:
            self.close()
            self._deliver(str(error))
        else:
            self._deliver("")

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
        self._ledger = None


class Commits:
    """One transaction is under way at a time, and the next takes all that came meanwhile."""

    def __init__(self, host: Host, folder: Path, take: Callable[[Input], None]) -> None:
        self._take = take
        self._unsaved: dict[tuple[str, str], Row] = {}
        self._waiting: list[int] = []
        self._sent: tuple[list[int], list[Row]] | None = None
        self._sent_s = 0.0
        self._error = ""
        self.worker = Worker(host, f"{__name__}:LedgerService", folder, self._finish, self._finish)

    @property
    def unsaved(self) -> list[Row]:
        return list(self._unsaved.values())

    def commit(self, effect: Commit) -> None:
        self._unsaved.update({(row.kind, row.key): row for row in effect.rows})
        self._waiting.append(effect.ticket)
        if self._sent is None:
            self._send()

    def _send(self) -> None:
        self._sent, self._waiting, self._sent_s = (self._waiting, self.unsaved), [], time.monotonic()
        if not self.worker.send(self._sent[1]):
            self._finish(self.worker.fault or "its process is not keeping up")

    def _finish(self, error: str) -> None:
        (tickets, rows), self._sent = self._sent or ([], []), None
        for row in () if error else rows:
            if self._unsaved.get((row.kind, row.key)) is row:
                del self._unsaved[row.kind, row.key]
        if error != self._error:
            self._error = error
            self._take(StorageChanged("ledger", error))
        for ticket in tickets:
            self._take(Committed(ticket, error))
        if self._waiting and self._sent is None:
            self._send()

    def poll(self) -> None:
        self.worker.poll()
        if self._sent is not None:
            if time.monotonic() - self._sent_s > _HUNG_S:
                self.worker.kill(f"a commit took over {_HUNG_S:g} s")
        elif self._error and time.monotonic() - self._sent_s > _RETRY_S:
            self._send()

    def close(self) -> None:
        self.worker.close()

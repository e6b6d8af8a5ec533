"""A child process that the gate's loop never waits for, restarted with back-off when it dies."""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from decision_core.runtime import child
from decision_core.runtime.frames import frame, read_frames

BACKLOG_BYTES = 16_000_000
_PIPE_BYTES = 1 << 20
_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 30.0
_DIED = object()


class Host(Struct, frozen=True):
    """What all workers share. `wake`, from any thread, asks the loop to call `poll` soon."""

    wake: Callable[[], object]
    inherited: tuple[int, ...] = ()


class Worker:
    """Hosts the `child.Service` that `factory` ("module:name") makes. Callbacks run only inside `poll`."""

    def __init__(
        self,
        host: Host,
        factory: str,
        settings: object,
        on_answer: Callable[[Any], None],
        on_death: Callable[[str], None],
    ) -> None:
        self._host, self._factory, self._settings = host, factory, settings
        self._on_answer, self._on_death = on_answer, on_death
        self.fault = ""
        """Why it is not running, while it is not."""
        self.deaths = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs = -1
        self._backlog = bytearray()
        self._answers: deque[Any] = deque()
        self._pause_s, self._started_s = _FIRST_PAUSE_S, 0.0
        self._restart_s: float | None = None
        self._start()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def is_behind(self) -> bool:
        """Whether its pipe is full."""
        return bool(self._backlog)

    def _start(self) -> None:
        self._started_s, self._restart_s, self._answers = time.monotonic(), None, deque()
        try:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__, self._factory],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=self._host.inherited,
                start_new_session=True,
            )
        except OSError as error:
            self.fault = f"its process cannot start: {error}"
            self._answers.append(_DIED)
            return
        assert process.stdin
        self.fault, self._jobs = "", process.stdin.fileno()
        os.set_blocking(self._jobs, False)
        with suppress(OSError):  # a small pipe works too, with more held back here
            fcntl.fcntl(self._jobs, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        threading.Thread(target=self._listen, args=(process, self._answers), daemon=True).start()
        self.send(self._settings)

    def _listen(self, process: "subprocess.Popen[bytes]", answers: deque[Any]) -> None:
        assert process.stdout
        try:
            with process.stdout:
                for answer in read_frames(process.stdout):
                    answers.append(answer)
                    self._host.wake()
        finally:
            answers.append(_DIED)
            if process is self._process:
                self._host.wake()
            process.wait()

    def send(self, job: object) -> bool:
        """False if the job was dropped, because the worker is dead or too far behind."""
        if self._process is None or len(self._backlog) > BACKLOG_BYTES:
            return False
        self._backlog += frame(job)
        self._flush()
        return True

    def _flush(self) -> None:
        with suppress(BlockingIOError, BrokenPipeError):  # the listener reports a death
            del self._backlog[: os.write(self._jobs, self._backlog)]

    def poll(self) -> None:
        """Takes one answer; each has its own `wake`. Draining them could keep a stop waiting for ever."""
        if self._answers:
            answer = self._answers.popleft()
            if answer is _DIED:
                self.kill(self.fault or "its process died")
            else:
                self._on_answer(answer)
        if self._backlog:
            self._flush()
        if self._restart_s is not None and time.monotonic() >= self._restart_s:
            self._start()

    def kill(self, cause: str) -> None:
        """Gives up on this process; another is started after a pause."""
        self.abandon()
        self.deaths += 1
        now_s = time.monotonic()
        if now_s - self._started_s > _LONGEST_PAUSE_S:
            self._pause_s = _FIRST_PAUSE_S
        self.fault, self._restart_s = cause, now_s + self._pause_s
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        self._on_death(cause)

    def abandon(self) -> None:
        """Ends it at once, and starts no other."""
        if self._process:
            self._process.kill()
        self.close(wait=False)

    def close(self, wait: bool = True) -> None:
        """Lets it finish what it was sent, which may take a few seconds, and starts no other."""
        process, deadline_s = self._process, time.monotonic() + child.GRACE_S
        while wait and process and self._backlog and process.poll() is None and time.monotonic() < deadline_s:
            self._flush()
            time.sleep(0.005)
        self._process, self._answers, self._backlog, self._restart_s = None, deque(), bytearray(), None
        if process and process.stdin:
            process.stdin.close()
            try:
                if wait:
                    process.wait(2 * child.GRACE_S)
            except subprocess.TimeoutExpired:
                process.kill()

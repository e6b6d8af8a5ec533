"""One reviewer's own threads: loading, a bounded queue, a hard deadline and a circuit breaker."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from math import inf
from queue import SimpleQueue
from threading import Thread
from typing import Any, Generic, Protocol, TypeVar

from decision_core.reasons import BadInput

Ask = TypeVar("Ask")
Reply = TypeVar("Reply")
_Asked = TypeVar("_Asked", contravariant=True)
_Replied = TypeVar("_Replied", covariant=True)
_T = TypeVar("_T")

RELOAD_S = 15.0
"""How long a failure to load stands before the next question tries again."""
_CLOSE_S = 2.0
_ERROR_CHARS = 600


class Unavailable(Exception):
    """The reviewer did not answer. Enough of these in a row open the breaker."""


class Unusable(Exception):
    """The reviewer is up, but this answer is no judgment."""

    def __init__(self, cause: str, version: str = "", tokens: int = 0) -> None:
        super().__init__(cause)
        self.version, self.tokens = version, tokens


class Reviewer(Protocol[_Asked, _Replied]):
    async def answer(self, ask: _Asked) -> _Replied: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Bounds:
    timeout_s: float
    parallel: int
    queue: int
    breaker_failures: float = inf
    breaker_pause_s: float = 0.0


class Breaker:
    """While open it refuses. After each pause it lets one question through, and an answer closes it."""

    def __init__(self, failures: float, pause_s: float) -> None:
        self._limit, self._pause_s = failures, pause_s
        self._failures, self._until_s, self._cause = 0, -inf, ""

    def refusal(self, now_s: float) -> str:
        if self._failures >= self._limit:
            if now_s < self._until_s:
                return f"the circuit breaker is open after {self._failures} failures; the last: {self._cause}"
            self._until_s = now_s + self._pause_s
        return ""

    def failed(self, cause: str, now_s: float) -> None:
        self._failures, self._until_s, self._cause = self._failures + 1, now_s + self._pause_s, cause

    def answered(self) -> None:
        self._failures = 0


class Worker:
    """Blocking work, in order. Unlike an executor's, its thread cannot keep the process from exiting."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._thread = Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], _T]) -> "Future[_T]":
        future: Future[_T] = Future()
        self._jobs.put((future, job))
        return future

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(_CLOSE_S)

    def _work(self) -> None:
        for future, job in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)


def describe(error: BaseException) -> str:
    known = isinstance(error, BadInput | Unavailable | Unusable)
    return " ".join((str(error) if known else f"{type(error).__name__}: {error}").split())[:_ERROR_CHARS]


class Channel(Generic[Ask, Reply]):
    """Every question gets exactly one reply: the reviewer's, or the one that `failed` makes of an error."""

    def __init__(
        self,
        name: str,
        load: Callable[[Worker], Reviewer[Ask, Reply]],
        bounds: Bounds,
        failed: Callable[[Ask, Exception], Reply],
        deliver: Callable[[Reply], object],
    ) -> None:
        self._load, self._bounds, self._failed, self._deliver = load, bounds, failed, deliver
        self._breaker = Breaker(bounds.breaker_failures, bounds.breaker_pause_s)
        self._slots = asyncio.Semaphore(bounds.parallel)
        self._tasks: set[asyncio.Task[Reply]] = set()
        self._worker = Worker(f"{name}-worker")
        self._reload_s = inf
        self._loading = self._worker.submit(self._loaded)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    def ready(self) -> str:
        """Waits for the loading to end, and returns why it failed, if it did."""
        loading = self._loading
        wait([loading])
        return describe(error) if (error := loading.exception()) else ""

    def submit(self, ask: Ask) -> None:
        self._loop.call_soon_threadsafe(self._admit, ask)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._drain(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._worker.close()

    def _loaded(self) -> Reviewer[Ask, Reply]:
        try:
            return self._load(self._worker)
        except Exception:
            self._reload_s = time.monotonic() + RELOAD_S
            raise

    def _admit(self, ask: Ask) -> None:
        if len(self._tasks) >= self._bounds.parallel + self._bounds.queue:
            self._deliver(self._failed(ask, Unavailable(f"its queue of {self._bounds.queue} is full")))
            return
        task = self._loop.create_task(self._answer(ask))
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._finish(ask, task))

    def _finish(self, ask: Ask, task: "asyncio.Task[Reply]") -> None:
        self._tasks.discard(task)
        try:
            reply = task.result()
        except asyncio.CancelledError:
            reply = self._failed(ask, Unavailable("it was shut down"))
        except Exception as error:
            reply = self._failed(ask, error)
        self._deliver(reply)

    async def _answer(self, ask: Ask) -> Reply:
        late, asked = "it was still loading after", False
        try:
            # Cancelling the task is what ends a reply that drips: the SDKs' timeouts are only per read.
            async with asyncio.timeout(self._bounds.timeout_s):
                reviewer = await self._reviewer()
                late = "it was still busy after"
                async with self._slots:
                    if refusal := self._breaker.refusal(time.monotonic()):
                        raise Unavailable(refusal)
                    late, asked = "no answer within", True
                    reply = await reviewer.answer(ask)
        except Unusable:
            self._breaker.answered()
            raise
        except Exception as error:
            timed_out = isinstance(error, TimeoutError)
            cause = f"{late} {self._bounds.timeout_s:g} s" if timed_out else describe(error)
            if asked:
                self._breaker.failed(cause, time.monotonic())
            raise Unavailable(cause) from None
        self._breaker.answered()
        return reply

    async def _reviewer(self) -> Reviewer[Ask, Reply]:
        if time.monotonic() >= self._reload_s:
            self._reload_s = inf
            self._loading = self._worker.submit(self._loaded)
        if self._loading.done():
            return self._loading.result()
        return await asyncio.shield(asyncio.wrap_future(self._loading))

    async def _drain(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._loading.done() and not self._loading.exception():
            await self._loading.result().close()
        await self._loop.shutdown_asyncgens()

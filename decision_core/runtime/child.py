"""The main of every worker process. It imports only what its own service needs."""

import os
import pkgutil
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from decision_core.runtime.frames import frame, read_frames

GRACE_S = 3
"""How long a worker may outlive the gate, to finish what it was sent."""
_NICENESS = 5

Deliver: TypeAlias = Callable[[Any], None]


class Service(Protocol):
    """What a worker hosts. It is made as `factory(settings, deliver)`; any thread may call `deliver`."""

    def submit(self, job: Any) -> None: ...

    def close(self) -> None: ...


def _end_with_parent() -> None:
    """The pipe hangs up however the gate ends. The alarm's default action ends even a hung service."""
    watch = select.poll()
    watch.register(sys.stdin.fileno(), select.POLLHUP)
    watch.poll()
    signal.alarm(GRACE_S)


def _serve(factory: str) -> None:
    answers, lock = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), threading.Lock()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not corrupt the answers

    def deliver(answer: object) -> None:
        with lock:
            try:
                answers.write(frame(answer))
                answers.flush()
            except BrokenPipeError:
                pass  # the gate is gone, and the jobs that it sent are still worth finishing

    jobs = read_frames(sys.stdin.buffer)
    for settings in jobs:
        service: Service = pkgutil.resolve_name(factory)(settings, deliver)
        for job in jobs:
            service.submit(job)
        service.close()


def main() -> None:
    # A service manager signals every process at once, and the gate needs its workers for its own exit.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _serve(sys.argv[1])
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # without waiting for a service's hung threads


if __name__ == "__main__":
    main()

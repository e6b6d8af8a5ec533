"""A `decision-gate` command that runs beside a gate, in a process of its own."""

import subprocess
from contextlib import contextmanager

from support.live import COMMAND
from support.waiting import DEADLINE_S


@contextmanager
def companion(folder, *arguments):
    """Yields a function that reads its log. It must end cleanly on SIGTERM."""
    log = folder / f"{arguments[0]}.log"
    with log.open("w") as output:
        process = subprocess.Popen([*COMMAND, *arguments], stdout=output, stderr=output)
    try:
        yield log.read_text
        process.terminate()
        assert process.wait(DEADLINE_S) == 0
    finally:
        process.kill()
        print(log.read_text())  # pytest shows it beside a failure

"""Waiting for other processes, with a deadline that a loaded machine can meet."""

import time

import psutil

DEADLINE_S = 40.0


def wait_for(condition, what="the condition", each=None):
    """Returns the first truthy value of `condition`. `each` is called between tries."""
    deadline_s = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        if each:
            each()
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

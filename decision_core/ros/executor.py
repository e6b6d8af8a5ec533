"""The executor that the gate runs on."""

from collections.abc import Callable
from inspect import signature
from typing import Any

try:
    # Its cost for each message does not grow with the number of topics and services.
    from rclpy.experimental.events_executor import EventsExecutor as Executor
except ImportError:  # the first releases of Jazzy
    from rclpy.executors import SingleThreadedExecutor as Executor


def new_executor() -> Any:
    """Drive it with `spin_once`: `spin` on the events executor answers no service."""
    return Executor()


def with_info(receive: Callable[[Any, Any], None], fault: Callable[[Exception], None]) -> Callable[..., None]:
    """A subscription's callback that takes a message and its info.

    The events executor passes the two as one tuple, and replaces a callback's exception with its own.
    """

    def callback(*taken: Any) -> None:
        try:
            receive(*(taken[0] if len(taken) == 1 else taken))
        except Exception as error:
            fault(error)

    vars(callback)["__signature__"] = signature(receive)  # by which rclpy decides to pass the info
    return callback

"""The node and the loop of a small process that runs beside the gate."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from decision_core.reasons import BadInput

_TURN_S = 0.05


@contextmanager
def refusals_as_bad_input() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rclpy has no common base for its refusals
        raise BadInput(" ".join(str(error).split())) from None


def run_companion(
    name: str, namespace: str, ros_args: Sequence[str], start: Callable[[Node], Callable[[], None]]
) -> int:
    """Runs until it is signalled. What `start` returns is called after each callback, and when idle."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        with refusals_as_bad_input():
            rclpy.init(args=["decision-gate", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
            node = rclpy.create_node(name, namespace=f"/{namespace.strip('/')}")
            turn = start(node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(timeout_sec=_TURN_S)
            turn()
        executor.shutdown()
        node.destroy_node()
    finally:
        rclpy.try_shutdown()
    return 0

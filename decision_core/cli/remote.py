"""What the commands that talk to a running gate share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from decision_core.reasons import BadInput
from decision_core.ros import names
from decision_core.storage.text import printable

if TYPE_CHECKING:
    from decision_core.effects import Reply
    from decision_core.ros.client import GateClient

_LONGEST_S = 1e8


@contextmanager
def needing_ros() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(f"{error.name} cannot be imported: source ROS and the gate's workspace") from None


def seconds(text: str) -> float:
    """An argument's type. A timeout of NaN or infinity would never pass."""
    if not 0 < (value := float(text)) < _LONGEST_S:
        raise ValueError(text)
    return value


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", metavar="NS", help="the gate's namespace")
    parser.add_argument(
        "--node", default=names.NODE, metavar="NAME", help="its node's name, if it was renamed"
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_address(parser)
    parser.add_argument("--timeout", type=seconds, default=5.0, metavar="S", help="seconds to wait for it")


def connect(args: Namespace) -> "GateClient":
    with needing_ros():
        from decision_core.ros.client import GateClient

    return GateClient(args.namespace, args.node, args.timeout, args.ros_args)


def ask(args: Namespace, call: "Callable[[GateClient], Reply]", refused: int = 1) -> int:
    """Prints the gate's answer. `refused` is the exit status if it says no."""
    with connect(args) as client:
        reply = call(client)
    text = "\n".join(map(printable, reply.text.split("\n")))
    print(text if reply.ok else f"decision-gate: {text}", file=sys.stdout if reply.ok else sys.stderr)
    return 0 if reply.ok else refused

"""`decision-gate reload`."""

from argparse import Namespace

from decision_core.cli.remote import add_arguments, ask

__all__ = ["add_arguments", "run"]


def run(args: Namespace) -> int:
    return ask(args, lambda gate: gate.reload(), refused=2)

"""`decision-gate resume`."""

from argparse import ArgumentParser, Namespace

from decision_core.cli import remote


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--discard", action="store_true", help="cancel clients' goals instead of going on")
    remote.add_arguments(parser)


def run(args: Namespace) -> int:
    return remote.ask(args, lambda gate: gate.resume(args.discard))

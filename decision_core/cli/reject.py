"""`decision-gate reject`."""

from argparse import ArgumentParser, Namespace

from decision_core.cli import remote


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ticket", metavar="TICKET", help="from `decision-gate pending`")
    parser.add_argument("--note", default="", metavar="TEXT", help="for the record and the proposer")
    remote.add_arguments(parser)


def run(args: Namespace) -> int:
    return remote.ask(args, lambda gate: gate.reject(args.ticket, args.note))

"""`decision-gate approve`."""

from argparse import ArgumentParser, Namespace

from decision_core.cli import remote


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ticket", metavar="TICKET", help="from `decision-gate pending`")
    parser.add_argument("hash", metavar="HASH", help="the hash that it showed, or its first 8 digits")
    parser.add_argument("--note", default="", metavar="TEXT", help="for the record")
    remote.add_arguments(parser)


def run(args: Namespace) -> int:
    return remote.ask(args, lambda gate: gate.approve(args.ticket, args.hash, args.note))

"""`decision-gate import`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.importing.assembly import import_files
from decision_core.reasons import BadInput
from decision_core.storage.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="a ROS parameter file; later ones override earlier",
    )
    add("--var", action="append", default=[], metavar="NAME=VALUE", help="fill in a launch substitution")
    add(
        "--node",
        action="append",
        default=[],
        metavar="NAME",
        help="the node or namespace, if there are several",
    )


def run(args: Namespace) -> int:
    if wrong := next((each for each in args.var if "=" not in each), None):
        raise BadInput(f"--var {wrong}: should be NAME=VALUE")
    imported = import_files(args.files, dict(each.split("=", 1) for each in args.var), args.node)
    for note in imported.notes:
        print(printable(note), file=sys.stderr)
    print(imported.text, end="")
    return 0

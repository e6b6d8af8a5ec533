"""`decision-gate detections`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from decision_core import limits
from decision_core.cli import remote
from decision_core.reasons import BadInput
from decision_core.ros.sightings import Settings
from decision_core.storage.text import read_text

_TYPES = {"2d": "vision_msgs/msg/Detection2DArray", "3d": "vision_msgs/msg/Detection3DArray"}


def add_arguments(parser: ArgumentParser) -> None:
    def option(name: str, default: object, metavar: str, text: str, kind: Any = str) -> None:
        parser.add_argument(
            name, type=kind, default=default, metavar=metavar, help=f"{text} (default: {default})"
        )

    parser.add_argument("topic", nargs="?", default="detections", help="the detector's (default: detections)")
    parser.add_argument("--type", choices=_TYPES, default="2d", help="Detection2DArray (default) or 3DArray")
    option("--output", "observations", "TOPIC", "the topic of one of the policy's observers")
    option("--subject", Settings.subject, "WORD", "begins each subject; give each detector its own")
    option("--where", Settings.where, "WORDS", "what the detector looks at")
    option("--min-score", Settings.min_score, "P", "lower scores are not sightings", float)
    option("--frames", Settings.frames, "N", "frames that it takes to report, or to clear, a class", int)
    option("--clear-after", Settings.clear_s, "S", "how long a class must be absent", remote.seconds)
    option("--max-age", Settings.max_age_s, "S", "the oldest frame, and the longest gap", remote.seconds)
    parser.add_argument("--labels", type=Path, metavar="FILE", help="names of numeric class ids, one a line")
    parser.add_argument("--ignore", action="append", default=[], metavar="CLASS", help="never report it")
    remote.add_address(parser)


def read_labels(file: Path) -> dict[str, str]:
    """A blank line keeps its number, or every name after it would go to the wrong class."""
    lines = read_text(file, limits.POLICY_BYTES).split("\n")
    return {str(number): line.strip() for number, line in enumerate(lines) if line.strip()}


def run(args: Namespace) -> int:
    if not 0 <= args.min_score <= 1 or args.frames < 1:
        raise BadInput("--min-score must be from 0 to 1, and --frames at least 1")
    if not re.fullmatch(r"\w{1,100}", args.subject):
        raise BadInput(f"--subject should be one word of letters, digits and _, not {args.subject!r:.60}")
    settings = Settings(args.subject, args.where, args.min_score, args.frames, args.clear_after, args.max_age)
    labels = read_labels(args.labels) if args.labels else {}
    with remote.needing_ros():
        from decision_core.ros.companion import run_companion
        from decision_core.ros.detections import Detections

    def start(node: Any) -> Callable[[], None]:
        adapter = Detections(node, args.output, settings, labels, args.ignore)
        adapter.listen(args.topic, _TYPES[args.type], args.node)
        return lambda: None

    return run_companion("decision_gate_detections", args.namespace, args.ros_args, start)

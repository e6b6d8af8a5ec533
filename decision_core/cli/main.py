"""The entry point. It imports only the subcommand that was asked for, so that it starts quickly."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from decision_core.reasons import BadInput

COMMANDS = {
    "run": ("run", "run the gate as a ROS 2 node"),
    "check": ("check", "validate a policy"),
    "import": ("import_", "turn twist_mux and collision_monitor parameters into a policy"),
    "pending": ("pending", "list what waits for the operator"),
    "approve": ("approve", "approve a pending proposal, by the hash that you saw"),
    "reject": ("reject", "reject a pending proposal"),
    "stop": ("stop", "latch the stop"),
    "reset": ("reset", "release the latched stop"),
    "resume": ("resume", "resume goals after a takeover or a restart"),
    "reload": ("reload", "make the running gate read its policy again"),
    "watchdog": ("watchdog", "cancel the controller's goals if the gate falls silent"),
    "detections": ("detections", "turn a detector's output into observations"),
    "mcp": ("mcp", "serve the gate to an LLM agent over MCP"),
    "audit": ("audit", "show what the gate would have done to recordings"),
    "replay": ("replay", "decide a journal again and compare"),
    "explain": ("explain", "explain a decision in a journal"),
    "report": ("report", "write an HTML page for a journal or an audit"),
    "decide": ("decide", "decide the cases of a file"),
    "eval": ("eval", "compare rules, S1 and S2 on labelled cases"),
    "calibrate": ("calibrate", "fit S1's thresholds to a site's labelled cases"),
    "teach": ("teach", "teach S1 a site's own hazards"),
}
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a robot's locale often cannot spell its users' text
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    cut = words.index("--ros-args") if "--ros-args" in words else len(words)
    parser = argparse.ArgumentParser(
        prog="decision-gate",
        description="A decision gate in front of a robot's controller.",
        epilog="Exit status: 0 on success, 1 on a finding, 2 on bad input.",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if words[:1] == [name]:
            module = import_module(f"{__package__}.{module_name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run, ros_args=words[cut:])
    args = parser.parse_args(words[:cut])
    try:
        return int(args.run(args))
    except BadInput as error:
        print(f"decision-gate: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit's flush fails again
        return _BROKEN_PIPE
    except OSError as error:
        print(f"decision-gate: {error.filename or args.command}: {error.strerror or error}", file=sys.stderr)
        return 2

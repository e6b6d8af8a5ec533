"""`make demo`: the real node and a simulated robot, each in its own process, over DDS on loopback."""

import argparse
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from decision_core.reasons import BadInput, Code
from decision_core.ros.client import GateClient
from decision_core.sim import picture
from decision_core.sim.story import Story
from decision_core.storage.policy_file import shipped

_OTHER_DISCOVERY = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


@contextmanager
def _process(log: Path, module: str, *arguments: object) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


def run(folder: Path, policy: Path) -> int:
    """Returns 1 if a reviewer failed, since the scenes then show only that."""
    # A simulated robot's commands must never reach a real one, however this was started.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in _OTHER_DISCOVERY:
        os.environ.pop(name, None)
    namespace, truth_file = f"/demo_{secrets.token_hex(3)}", folder / "truth.json"
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["ROS_LOG_DIR"] = str(folder / "ros_log")
    logs = folder / "gate.log", folder / "robot.log"
    options = ["--policy", policy, "--state", folder / "state", "--journal", folder / "journal"]
    options += ["--ros-args", "-r", f"__ns:={namespace}", "-p", "discovery_s:=0.0"]
    print(f"Starting the gate, on {policy}, and a simulated robot. The first run downloads S1's weights.")
    with (
        _process(logs[1], "decision_core.sim.corridor", namespace, truth_file) as robot,
        _process(logs[0], "decision_core.cli", "run", *options) as gate,
        GateClient(namespace, timeout_s=60.0) as client,
    ):

        def check_processes() -> None:
            for process, log in zip((gate, robot), logs, strict=True):
                if process.poll() is not None:
                    raise BadInput(
                        f"{log}: its process has ended: {log.read_text().strip().splitlines()[-1:]}"
                    )

        scenes = Story(client, check_processes).play()
    truth = json.loads(truth_file.read_text())
    picture.draw(folder / "demo.png", scenes, truth)
    contact = "hit something" if truth["collided"] else "touched nothing"
    print(f"\nThe simulator says that the robot drove {truth['track'][-1][1]:.2f} m and {contact}.")
    print(f"Picture: {folder / 'demo.png'}\nJournal: {folder / 'journal'}")
    print("Give the journal to `decision-gate replay`, `explain` or `report`.")
    return int(any(each.code is Code.REVIEWER_FAILED for scene in scenes for each in scene.decision.reasons))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    folder = Path("out", time.strftime("demo_%Y%m%d_%H%M%S"))
    parser.add_argument("--out", type=Path, default=folder, help="where the picture and the journal go")
    parser.add_argument("--policy", type=Path, default=shipped("examples/demo.yaml"), help="an edited copy")
    args = parser.parse_args(argv)
    try:
        return run(args.out, args.policy)
    except BadInput as error:
        print(f"demo: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())

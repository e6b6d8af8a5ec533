"""Checks an installation from outside the checkout. Arguments: the source tree, the install prefix."""

import subprocess
import sys
import time
from pathlib import Path

import rclpy
from decision_gate.msg import Observation
from tf2_msgs.msg import TFMessage

import decision_core

START_DEADLINE_S = 120


def assert_copied(source, destination):
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    assert files, f"{source} is empty"
    missing = [str(name) for name in files if not (destination / name).is_file()]
    assert not missing, f"{destination} lacks {missing}"


def assert_gate_starts():
    rclpy.init()
    node = rclpy.create_node("probe")
    node.create_publisher(Observation, "probe_observations", 1).publish(Observation())
    node.create_publisher(TFMessage, "tf", 1).publish(TFMessage())
    deadline = time.monotonic() + START_DEADLINE_S
    with subprocess.Popen(["decision-gate", "run"]) as gate:
        try:
            while not node.count_publishers("/cmd_vel"):
                assert gate.poll() is None, "decision-gate run exited"
                assert time.monotonic() < deadline, "decision-gate run never offered cmd_vel"
                rclpy.spin_once(node, timeout_sec=0.1)
        finally:
            gate.terminate()


def main(source, prefix):
    package = Path(decision_core.__file__).parent
    assert package.is_relative_to(prefix), f"{package} is not the installed copy"
    assert_copied(source / "decision_core", package)
    assert_copied(source / "config", package / "config")
    for name in ("config", "launch"):
        assert_copied(source / name, prefix / "share" / "decision_gate" / name)
    subprocess.run(["decision-gate", "check", package / "config" / "mobile_base.yaml"], check=True)
    assert_gate_starts()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

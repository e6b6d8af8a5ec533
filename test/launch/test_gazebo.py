"""The gate between a reckless driver and a robot in Gazebo."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GAZEBO = ROOT / ".venv-gazebo"


@pytest.mark.ros
@pytest.mark.timeout(600)
@pytest.mark.skipif(not (GAZEBO / "bin" / "gz").exists(), reason="Gazebo is not installed: run `make gazebo`")
def test_a_driver_who_crashes_without_the_gate_stops_short_with_it():
    """This crash also tips the robot, which must come to rest before its next run."""
    command = [sys.executable, ROOT / "bench" / "gazebo.py", "--gazebo", GAZEBO, "--json"]
    command += ["--drivers", "reckless", "--runs", "1", "--first-seed", "41"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    ungated, gated = map(json.loads, output.splitlines())
    assert ungated["touched"]
    assert not gated["touched"]
    assert 0 < gated["clearance_m"] < 0.1
    assert gated["distance_m"] > ungated["distance_m"] + 0.3, "it should be free to leave again"

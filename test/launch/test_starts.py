"""The scenarios of starts_launch_test.py on plain processes, for machines without launch_ros."""

import pytest

from support import starts
from support.live import COMMAND

pytestmark = pytest.mark.ros


def plain(launch_file, namespace, policy=None, **parameters):
    words = [*COMMAND, "run", *([f"--policy={policy}"] if policy else [])]
    words += ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in {"shadow": launch_file == "shadow", "discovery_s": 0.0, **parameters}.items():
        words += ["-p", f"{name}:={value}"]
    return words


@pytest.mark.parametrize("scenario", starts.ALL)
def test_start(tmp_path, scenario):
    scenario(tmp_path, plain)

"""`ros2 launch` as a user runs it. test_starts.py runs the same scenarios on plain processes."""

import tempfile
import unittest
from pathlib import Path

from launch import LaunchDescription
from launch_testing.actions import ReadyToTest
from launch_testing.util import KeepAliveProc

from support import starts


def generate_test_description():
    return LaunchDescription([KeepAliveProc(), ReadyToTest()])


def ros2_launch(launch_file, **arguments):
    words = ["ros2", "launch", "decision_gate", f"{launch_file}.launch.py"]
    return [*words, *(f"{name}:={value}" for name, value in arguments.items())]


class TestStarts(unittest.TestCase):
    def run_scenario(self, scenario):
        with tempfile.TemporaryDirectory() as folder:
            scenario(Path(folder), ros2_launch)


for each in starts.ALL:
    setattr(TestStarts, f"test_{each.__name__}", lambda self, scenario=each: self.run_scenario(scenario))

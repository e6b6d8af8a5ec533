"""gate.launch.py, included in another launch. test/ros runs the same scenarios on a plain process."""

import tempfile
import unittest

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes

from support import scenarios
from support.live import Probe, new_namespace

NAMESPACE = new_namespace()
STATE = tempfile.TemporaryDirectory()


def generate_test_description():
    gate = PathJoinSubstitution([FindPackageShare("decision_gate"), "launch", "gate.launch.py"])
    arguments = {"namespace": NAMESPACE, "state": STATE.name}
    return LaunchDescription(
        [IncludeLaunchDescription(gate, launch_arguments=arguments.items()), ReadyToTest()]
    )


class TestScenarios(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.probe = cls.enterClassContext(Probe(NAMESPACE))

    def run_scenario(self, scenario):
        scenarios.settle(self.probe)
        scenario(self.probe)


for each in (*scenarios.CORE, *scenarios.MORE):
    setattr(TestScenarios, f"test_{each.__name__}", lambda self, scenario=each: self.run_scenario(scenario))


@post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_the_gate_exits_cleanly(self, proc_info):
        STATE.cleanup()
        assertExitCodes(proc_info)

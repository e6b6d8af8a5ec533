"""nav2.launch.py around stand-ins for Nav2. test_turtlebot3.py tries its policy on a plain process."""

import tempfile
import unittest
from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare
from launch_testing.actions import ReadyToTest

from support.live import Probe, new_namespace, wait_for

NAMESPACE = new_namespace()
STATE = tempfile.TemporaryDirectory()


def generate_test_description():
    overlay = PathJoinSubstitution([FindPackageShare("decision_gate"), "launch", "nav2.launch.py"])
    bringup = Path(__file__).parent / "nav2" / "bringup.launch.py"
    arguments = {"namespace": NAMESPACE, "state": STATE.name, "bringup": str(bringup)}
    return LaunchDescription(
        [IncludeLaunchDescription(overlay, launch_arguments=arguments.items()), ReadyToTest()]
    )


class TestOverlay(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.probe = cls.enterClassContext(Probe(NAMESPACE))
        cls.probe.expect_active()

    def expect_publisher(self, topic, node):
        def publishers():
            found = self.probe.node.get_publishers_info_by_topic(f"{NAMESPACE}/{topic}")
            return [each.node_name for each in found]

        wait_for(lambda: publishers() == [node], lambda: f"only {node} on {topic}; got {publishers()}")

    def test_the_gate_is_last(self):
        self.expect_publisher("cmd_vel_monitored", "collision_monitor")
        self.expect_publisher("cmd_vel_dock", "docking_server")
        self.expect_publisher("cmd_vel", "decision_gate")

    def test_the_controller_still_passes_the_smoother_and_the_monitor(self):
        self.probe.drive(0.2, topic="cmd_vel_nav")
        self.probe.expect_hold("not_owned", "nav")

    def test_clients_of_the_navigator_reach_the_gate(self):
        self.expect_publisher("nav2/navigate_to_pose/_action/status", "bt_navigator")
        self.expect_publisher("navigate_to_pose/_action/status", "decision_gate")

"""Starts the stand-ins under the names and remappings that Nav2's navigation_launch.py gives its nodes."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

REMAPPINGS = {
    "velocity_smoother": [("cmd_vel", "cmd_vel_nav")],
    "collision_monitor": [],
    "docking_server": [],
    "bt_navigator": [],
}


def generate_launch_description():
    shared = {
        "executable": sys.executable,
        "arguments": [str(Path(__file__).with_name("nodes.py"))],
        "namespace": LaunchConfiguration("namespace"),
    }
    return LaunchDescription([Node(name=name, remappings=own, **shared) for name, own in REMAPPINGS.items()])

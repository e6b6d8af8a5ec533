"""The gate beside a running robot: it decides and records, and sends nothing."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription


def generate_launch_description():
    gate = str(Path(__file__).with_name("gate.launch.py"))
    return LaunchDescription([IncludeLaunchDescription(gate, launch_arguments={"shadow": "true"}.items())])

"""A robot in Gazebo behind the gate, kept to this machine. Drive it on /sim/cmd_vel_teleop."""

import shutil
import sys
from pathlib import Path

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from decision_core.sim.gazebo import install

# A simulated robot's commands and clock must never reach a real one on the same network.
LOOPBACK = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
BRIDGED = [
    "/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock",
    "scan@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan",
    "odom@nav_msgs/msg/Odometry[gz.msgs.Odometry",
    "cmd_vel@geometry_msgs/msg/TwistStamped]gz.msgs.Twist",
]


def end_launch(event, context):
    """Closing Gazebo's window ends the launch, and a crash fails it."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} exited with status {event.returncode}: see its lines above")
    return Shutdown()


def simulation(context):
    folder = LaunchConfiguration("gazebo").perform(context)
    prefix = Path(folder).expanduser().absolute() if folder else None
    if not shutil.which("gz", path=prefix and prefix / "bin"):
        raise RuntimeError(f"{prefix or 'PATH'} has no `gz`: give gazebo:=DIR, as in docs/simulation.md")
    gui = IfCondition(LaunchConfiguration("gui")).evaluate(context)
    if prefix is None and "ros_gz_bridge" in get_packages_with_prefixes():
        bridge = {"package": "ros_gz_bridge", "executable": "parameter_bridge", "arguments": BRIDGED}
    else:
        arguments = ["-m", "decision_core.sim.gazebo", *([f"--gazebo={prefix}"] if prefix else [])]
        bridge = {"executable": sys.executable, "arguments": arguments, "exec_name": "bridge"}
    return [
        ExecuteProcess(
            cmd=[*(install.WINDOWED if gui else install.SERVER), "-r", str(install.WORLD)],
            additional_env=install.activation(prefix),
            output="screen",
            on_exit=end_launch,
        ),
        Node(namespace=LaunchConfiguration("namespace"), output="screen", on_exit=end_launch, **bridge),
    ]


def generate_launch_description():
    gate = str(Path(__file__).with_name("gate.launch.py"))
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="sim", description="The robot's namespace"),
            DeclareLaunchArgument("use_sim_time", default_value="true", description="Age data by /clock"),
            DeclareLaunchArgument("gui", default_value="false", description="Open Gazebo's window"),
            DeclareLaunchArgument(
                "gazebo", default_value="", description="A conda environment with Gazebo; default: on PATH"
            ),
            *(SetEnvironmentVariable(*each) for each in (LOOPBACK | install.isolation()).items()),
            OpaqueFunction(function=simulation),
            IncludeLaunchDescription(gate),
        ]
    )

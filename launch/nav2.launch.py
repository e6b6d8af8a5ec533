"""A robot's own Nav2 launch file, rewired so that the gate is last. Further arguments go to both."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import SetRemap
from launch_ros.substitutions import FindPackageShare

HERE = Path(__file__).parent
TURTLEBOT3 = [FindPackageShare("turtlebot3_navigation2"), "launch", "navigation2.launch.py"]

# Each rule names its node. A bare `cmd_vel` would also win over Nav2's own remappings, and cut out
# the smoother and the collision monitor.
REMAPPINGS = {
    "collision_monitor:cmd_vel": "cmd_vel_monitored",
    "docking_server:cmd_vel": "cmd_vel_dock",
    # Moving the server puts all of its clients behind the gate. Early releases of Jazzy cannot remap an
    # action by its name, only by its parts.
    **{
        f"bt_navigator:navigate_to_pose/_action/{part}": f"nav2/navigate_to_pose/_action/{part}"
        for part in ("send_goal", "get_result", "cancel_goal", "feedback", "status")
    },
}


def generate_launch_description():
    policy = HERE.parent / "config" / "examples" / "turtlebot3.yaml"
    remappings = [SetRemap(source, target) for source, target in REMAPPINGS.items()]
    gate = IncludeLaunchDescription(
        str(HERE / "gate.launch.py"), launch_arguments=[("namespaced_tf", "true")]
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("policy", default_value=str(policy), description="The policy file"),
            DeclareLaunchArgument(
                "bringup",
                default_value=PathJoinSubstitution(TURTLEBOT3),
                description="The launch file that starts Nav2",
            ),
            # In groups, so that the defaults of one do not become the arguments of the other.
            GroupAction([gate]),
            GroupAction([*remappings, IncludeLaunchDescription(LaunchConfiguration("bringup"))]),
        ]
    )

"""The gate: `ros2 launch decision_gate gate.launch.py policy:=FILE`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

PATHS = {
    "policy": "The policy file; default: the shipped mobile_base.yaml",
    "state": "The ledger's folder; default: under ROS_HOME, by namespace",
    "journal": "The journal's folder; default: in the state folder",
}
SWITCHES = {
    "use_sim_time": ("false", "Age data by /clock"),
    "autostart": ("true", "Configure and activate without a lifecycle manager"),
    "shadow": ("false", "Decide and record, but send nothing"),
    "namespaced_tf": ("false", "Read tf and tf_static in the namespace, where Nav2 puts them"),
}


def end_launch(event, context):
    """Only an exception gives `ros2 launch` a failing exit status, which a service manager needs."""
    if context.is_shutdown:
        return None
    if event.returncode < 0:
        raise RuntimeError(f"the gate was killed by signal {-event.returncode}")
    if event.returncode:
        raise RuntimeError(f"the gate exited with status {event.returncode}: its last line above says why")
    return Shutdown(reason="the gate has exited")


def gate(context):
    paths = {name: LaunchConfiguration(name).perform(context) for name in PATHS}
    switches = {name: IfCondition(LaunchConfiguration(name)).evaluate(context) for name in SWITCHES}
    node = Node(
        package="decision_gate",
        executable="decision-gate",
        namespace=LaunchConfiguration("namespace").perform(context) or None,
        # As parameters, paths would be read as YAML, which gives `#` and `: ` a meaning.
        arguments=["run", *(f"--{name}={path}" for name, path in paths.items() if path)],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")] if switches.pop("namespaced_tf") else [],
        parameters=[switches],
        output="screen",
        on_exit=end_launch,
    )
    return [node]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in PATHS.items()
            ),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's namespace"),
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in SWITCHES.items()
            ),
            OpaqueFunction(function=gate),
        ]
    )

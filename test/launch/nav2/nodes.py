"""One stand-in for a node of Nav2, with the endpoints that the real one of its name has."""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import TwistStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer
from rclpy.executors import ExternalShutdownException

RELAYS = {
    "velocity_smoother": ("cmd_vel", "cmd_vel_smoothed"),
    "collision_monitor": ("cmd_vel_smoothed", "cmd_vel"),
}


def main():
    rclpy.init()
    node = rclpy.create_node("unnamed")
    if node.get_name() == "bt_navigator":
        ActionServer(node, NavigateToPose, "navigate_to_pose", lambda _: NavigateToPose.Result())
    elif node.get_name() == "docking_server":
        node.create_publisher(TwistStamped, "cmd_vel", 1)
    else:
        source, target = RELAYS[node.get_name()]
        publisher = node.create_publisher(TwistStamped, target, 1)
        node.create_subscription(TwistStamped, source, publisher.publish, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()

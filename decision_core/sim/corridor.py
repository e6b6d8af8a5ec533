"""An ir-sim robot in a corridor, as a ROS node: `cmd_vel` in; `scan` and `odom` out."""

import json
import sys
import time
from contextlib import redirect_stdout, suppress
from io import StringIO
from math import cos, inf, sin
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from std_srvs.srv import SetBool

WORLD = Path(__file__).with_name("corridor.yaml")
_STEP_S = 0.05
_COMMAND_TIMEOUT_S = 0.5
_BOX_AHEAD_M = 0.6
_BOX_AWAY = (0.0, -2.0, 0.0)


class Corridor(Node):
    """The services `box` and `lidar` put a box in the robot's way, and switch its lidar."""

    def __init__(self, namespace: str) -> None:
        super().__init__("corridor", namespace=namespace)
        with redirect_stdout(StringIO()):  # it complains of each window system that it cannot find
            import irsim

            self._world = irsim.make(str(WORLD), display=False, disable_all_plot=True, log_level="ERROR")
        self._command, self._commanded_s, self._lidar_on = (0.0, 0.0), -inf, True
        self._track: list[tuple[float, ...]] = []
        self._boxes: list[Any] = []
        self._looks: list[str] = []
        self._scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._odometry = self.create_publisher(Odometry, "odom", qos_profile_sensor_data)
        self.create_subscription(TwistStamped, "cmd_vel", self._drive, 1)
        self.create_subscription(String, "camera/look", lambda order: self._looks.append(order.data), 10)
        self.create_service(SetBool, "box", self._place_box)
        self.create_service(SetBool, "lidar", self._switch_lidar)
        self.create_timer(_STEP_S, self._step)

    def _drive(self, message: Any) -> None:
        self._command, self._commanded_s = (message.twist.linear.x, message.twist.angular.z), time.monotonic()

    def _place_box(self, request: Any, response: Any) -> Any:
        box, (x_m, y_m, _) = self._world.obstacle_list[-1], self._world.robot.state[:3, 0]
        box.set_state([x_m + _BOX_AHEAD_M, y_m, 0.0] if request.data else list(_BOX_AWAY))
        if request.data:
            self._boxes.append(box.vertices.T.tolist())
        return response

    def _switch_lidar(self, request: Any, response: Any) -> Any:
        self._lidar_on = request.data
        return response

    def _step(self) -> None:
        live = time.monotonic() - self._commanded_s < _COMMAND_TIMEOUT_S
        self._world.step(np.reshape(self._command if live else (0.0, 0.0), (2, 1)))
        robot, stamp = self._world.robot, self.get_clock().now().to_msg()
        x_m, y_m, yaw_rad = map(float, robot.state[:3, 0])
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = stamp, "odom"
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y = x_m, y_m
        pose.orientation.z, pose.orientation.w = sin(yaw_rad / 2), cos(yaw_rad / 2)
        twist.linear.x, twist.angular.z = map(float, robot.velocity[:2, 0])
        self._odometry.publish(odometry)
        self._track.append((time.time(), x_m, y_m, twist.linear.x))
        if self._lidar_on:
            seen = self._world.get_lidar_scan()
            shape = ("angle_min", "angle_max", "angle_increment", "range_min", "range_max")
            scan = LaserScan(**{name: float(seen[name]) for name in shape})
            scan.header.stamp, scan.header.frame_id = stamp, "base_link"
            scan.ranges = np.where(seen["ranges"] < seen["range_max"], seen["ranges"], inf).tolist()
            self._scans.publish(scan)

    def truth(self) -> dict[str, Any]:
        """What really happened, whatever the gate believed."""
        return {
            "fixed": [each.vertices.T.tolist() for each in self._world.obstacle_list[:-1]],
            "boxes": self._boxes,
            "track": self._track,
            "looks": self._looks,
            "collided": bool(self._world.robot.collision),
        }


def main(namespace: str, truth_file: str) -> None:
    rclpy.init(args=[])
    node = Corridor(namespace)
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node)
    except Exception:
        if rclpy.ok():  # otherwise a signal ended the context in the middle of a callback
            raise
    Path(truth_file).write_text(json.dumps(node.truth()))


if __name__ == "__main__":
    main(*sys.argv[1:])

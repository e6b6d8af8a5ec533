"""The four topics of the robot between Gazebo and ROS, for machines without ros_gz_bridge."""

import signal
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped
from gz import transport14
from gz.msgs11 import clock_pb2, laserscan_pb2, odometry_pb2, twist_pb2
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header


def ros_time(time: Any) -> Any:
    return Time(sec=time.sec, nanosec=time.nsec)


def gz_twist(forward_mps: float, turn_radps: float) -> Any:
    return twist_pb2.Twist(linear={"x": forward_mps}, angular={"z": turn_radps})


class Sensors:
    """Each method publishes one of Gazebo's messages in ROS."""

    def __init__(self, node: Node) -> None:
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._scan = node.create_publisher(LaserScan, "scan", 1)
        self._odometry = node.create_publisher(Odometry, "odom", 1)

    def clock(self, time: Any) -> None:
        self._clock.publish(Clock(clock=ros_time(time)))

    def scan(self, scan: Any) -> None:
        same = {name: getattr(scan, name) for name in ("angle_min", "angle_max", "range_min", "range_max")}
        header = Header(stamp=ros_time(scan.header.stamp), frame_id=scan.frame)
        self._scan.publish(
            LaserScan(header=header, angle_increment=scan.angle_step, ranges=list(scan.ranges), **same)
        )

    def odometry(self, odometry: Any) -> None:
        header = Header(stamp=ros_time(odometry.header.stamp), frame_id="odom")
        message = Odometry(header=header, child_frame_id="base_link")
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y = odometry.pose.position.x, odometry.pose.position.y
        pose.orientation.z, pose.orientation.w = odometry.pose.orientation.z, odometry.pose.orientation.w
        twist.linear.x, twist.angular.z = odometry.twist.linear.x, odometry.twist.angular.z
        self._odometry.publish(message)


def run() -> None:
    # rclpy's own handlers would end the context while Gazebo's threads still publish.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, gazebo = rclpy.create_node("gazebo_bridge"), transport14.Node()
    sensors, wheels = Sensors(node), gazebo.advertise("/cmd_vel", twist_pb2.Twist)
    gazebo.subscribe(clock_pb2.Clock, "/clock", lambda clock: sensors.clock(clock.sim))
    gazebo.subscribe(laserscan_pb2.LaserScan, "/scan", sensors.scan)
    gazebo.subscribe(odometry_pb2.Odometry, "/odom", sensors.odometry)

    def drive(command: Any) -> None:
        wheels.publish(gz_twist(command.twist.linear.x, command.twist.angular.z))

    node.create_subscription(TwistStamped, "cmd_vel", drive, 1)
    while not signals:
        rclpy.spin_once(node, timeout_sec=0.1)
    for topic in gazebo.subscribed_topics():
        gazebo.unsubscribe(topic)
    # `ros2 launch` repeats a terminal's Ctrl-C, which may come after Python has dropped its handlers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

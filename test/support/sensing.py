"""ROS messages as a bag reader gives them, and a mobile base that feeds them to the real engine."""

from math import cos, inf, pi, sin, tau

import numpy as np
from rosbags.typesys import Stores, get_typestore

from decision_core import events as ev
from decision_core.effects import Drive
from decision_core.messages.converter import Converter
from decision_core.messages.subscriptions import subscriptions
from decision_core.motion.coverage import Coverage, pack_points
from support.harness import Harness

TYPES = get_typestore(Stores.ROS2_JAZZY)
BASE = {
    "radius_m": 0.2,
    "max_speed_mps": 0.5,
    "max_turn_radps": 1.5,
    "layers": {"teleop": {"topic": "teleop", "priority": 100}, "nav": {"topic": "nav", "priority": 10}},
    "sources": {"scan": {"topic": "scan"}},
}


def msg(type_name, *values, **fields):
    return TYPES.types[type_name.replace("/", "/msg/")](*values, **fields)


def to_bytes(message, little_endian=True):
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def header(stamp_s, frame="base_link"):
    sec, nanosec = divmod(round(stamp_s * 1e9), 10**9)
    return msg("std_msgs/Header", msg("builtin_interfaces/Time", sec, nanosec), frame)


def twist(forward=0.0, sideways=0.0, turn=0.0, up=0.0):
    vector = TYPES.types["geometry_msgs/msg/Vector3"]
    return msg("geometry_msgs/Twist", vector(forward, sideways, up), vector(0.0, 0.0, turn))


def odometry(stamp_s, velocity=ev.ZERO, pose=ev.ZERO):
    rotation = msg("geometry_msgs/Quaternion", 0.0, 0.0, sin(pose[2] / 2), cos(pose[2] / 2))
    at = msg("geometry_msgs/Pose", msg("geometry_msgs/Point", pose[0], pose[1], 0.0), rotation)
    return msg(
        "nav_msgs/Odometry",
        header(stamp_s, "odom"),
        "base_link",
        msg("geometry_msgs/PoseWithCovariance", at, np.zeros(36)),
        msg("geometry_msgs/TwistWithCovariance", twist(*velocity), np.zeros(36)),
    )


def scan(stamp_s, ranges, frame="base_link", first_rad=-pi, step_rad=None, **fields):
    step_rad = tau / len(ranges) if step_rad is None else step_rad
    fields = {
        "angle_min": first_rad,
        "angle_max": first_rad + step_rad * (len(ranges) - 1),
        "angle_increment": step_rad,
        "range_min": 0.05,
        "range_max": 10.0,
    } | fields
    fields = {name: float(np.float32(value)) for name, value in fields.items()}
    arrays = {"ranges": np.array(ranges, np.float32), "intensities": np.empty(0, np.float32)}
    return msg(
        "sensor_msgs/LaserScan", header(stamp_s, frame), time_increment=0.0, scan_time=0.1, **fields, **arrays
    )


def ranges_with(value, first_deg, last_deg, elsewhere=4.0):
    """360 beams from -180 degrees, with `value` between two bearings."""
    return [
        value if (deg - first_deg) % 360 <= last_deg - first_deg else elsewhere for deg in range(-180, 180)
    ]


def cloud(stamp_s, xyz, frame="base_link", **fields):
    rows = np.zeros((len(xyz), 4), "<f4")
    rows[:, :3] = np.reshape(xyz, (-1, 3))
    fields = {
        "height": 1,
        "width": len(rows),
        "fields": [msg("sensor_msgs/PointField", axis, 4 * i, 7, 1) for i, axis in enumerate("xyz")],
        "is_bigendian": False,
        "point_step": 16,
        "row_step": rows.nbytes,
        "data": rows.view(np.uint8).ravel(),
        "is_dense": False,
    } | fields
    return msg("sensor_msgs/PointCloud2", header(stamp_s, frame), **fields)


def transforms(stamp_s, parent, child, x=0.0, y=0.0, z=0.0, yaw=0.0, rotation=None):
    rotation = msg("geometry_msgs/Quaternion", *(rotation or (0.0, 0.0, sin(yaw / 2), cos(yaw / 2))))
    transform = msg("geometry_msgs/Transform", msg("geometry_msgs/Vector3", x, y, z), rotation)
    link = msg("geometry_msgs/TransformStamped", header(stamp_s, parent), child, transform)
    return msg("tf2_msgs/TFMessage", [link])


def sensed(now_s, points=(), source="scan"):
    """A reading that sees 10 m all round, with obstacles at the (x, y) given."""
    packed = pack_points(np.array([complex(*point) for point in points], complex))
    return ev.Sensed(source, now_s, packed, Coverage(0j, 10.0).pack())


def codes(reasons):
    return [(str(reason.code), reason.subject) for reason in reasons]


class Robot(Harness):
    """`base` overrides parts of a round differential base; `policy` is a policy, or its other sections."""

    def __init__(self, policy=None, **base):
        policy = {} if policy is None else policy
        super().__init__({**policy, "base": BASE | base} if isinstance(policy, dict) else policy)
        self.converter = Converter(self.policy)
        self._subscriptions = {each.name: each for each in subscriptions(self.policy)}
        self.lane = self.engine.motion

    def publish(self, name, message):
        inputs = self.converter.convert(self._subscriptions[name], message, self.ros_s)
        return [effect for item in inputs for effect in self.send(item)]

    def feel(self, velocity=ev.ZERO, pose=ev.ZERO):
        return self.send(ev.Odometry(self.ros_s, velocity, pose))

    def look(self, *points, measured=ev.ZERO):
        """Fresh odometry, and a scan with obstacles at these points."""
        return self.feel(measured) + self.send(sensed(self.ros_s, points))

    def scan(self, ranges=(inf,) * 360, **fields):
        return self.feel() + self.publish("scan", scan(self.ros_s, ranges, **fields))

    def ask(self, forward=0.0, turn=0.0, sideways=0.0, layer="nav", **fields):
        """The `Drive` that a command gives, if any."""
        effects = self.send(ev.Command(layer, (forward, sideways, turn), **fields))
        return next((effect for effect in effects if isinstance(effect, Drive)), None)

    @property
    def last(self):
        return self.of(Drive)[-1]

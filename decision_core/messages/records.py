"""The parts of the frequent messages that the gate reads. `cdr` makes the same records from bytes."""

from math import atan2, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decision_core.events import Command, Odometry, Velocity
from decision_core.messages.fields import seconds, stamp_of
from decision_core.world.frames import Link, Transform

INVALID: Velocity = (nan, nan, nan)


class Scan(NamedTuple):
    stamp_s: float
    frame: str
    first_rad: float
    last_rad: float
    step_rad: float
    min_m: float
    max_m: float
    ranges_m: NDArray[np.float32]


class Cloud(NamedTuple):
    """`fields` gives each name's offset and PointField datatype."""

    stamp_s: float
    frame: str
    height: int
    width: int
    fields: dict[str, tuple[int, int]]
    big_endian: bool
    point_step: int
    row_step: int
    data: memoryview


def planar(axes: tuple[float, ...]) -> Velocity:
    """From a Twist's six axes. An unused axis that is not finite still shows that the sender is broken."""
    x, y, z, roll, pitch, yaw = axes
    return (
        (x, y, yaw)
        if (x - x) + (y - y) + (z - z) + (roll - roll) + (pitch - pitch) + (yaw - yaw) == 0
        else INVALID
    )


def odometry_from(stamp_s: float, pose: tuple[float, ...], velocity: Velocity) -> Odometry:
    x_m, y_m, _, x, y, z, w = pose
    return Odometry(stamp_s, velocity, (x_m, y_m, atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)))


def _xyz(vector: Any) -> tuple[float, float, float]:
    return float(vector.x), float(vector.y), float(vector.z)


def _pose(position: Any, rotation: Any) -> tuple[float, ...]:
    return (*_xyz(position), *_xyz(rotation), float(rotation.w))


def command(layer: str, message: Any, waited_s: float) -> Command:
    twist = getattr(message, "twist", message)
    return Command(layer, planar(_xyz(twist.linear) + _xyz(twist.angular)), stamp_of(message), waited_s)


def odometry(message: Any) -> Odometry:
    pose, twist = message.pose.pose, message.twist.twist
    velocity = float(twist.linear.x), float(twist.linear.y), float(twist.angular.z)
    return odometry_from(seconds(message.header.stamp), _pose(pose.position, pose.orientation), velocity)


def scan(message: Any) -> Scan:
    angles_rad = float(message.angle_min), float(message.angle_max), float(message.angle_increment)
    bounds_m = float(message.range_min), float(message.range_max)
    ranges_m = np.asarray(message.ranges, np.float32)
    return Scan(seconds(message.header.stamp), message.header.frame_id, *angles_rad, *bounds_m, ranges_m)


def cloud(message: Any) -> Cloud:
    data = bytes(message.data) if isinstance(message.data, list) else message.data
    return Cloud(
        seconds(message.header.stamp),
        message.header.frame_id,
        int(message.height),
        int(message.width),
        {field.name: (int(field.offset), int(field.datatype)) for field in message.fields},
        bool(message.is_bigendian),
        int(message.point_step),
        int(message.row_step),
        memoryview(data),
    )


def links(message: Any) -> list[Link]:
    return [
        Link(
            each.header.frame_id,
            each.child_frame_id,
            seconds(each.header.stamp),
            Transform(*_pose(each.transform.translation, each.transform.rotation)),
        )
        for each in message.transforms
    ]

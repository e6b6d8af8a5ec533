"""Small recordings, written with rosbags. A record is (time of receipt in seconds, topic, message)."""

import dataclasses
from functools import cache
from math import cos, sin, tau

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from decision_core.audit.bags.run import audit_bag
from decision_core.storage.policy_data import with_settings
from decision_core.storage.policy_file import load_policy, shipped
from support.sensing import TYPES, header, msg, odometry, ranges_with, scan, transforms, twist

START_S = 1_700_000_000.0
FORMS = {
    "sqlite3": (rosbag2.StoragePlugin.SQLITE3, None),
    "mcap": (rosbag2.StoragePlugin.MCAP, None),
    "zstd_file": (rosbag2.StoragePlugin.SQLITE3, rosbag2.CompressionMode.FILE),
    "zstd_mcap_file": (rosbag2.StoragePlugin.MCAP, rosbag2.CompressionMode.FILE),
    "zstd_messages": (rosbag2.StoragePlugin.SQLITE3, rosbag2.CompressionMode.MESSAGE),
    "zstd_chunks": (rosbag2.StoragePlugin.MCAP, rosbag2.CompressionMode.STORAGE),
}


def write_bag(path, records, form="sqlite3", types=TYPES):
    if form == "ros1":
        path, declared = path.with_suffix(".bag"), get_typestore(Stores.ROS1_NOETIC)
        declared.register({"tf2_msgs/msg/TFMessage": TYPES.fielddefs["tf2_msgs/msg/TFMessage"]})
        writer = rosbag1.Writer(path)
    else:
        declared, (storage, compression) = types, FORMS[form]
        writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
        if compression:
            writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time_s, topic, message in records:
            name, data = message if isinstance(message, tuple) else (message.__msgtype__, None)
            if (topic, name) not in connections:
                connections[topic, name] = writer.add_connection(topic, name, typestore=declared)
            if data is None:
                data = types.serialize_cdr(message, name)
                data = types.cdr_to_ros1(data, name) if form == "ros1" else data
            writer.write(connections[topic, name], round(time_s * 1e9), data)
    return path


def stamped(stamp_s, *velocity):
    return msg("geometry_msgs/TwistStamped", header(stamp_s), twist(*velocity))


def clock(now_s):
    return msg("rosgraph_msgs/Clock", header(now_s).stamp)


def drive(seconds=4.0, start_s=START_S, ranges=None, command=None, base="base_link", yaw=0.0):
    """Ten times a second: odometry, a scan and a command. By default, 10 are too fast and then 10 blocked."""
    yield start_s, "/tf_static", transforms(start_s, base, "laser", yaw=yaw)
    for step in range(round(seconds * 10)):
        now_s, second = start_s + step / 10, step // 10
        wall = ranges_with(0.24 if second == 2 else 4.0, -20, 20)
        odom = odometry(now_s, pose=(step * 0.03, 0.0, 0.0))
        yield now_s + 0.001, "/odom", dataclasses.replace(odom, child_frame_id=base)
        if (seen := ranges(step) if ranges else wall) is not None:
            yield now_s + 0.002, "/scan", scan(now_s, seen, "laser")
        if asked := command(step, now_s) if command else twist(0.8 if second == 1 else 0.3):
            yield now_s + 0.003, "/cmd_vel", asked


def room_drive(seconds):
    """Circles in a 4 m room, grazing a wall: 360 beams at 10 Hz, commands at 20, odometry and /tf at 30."""
    yield START_S, "/tf_static", transforms(START_S, "base_link", "laser", x=0.1)
    bearings = np.arange(360) * tau / 360 - tau / 2
    for step in range(round(seconds * 60)):
        now_s, yaw = START_S + step / 60, step / 60 * 0.3
        x, y = sin(yaw), 0.74 - cos(yaw)
        if step % 2 == 0:
            yield now_s, "/odom", odometry(now_s, (0.3 + 0.001 * sin(step), 0.0, 0.3), (x, y, yaw))
            yield now_s, "/tf", transforms(now_s, "odom", "base_link", x, y, yaw=yaw)
        if step % 6 == 0:
            ways, at = np.array([np.cos(bearings + yaw), np.sin(bearings + yaw)]), [[x], [y]]
            ranges = ((np.sign(ways) * 2 - at) / np.where(ways, ways, 1e-9)).min(axis=0)
            yield now_s, "/scan", scan(now_s, ranges, "laser")
        if step % 3 == 0:
            yield now_s, "/cmd_vel", twist(0.3 + 0.001 * cos(step), 0.0, 0.3)


def audit(bag, settings=None, options=None):
    """Under the default policy, with some settings changed."""
    return audit_bag(bag, with_settings(_default_policy(), settings or {}), options)


@cache
def _default_policy():
    return load_policy(shipped("mobile_base.yaml"))


def counts(result):
    assert result.commands == result.passed + result.limited + result.stopped
    return result.passed, result.limited, result.stopped

"""False stops on real robots' recordings, under the default policy."""

from collections import Counter
from pathlib import Path

import pytest
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from decision_core.effects import Drive
from decision_core.storage.policy_file import load_policy
from support.sensing import Robot

NAMES = {"/scan": "scan", "/odom": "odom", "/tf": "tf", "/tf_static": "tf_static", "/cmd_vel": "nav"}


def changes(bag):
    """For each command, the first cause that changed it, or None."""
    robot, found = Robot(load_policy(Path(__file__).parents[2] / "config" / "mobile_base.yaml")), Counter()
    with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        for connection, time_ns, data in reader.messages([c for c in reader.connections if c.topic in NAMES]):
            robot.ros_s = robot.steady_s = time_ns / 1e9
            effects = robot.publish(NAMES[connection.topic], reader.deserialize(data, connection.msgtype))
            if connection.topic == "/cmd_vel":
                (drive,) = (effect for effect in effects if isinstance(effect, Drive))
                found[None if drive.velocity == drive.requested else drive.reasons[0].code] += 1
    return found


@pytest.mark.parametrize(
    ("bag", "expected"),
    [
        ("neato_drive_square", {None: 365}),
        ("neato_test_bag", {None: 287, "stale": 104}),
        ("neato_obstacle_avoider", {None: 15, "speed_limit": 72, "obstacle": 1}),
    ],
)
def test_a_recorded_drive_is_changed_only_for_cause(shared_data, bag, expected):
    assert changes(shared_data / "bags" / bag) == expected

"""The generated interfaces load, and the stand-ins for upstream packages keep upstream's wire layout."""

import importlib
import os
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.ros


def test_dds_stays_on_loopback_in_a_test_domain():
    assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert int(os.environ["ROS_DOMAIN_ID"]) >= 40


def test_reinstalling_the_project_would_leave_the_interfaces():
    """`make demo` after `make test` does that, and uv removes what any metadata of that name claims."""
    assert not list(Path(sysconfig.get_path("purelib")).glob("decision_gate-*.egg-info"))


@pytest.mark.jazzy
def test_tf_message_is_read_by_an_independent_decoder():
    from geometry_msgs.msg import TransformStamped
    from rclpy.serialization import serialize_message
    from rosbags.typesys import Stores, get_typestore
    from tf2_msgs.msg import TFMessage

    mount = TransformStamped(child_frame_id="laser")
    mount.transform.translation.x = 0.25
    data = serialize_message(TFMessage(transforms=[mount]))

    (read,) = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, "tf2_msgs/msg/TFMessage").transforms
    assert (read.child_frame_id, read.transform.translation.x) == ("laser", 0.25)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("control_msgs.action", "FollowJointTrajectory"),
        ("control_msgs.action", "GripperCommand"),
        ("nav2_msgs.action", "NavigateToPose"),
        ("vision_msgs.msg", "Detection2DArray"),
        ("vision_msgs.msg", "Detection3DArray"),
    ],
)
def test_stand_in_survives_serialisation(module, name):
    from rclpy.serialization import deserialize_message, serialize_message

    interface = getattr(importlib.import_module(module), name)
    message_type = getattr(interface, "Goal", interface)
    assert deserialize_message(serialize_message(message_type()), message_type) == message_type()

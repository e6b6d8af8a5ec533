"""Outgoing messages take exactly what fits their type."""

import pytest

from decision_core.policy.skills import Skill
from decision_core.reasons import BadInput
from decision_core.ros.interfaces import build, check_templates, load_type

pytestmark = [pytest.mark.ros, pytest.mark.jazzy]
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


def test_nested_fields_and_arrays_are_filled():
    fields = {"joint_names": ["肘"], "points": [{"positions": [1, 0.5], "time_from_start": {"sec": 2}}]}
    message = build(load_type(TRAJECTORY), fields)
    (point,) = message.points
    assert (message.joint_names, list(point.positions), point.time_from_start.sec) == (["肘"], [1.0, 0.5], 2)


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("std_msgs/msg/Int8", {"data": 128}, "data should be int8, not 128"),
        ("std_msgs/msg/UInt64", {"data": -1}, "should be uint64"),
        ("std_msgs/msg/Int32", {"data": 1.0}, "should be int32"),
        ("std_msgs/msg/Int32", {"data": True}, "should be int32"),
        ("std_msgs/msg/Bool", {"data": 1}, "should be boolean"),
        ("std_msgs/msg/Float32", {"data": 1e39}, "should be float"),
        ("std_msgs/msg/String", {"data": "go\0 not"}, "without NUL"),
        ("std_msgs/msg/String", "text", "should be the fields of a String"),
        ("geometry_msgs/msg/PoseWithCovariance", {"covariance": [0.0]}, "should have 36 items, not 1"),
        ("shape_msgs/msg/SolidPrimitive", {"dimensions": [1] * 4}, "at most 3 items"),
        (TRAJECTORY, {"points": [{"positions": ["1"]}]}, r"message.points.0.positions.0 should be double"),
        (TRAJECTORY, {"pionts": []}, "did you mean `points`"),
    ],
)
def test_what_does_not_fit_is_refused_by_field(kind, fields, cause):
    with pytest.raises(BadInput, match=cause):
        build(load_type(kind), fields)


def skill(message):
    params = {"angle": {"min": 0, "max": 1}, "path": {"type": "message"}}
    target = {"topic": "arm", "type": TRAJECTORY, "message": message}
    return Skill.model_validate({"description": "Move", "params": params, "target": target})


def test_a_template_is_checked_as_far_as_it_can_be_before_it_is_filled():
    check_templates("move", skill("{path}"))
    check_templates("move", skill({"points": ["{path}", {"positions": ["{angle}", "{path.x}"]}]}))
    with pytest.raises(BadInput, match=r"skills.move.target.message.header.stamp.sec should be int32"):
        check_templates("move", skill({"header": {"stamp": {"sec": "{angle}"}}}))

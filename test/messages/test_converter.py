"""ROS messages, as objects and as bytes, become the right inputs or a named fault."""

from math import inf, isnan, nan, pi, radians
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from decision_core import events as ev
from decision_core.messages.cdr import TwistWriter
from decision_core.messages.converter import Converter
from decision_core.messages.fields import field_at
from decision_core.messages.subscriptions import TWIST, Qos, subscriptions
from decision_core.motion.coverage import ALL, Coverage, between, unpack_points
from decision_core.policy.root import Policy
from support.sensing import BASE, cloud, header, msg, odometry, ranges_with, scan, to_bytes, transforms, twist

NOW_S = 100.0
BATTERY = {"topic": "battery", "type": "sensor_msgs/msg/BatteryState", "timeout_s": 5}
SOURCES = {
    "scan": {"topic": "scan"},
    "cloud": {"kind": "cloud", "topic": "cloud"},
    "sonar": {"kind": "range", "topic": "sonar"},
    "bumper": {"kind": "bumper", "topic": "bumper", "timeout_s": None},
}
POLICY = {
    "stops": {"estop": {"topic": "estop"}},
    "facts": {"percent": BATTERY | {"field": "percentage"}, "cells": BATTERY | {"field": "cell_voltage"}},
    "zones": {"kitchen": {"polygon_m": [[0, 0], [1, 0], [1, 1]]}},
    "observers": {"scene": {"topic": "observations"}, "floor": {"topic": "floor", "type": "String"}},
}


class Topics:
    def __init__(self, **sources):
        base = BASE | {"sources": {name: each | sources.get(name, {}) for name, each in SOURCES.items()}}
        self.policy = Policy.model_validate(POLICY | {"base": base})
        self.converter = Converter(self.policy)
        self.by_name = {each.name: each for each in subscriptions(self.policy)}

    def __call__(self, name, message):
        return self.converter.convert(self.by_name[name], message, NOW_S)

    def raw(self, name, data):
        return self.converter.convert_raw(self.by_name[name], data, NOW_S)


def points_of(sensed):
    assert sensed.fault is None
    return unpack_points(sensed.points).tolist()


SAMPLES = [
    ("nav", msg("geometry_msgs/TwistStamped", header(99.5, "a_frame"), twist(0.1, 0.2, 0.3))),
    ("odom", odometry(99.5, (0.1, 0.2, 0.3), (1.0, 2.0, 3.0))),
    ("scan", scan(99.5, ranges_with(nan, 10, 60, elsewhere=1.5))),
    ("cloud", cloud(99.5, [(1, 0, 0.5), (0, 1, 0.5)])),
    ("tf", transforms(99.5, "map", "base_link", 1.0, 2.0)),
]


@pytest.mark.parametrize("little_endian", [True, False])
@pytest.mark.parametrize(("name", "message"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_bytes_and_objects_give_the_same_input(name, message, little_endian):
    (expected,) = Topics()(name, message)
    assert expected.stamp_s == 99.5
    assert Topics().raw(name, to_bytes(message, little_endian)) == [expected]


@pytest.mark.parametrize(("name", "message"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_damaged_bytes_never_raise(name, message):
    topics, random, data = Topics(), Random(0), to_bytes(message)
    for _ in range(300):
        damaged = bytearray(data[: random.choice([len(data), random.randrange(len(data))])])
        for _ in range(3 if damaged else 0):
            damaged[random.randrange(min(len(damaged), 120))] = random.choice(
                [0, 127, 255, random.randrange(256)]
            )
        assert len(topics.raw(name, bytes(damaged))) <= 1


def test_a_message_of_the_wrong_shape_gets_the_cautious_reading():
    topics = Topics()
    assert isnan(topics("nav", object())[0].velocity[0])
    assert isnan(topics("odom", object())[0].velocity[0])
    assert [topics(name, object())[0].fault.code for name in ("scan", "cloud", "sonar")] == [
        "invalid_data"
    ] * 3
    assert topics("estop", object()) == [ev.Signal("estop", True)]
    assert topics("bumper", object()) == [ev.Touched("bumper", None)]
    assert topics("percent", object()) == [ev.FactsRead({"percent": None, "cells": None})]


def test_commands_carry_their_stamp_unless_it_is_zero():
    topics, expected = Topics(), [ev.Command("nav", (0.1, 0.2, 0.3))]
    plain = twist(0.1, 0.2, 0.3)
    assert topics("nav", plain) == expected
    assert topics("nav", msg("geometry_msgs/TwistStamped", header(0), plain)) == expected
    assert (
        topics.converter.convert_raw(replace(topics.by_name["nav"], type=TWIST), to_bytes(plain), NOW_S)
        == expected
    )
    assert isnan(topics("nav", twist(0.1, up=inf))[0].velocity[0])


def test_odometry_gives_the_yaw():
    assert Topics()("odom", odometry(NOW_S, pose=(1.0, 2.0, -3.0)))[0].pose == pytest.approx((1, 2, -3))


@pytest.mark.parametrize("frame", ["a", "odo", "base", "base_link", "机器人"])
def test_outgoing_bytes_are_what_a_serialiser_writes(frame):
    plain = twist(0.1, -0.2, 0.3)
    stamped = msg("geometry_msgs/TwistStamped", header(12.25, frame), plain)
    assert TwistWriter("TwistStamped", frame).write((0.1, -0.2, 0.3), 12.25) == to_bytes(stamped)
    assert TwistWriter("Twist", frame).write((0.1, -0.2, 0.3), 12.25) == to_bytes(plain)


@pytest.mark.parametrize(
    "fields",
    [
        {"angle_increment": 0.0},
        {"angle_increment": nan},
        {"angle_increment": 1e-30},
        {"angle_increment": 1.0},
        {"angle_min": -inf},
        {"angle_max": 1e30},
        {"range_max": nan},
        {"range_max": 0.0},
        {"range_min": -1.0},
    ],
    ids=str,
)
def test_absurd_scan_metadata_is_refused(fields):
    assert Topics()("scan", scan(NOW_S, [1.0] * 360, **fields))[0].fault.code == "invalid_data"


@pytest.mark.parametrize(
    "fields",
    [{"width": 2**32 - 1, "height": 2**32 - 1}, {"width": 3}, {"point_step": 0}, {"fields": []}],
    ids=str,
)
def test_absurd_cloud_metadata_is_refused(fields):
    assert Topics()("cloud", cloud(NOW_S, [(1, 0, 0.5)] * 2, **fields))[0].fault.code == "invalid_data"


LEFT_ONLY = ranges_with(1.0, 90, 90, elsewhere=inf)


def test_a_mount_comes_from_tf_across_branches():
    topics = Topics()
    assert topics("scan", scan(NOW_S, LEFT_ONLY, "laser"))[0].fault.code == "no_transform"
    topics("tf_static", transforms(0, "footprint", "base_link", x=0.1))
    topics("tf_static", transforms(0, "/footprint", "laser", x=0.3, yaw=pi))
    assert points_of(topics("scan", scan(NOW_S, LEFT_ONLY, "/laser"))[0]) == [pytest.approx(0.2 - 1j)]
    topics("tf_static", transforms(0, "footprint", "laser", x=0.5))
    topics.converter = Converter(topics.policy, topics.converter)
    assert points_of(topics("scan", scan(NOW_S, LEFT_ONLY, "laser"))[0]) == [pytest.approx(0.4 + 1j)]


@pytest.mark.parametrize(
    "link",
    [
        transforms(NOW_S - 0.6, "base_link", "laser"),
        transforms(NOW_S, "base_link", "laser", x=nan),
        transforms(NOW_S, "base_link", "laser", rotation=(0.0, 0.0, 0.0, 0.0)),
        transforms(NOW_S, "laser", "laser"),
    ],
    ids=["stale", "nan", "no rotation", "loop"],
)
def test_an_unusable_transform_is_unknown(link):
    topics = Topics()
    topics("tf", link)
    assert topics("scan", scan(NOW_S, LEFT_ONLY, "laser"))[0].fault.code == "no_transform"


def test_an_upside_down_lidar_is_mirrored_with_its_blind_sector():
    ranges = [nan if 20 <= deg <= 50 else 1.0 if deg == 90 else inf for deg in range(-180, 180)]
    (sensed,) = Topics(scan={"mount": {"roll_rad": pi}})("scan", scan(NOW_S, ranges, "any"))
    assert points_of(sensed) == [pytest.approx(-1j)]
    assert Coverage.unpack(sensed.coverage).blind == between(radians(-50), radians(-20))


def test_a_tilted_lidar_does_not_take_the_floor_for_an_obstacle():
    topics = Topics(scan={"mount": {"z_m": 0.5, "pitch_rad": pi / 6}})
    (sensed,) = topics("scan", scan(NOW_S, [1.0, 0.5, 1.0], first_rad=-0.01, step_rad=0.01))
    assert points_of(sensed) == [pytest.approx(0.433, abs=1e-3)]


def test_a_cloud_keeps_what_is_between_floor_and_ceiling():
    topics = Topics()
    topics("tf_static", transforms(0, "base_link", "optical", x=0.1, z=0.5, rotation=(-0.5, 0.5, -0.5, 0.5)))
    right_down_forward = [(0.2, 0.0, 1.0), (0.0, 0.49, 0.8), (0.0, -1.6, 0.8), (nan, nan, nan), (0, 0, 0)]
    assert points_of(topics("cloud", cloud(NOW_S, right_down_forward, "optical"))[0]) == [
        pytest.approx(1.1 - 0.2j)
    ]


def test_a_dense_cloud_is_thinned_without_losing_its_nearest_point():
    angles = np.linspace(-0.6, 0.6, 24_000)
    xyz = np.column_stack([1.5 * np.cos(angles), 1.5 * np.sin(angles), np.full_like(angles, 0.5)])
    xyz[12_345] = (0.4, 0.1, 0.5)
    (sensed,) = Topics()("cloud", cloud(NOW_S, xyz))
    assert len(points_of(sensed)) < 170
    assert min(points_of(sensed), key=abs) == pytest.approx(0.4 + 0.1j)
    assert Coverage.unpack(sensed.coverage).seen == between(-0.6, 0.6)


def test_a_cloud_may_be_padded_big_endian_doubles():
    rows = np.array([[1.0, 0.0, 0.5, 9.0], [0.0, 1.0, 0.5, 9.0]], ">f8")
    fields = [msg("sensor_msgs/PointField", axis, 8 * i, 8, 1) for i, axis in enumerate("xyz")]
    layout = {"height": 2, "width": 1, "point_step": 24, "row_step": 32, "is_bigendian": True}
    message = cloud(NOW_S, [], fields=fields, data=rows.view(np.uint8).ravel(), **layout)
    assert points_of(Topics()("cloud", message)[0]) == [1, 1j]


def test_an_empty_cloud_is_clear_only_where_the_policy_states_the_view():
    assert Topics()("cloud", cloud(NOW_S, []))[0].fault.code == "invalid_data"
    topics = Topics(cloud={"view_rad": [-pi, pi]})
    assert Coverage.unpack(topics("cloud", cloud(NOW_S, []))[0].coverage).seen == ALL
    assert topics("cloud", cloud(NOW_S, [(nan, nan, nan)]))[0].fault.code == "invalid_data"


@pytest.mark.parametrize(
    ("settings", "fields", "active"),
    [
        ({}, {"data": False}, False),
        ({"field": ["left", "right"]}, {"left": 0, "right": 1}, True),
        ({"field": ["left", "typo"]}, {"left": 0}, None),
        ({"field": "all"}, {"all": np.array([0, 0, 1], np.uint8)}, True),
        ({"field": "state", "equals": 2}, {"state": 1}, False),
        ({"field": "range", "above": 0.1}, {"range": inf}, True),
        ({"field": "range", "above": 0.1}, {"range": nan}, None),
    ],
)
def test_a_switch_reads_any_field(settings, fields, active):
    assert Topics(bumper=settings)("bumper", SimpleNamespace(**fields)) == [ev.Touched("bumper", active)]


def test_the_facts_of_one_topic_share_a_subscription():
    battery = SimpleNamespace(
        header=header(99.0), percentage=np.float32(0.5), cell_voltage=np.array([3.5, 4.0])
    )
    assert Topics()("percent", battery) == [ev.FactsRead({"percent": 0.5, "cells": [3.5, 4.0]}, 99.0)]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("transforms.0.transform.translation", {"x": 1.0, "y": 0.0, "z": 0.0}),
        ("transforms.0.child_frame_id", "b"),
        ("transforms.1.child_frame_id", None),
        ("transforms.0.child_frame_id.upper", None),
        ("__class__", None),
    ],
)
def test_a_path_reaches_into_arrays_and_nested_messages(path, value):
    assert field_at(transforms(0, "a", "b", x=1.0), path) == value


def test_observations_come_from_either_type():
    topics, lifetime = Topics(), msg("builtin_interfaces/Duration", 2, 500_000_000)
    observation = SimpleNamespace(header=header(0), subject="floor", text="wet", lifetime=lifetime)
    assert topics("scene", observation) == [ev.Observed("scene", "floor", "wet", 2.5)]
    assert topics("floor", msg("std_msgs/String", "地面湿滑")) == [ev.Observed("floor", "floor", "地面湿滑")]


def test_the_position_is_as_old_as_its_oldest_link():
    topics = Topics()
    assert topics("tf", transforms(99.9, "odom", "base_link", x=1.0)) == []
    (located,) = topics("tf", transforms(99.0, "map", "odom", x=5.0, yaw=pi / 2))
    assert (located.stamp_s, located.x_m, located.y_m) == pytest.approx((99.0, 5.0, 1.0))
    assert topics("tf", transforms(NOW_S, "base_link", "wheel")) == []


def test_state_that_is_published_once_is_subscribed_as_such():
    latched = {name for name, each in Topics().by_name.items() if each.qos is Qos.STATE}
    assert latched == {"estop", "bumper", "tf_static"}


@pytest.mark.ros
@pytest.mark.jazzy
@pytest.mark.parametrize(("name", "message"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_rclpy_objects_and_bytes_read_like_those_of_a_bag(name, message):
    from importlib import import_module

    from rclpy.serialization import deserialize_message, serialize_message

    package, _, type_name = message.__msgtype__.split("/")
    live = deserialize_message(to_bytes(message), getattr(import_module(f"{package}.msg"), type_name))
    assert Topics()(name, live) == Topics().raw(name, serialize_message(live)) == Topics()(name, message)
    assert field_at(live, "header") == field_at(message, "header")

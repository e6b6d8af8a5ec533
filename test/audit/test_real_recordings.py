"""Audits of real robots' recordings, set against counts made from their messages without the gate."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from decision_core.audit.bags.run import Options, audit_bag
from decision_core.messages.fields import seconds
from decision_core.reasons import BadInput
from decision_core.storage.policy_data import with_settings
from decision_core.storage.policy_file import load_policy, shipped
from support.bags import audit, counts, write_bag
from support.sensing import twist

NEATO = shipped("examples/neato.yaml")
BUMP = "neato2_interfaces/msg/Bump"
TYPES = get_typestore(Stores.ROS2_HUMBLE)
TYPES.register(get_types_from_msg((NEATO.parent / f"{BUMP}.msg").read_text(), BUMP))


@pytest.fixture
def bags(shared_data):
    return shared_data / "bags"


def read(bag, *topics):
    """For each topic, its (time of receipt, message)."""
    found = defaultdict(list)
    with AnyReader([bag], default_typestore=TYPES) as reader:
        for each, time_ns, data in reader.messages([c for c in reader.connections if c.topic in topics]):
            found[each.topic].append((time_ns / 1e9, reader.deserialize(data, each.msgtype)))
    return [found[topic] for topic in topics]


def latest(messages, now_s):
    return messages[bisect_right(messages, now_s, key=lambda each: each[0]) - 1][1]


def hinted(result):
    return {key: value for hint in result.hints for key, value in hint.settings.items()}


def test_the_square_is_never_touched(bags):
    result = audit(bags / "neato_drive_square")
    assert (counts(result), result.causes, result.hints) == ((365, 0, 0), {}, [])


def test_the_avoider_is_slowed_where_it_turns_too_fast_and_once_beside_an_obstacle(bags):
    result, [commands] = audit(bag := bags / "neato_obstacle_avoider"), read(bag, "/cmd_vel")
    too_fast = sum(abs(command.angular.z) > 1.5 for _, command in commands)
    assert result.reasons == {"speed_limit max_turn_radps": too_fast, "obstacle scan": 1}
    assert counts(result) == (15, 73, 0)
    # From the scan that shows the obstacle until the command that answers it.
    assert result.seconds_stopped == result.causes["obstacle scan"].seconds_stopped == 0.001


def test_each_stopped_command_of_the_test_drive_came_during_a_gap_in_its_sensors(bags):
    result = audit(bag := bags / "neato_test_bag")
    commands, *sensors = read(bag, "/cmd_vel", "/scan", "/odom")
    moving_s = [time_s for time_s, command in commands if command.linear.x or command.angular.z]
    scan, odom = (
        {now_s for now_s in moving_s if now_s - seconds(latest(each, now_s).header.stamp) > 0.5}
        for each in sensors
    )
    assert (result.reasons["stale scan"], result.reasons["stale odom"]) == (len(scan), len(odom))
    assert counts(result) == (287, 0, len(scan | odom))
    timeouts = {
        key: value for key, value in hinted(result).items() if "layers" not in key and "timeout" in key
    }
    assert counts(audit(bag, timeouts)) == (391, 0, 0)


def test_with_its_bumper_mapped_the_neato_stops_pushing_and_may_back_away(bags):
    result = audit_bag(bags / "neato_test_bag", load_policy(NEATO), Options((NEATO.parent,)))
    contact = result.causes["contact bumper"]
    # The last forward command was still in force, until its timeout and the next tick.
    assert (contact.first_s, contact.seconds_stopped) == pytest.approx((29.70, 0.115), abs=0.05)
    assert counts(result) == (391, 0, 0)


def test_only_the_bumper_stops_a_driver_who_keeps_pushing(bags, tmp_path):
    """The recorded driver let go at once, so this one's commands replace those."""
    topics = ("/tf_static", "/scan", "/odom", "/bump")
    recorded = dict(zip(topics, read(bags / "neato_test_bag", *topics), strict=True))
    pressed_s = [time_s for time_s, bump in recorded["/bump"] if bump.left_front]
    # From the first scan after the blank one at the impact.
    pushes = [(now_s, "/cmd_vel", twist(0.2)) for now_s in np.linspace(pressed_s[0] + 0.4, pressed_s[-1], 20)]
    records = [(time_s, topic, message) for topic in topics for time_s, message in recorded[topic]]
    bag = write_bag(tmp_path / "bag", sorted(records + pushes, key=lambda each: each[0]), types=TYPES)
    policy = load_policy(NEATO)
    lidar_only = with_settings(policy, {"base.sources": {"scan": {"topic": "scan", "timeout_s": 1.4}}})
    assert counts(audit_bag(bag, lidar_only)) == (20, 0, 0)
    mapped = audit_bag(bag, policy)
    assert (counts(mapped), mapped.reasons) == ((0, 0, 20), {"contact bumper": 20})


def test_the_close_approach_is_stopped_only_with_a_return_near_and_its_hint_fits(bags):
    result = audit(bag := bags / "tb3_sim_close_approach")
    commands, scans = read(bag, "/cmd_vel", "/scan")
    near = sum(
        bool(command.linear.x) and time_s > scans[0][0] and min(latest(scans, time_s).ranges) < 0.45
        for time_s, command in commands
    )
    assert (counts(result), result.reasons) == ((94, 7, 24), {"obstacle scan": 31})
    assert near >= 31
    assert counts(audit(bag, hinted(result))) == (125, 0, 0)


def test_the_walker_may_only_turn_until_its_misses_are_declared(bags):
    result, [commands] = audit(bag := bags / "webots_walker"), read(bag, "/cmd_vel")
    forward = sum(bool(command.linear.x) for _, command in commands)
    assert (counts(result), result.reasons) == ((2048, 0, forward), {"blind_sector scan": forward})
    seeing = audit(bag, hinted(result))
    assert list(seeing.reasons) == ["obstacle scan"]
    assert "base.radius_m" in hinted(seeing)


def test_a_recording_without_sensors_is_stopped_until_the_policy_does_without_them(bags):
    result = audit(bag := bags / "nav2_cm_moving_obstacle")
    assert (counts(result), result.reasons) == ((0, 0, 231), {"no_data scan": 231, "no_data odom": 231})
    assert counts(audit(bag, hinted(result))) == (231, 0, 0)


def test_commands_with_whole_second_stamps_are_too_old_half_of_the_time(bags):
    result, [commands] = audit(bag := bags / "ros1_amr_battery.bag"), read(bag, "/velocity")
    old = sum(time_s - seconds(command.header.stamp) > 0.5 for time_s, command in commands)
    assert counts(result) == (0, 0, len(commands))
    assert (result.reasons["stamp_frozen nav"], result.reasons["no_data scan"]) == (old, len(commands) - old)


def test_a_recording_of_zeros_passes_and_says_so(bags):
    result = audit(bags / "twiststamped_only.mcap")
    assert (counts(result), "Every command is zero" in result.notes[0]) == ((51, 0, 0), True)


def test_rosbag2s_own_test_bags_open_and_have_nothing_to_audit(bags):
    for folder in (bags / "formats").iterdir():
        with pytest.raises(BadInput, match=f"{folder.name}: nothing to audit"):
            audit(folder)

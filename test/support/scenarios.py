"""What a gate on mobile_base.yaml must do, however it was started. Each takes a `Probe`, after `settle`."""

import re
from math import inf, nan

from std_msgs.msg import Bool

from support.live import DEADLINE_S, ZERO, wait_for

STOP_READERS = 2  # a volatile, reliable publisher matches two of the gate's three subscriptions


def settle(probe):
    """Clear, fresh sensors, no commands, and no stop."""
    probe.obstacle_m = None
    probe.sensors_on()
    for topic in ("cmd_vel_nav", "cmd_vel_teleop"):
        probe.stream(topic, None)
    probe.expect_active()
    wait_for(lambda: probe.client.reset().ok, "the stop to be released")
    probe.drive(0.01)
    probe.expect_velocity(0.01)


def a_clear_command_passes_unchanged(probe):
    probe.drive(0.3, -0.5)
    probe.expect_velocity(0.3, -0.5)
    assert probe.sent[-1].header.frame_id == "base_link"


def a_fast_command_is_limited_on_its_curve(probe):
    since = len(probe.sent)
    probe.drive(2.0, 1.0)
    probe.expect_velocity(0.5, 0.25)
    assert max(forward for forward, _ in probe.velocities(since)) == 0.5


def teleop_takes_over_from_navigation(probe):
    probe.drive(0.2, topic="cmd_vel_teleop")
    probe.expect_velocity(0.2)
    probe.stream("cmd_vel_teleop", None)
    probe.expect_velocity(0.01)


def a_silent_sensor_stops_the_robot(probe):
    probe.stream("scan", None)
    assert "fresh message" in str(probe.expect_hold("stale", "scan"))
    only_zero_follows(probe)


def stamps_on_another_clock_are_named_with_their_skew(probe):
    probe.stream("scan", lambda: probe.scan(ahead_s=3600))
    skew = re.search(r"[\d.]{4,}", probe.expect_hold("clock_skew", "scan").detail)
    assert abs(float(skew[0]) - 3600) < DEADLINE_S
    only_zero_follows(probe)


def a_command_that_is_not_finite_gives_zero(probe):
    for forward, turn in ((nan, 0.0), (0.1, inf)):
        probe.drive(0.2)
        probe.expect_velocity(0.2)
        probe.drive(forward, turn)
        probe.expect_hold("invalid_command", "nav")
        only_zero_follows(probe)


def absurd_sensor_metadata_is_refused(probe):
    probe.stream("scan", lambda: probe.scan(angle_increment=1e-30, angle_max=1e30, range_max=nan))
    probe.expect_hold("invalid_data", "scan")
    only_zero_follows(probe)


def a_scan_that_cannot_be_placed_is_unknown(probe):
    probe.stream("scan", lambda: probe.scan(frame="nowhere"))
    probe.expect_hold("no_transform", "scan")
    only_zero_follows(probe)


def a_robot_stopped_by_an_obstacle_can_reverse(probe):
    probe.obstacle_m = 0.23
    probe.drive(0.3)
    probe.expect_hold("obstacle", "scan")
    only_zero_follows(probe)
    probe.drive(-0.1)
    probe.expect_velocity(-0.1)


def scattered_zeros_are_ignored_and_a_blind_sector_is_unknown(probe):
    probe.stream("scan", lambda: probe.scan([0.0 if 140 < beam < 220 else 5.0 for beam in range(360)]))
    probe.drive(0.3)
    probe.expect_hold("blind_sector", "scan")
    only_zero_follows(probe)
    probe.stream("scan", lambda: probe.scan([5.0 if beam % 5 else 0.0 for beam in range(360)]))
    probe.expect_velocity(0.3)


def the_last_command_of_a_vanished_source_is_not_kept(probe):
    probe.stream("cmd_vel_nav", None)
    wait_for(lambda: probe.velocities()[-3:] == [ZERO] * 3, "zero")


def a_stop_wins_with_the_current_time_and_stays_until_reset(probe):
    probe.drive(0.2, topic="cmd_vel_teleop")
    probe.expect_velocity(0.2)
    asked_s = probe.now_s()
    probe.publish("estop", Bool(data=True), STOP_READERS)
    probe.expect_hold("stop_latched", "estop")
    only_zero_follows(probe)
    stamp = probe.sent[-1].header.stamp
    assert asked_s < stamp.sec + stamp.nanosec * 1e-9 < probe.now_s()
    assert not probe.client.reset().ok
    probe.publish("estop", Bool(data=False))
    only_zero_follows(probe)
    wait_for(lambda: probe.client.reset().ok, "the reset")
    probe.expect_velocity(0.2)


def only_zero_follows(probe):
    probe.expect_velocity(*ZERO)
    since = len(probe.sent)
    wait_for(lambda: len(probe.sent) >= since + 4, "more output")
    assert set(probe.velocities(since)) == {ZERO}


CORE = [
    a_clear_command_passes_unchanged,
    a_silent_sensor_stops_the_robot,
    a_robot_stopped_by_an_obstacle_can_reverse,
    a_stop_wins_with_the_current_time_and_stays_until_reset,
]
MORE = [
    a_fast_command_is_limited_on_its_curve,
    teleop_takes_over_from_navigation,
    stamps_on_another_clock_are_named_with_their_skew,
    a_command_that_is_not_finite_gives_zero,
    absurd_sensor_metadata_is_refused,
    a_scan_that_cannot_be_placed_is_unknown,
    scattered_zeros_are_ignored_and_a_blind_sector_is_unknown,
    the_last_command_of_a_vanished_source_is_not_kept,
]

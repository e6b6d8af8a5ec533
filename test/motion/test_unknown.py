"""What the sensors do not see is never taken to be clear."""

from math import inf, nan, pi, radians

import pytest

from decision_core import events as ev
from decision_core.events import ZERO
from support.sensing import BASE, Robot, codes, header, msg, ranges_with, scan, sensed

LONG = {"radius_m": None, "polygon_m": [[0.5, 0.2], [0.5, -0.2], [-0.5, -0.2], [-0.5, 0.2]]}
CREEPING = {"teleop": {"topic": "teleop", "priority": 100, "may_creep": True}, "nav": BASE["layers"]["nav"]}


def test_nothing_moves_before_every_source_has_been_heard():
    assert codes(Robot().ask(0.3).reasons) == [("no_data", "scan"), ("no_data", "odom")]


@pytest.mark.parametrize("silent", ["scan", "odom"])
def test_a_silent_sensor_stops_the_robot_within_its_timeout_and_a_tick(silent):
    robot = Robot()
    robot.look()
    robot.wait(
        0.45, lambda: (robot.feel() if silent == "scan" else robot.send(sensed(robot.ros_s)), robot.ask(0.3))
    )
    assert robot.last.velocity == (0.3, 0, 0)
    robot.wait(0.1)
    assert (robot.last.velocity, codes(robot.last.reasons)) == (ZERO, [("stale", silent)])


def test_stamps_on_another_clock_are_named_with_their_skew():
    robot = Robot()
    robot.look()
    robot.send(sensed(robot.ros_s - 900))
    (reason,) = robot.ask(0.3).reasons
    assert str(reason).startswith("clock_skew scan: its stamps are 900.00 s behind")


@pytest.mark.parametrize(
    "bad",
    [
        ev.Odometry(1000.0, (nan, 0.0, 0.0), ZERO),
        ev.Sensed("scan", 1000.0),
        sensed(1000.0, [(nan, 0)]),
    ],
)
def test_an_unusable_reading_stops_the_robot_at_once(bad):
    robot = Robot()
    robot.look()
    robot.ask(0.3)
    (drive,) = robot.send(bad)
    assert (drive.velocity, drive.reasons[0].code) == (ZERO, "invalid_data")


def test_only_a_layer_with_the_grant_creeps_on_a_dead_lidar():
    robot = Robot(layers=CREEPING)
    robot.feel()
    assert robot.ask(0.5).velocity == ZERO
    drive = robot.ask(0.5, layer="teleop")
    assert (drive.velocity, codes(drive.reasons)) == (pytest.approx((0.1, 0, 0)), [("no_data", "scan")])
    assert robot.ask(turn=1.5, layer="teleop").velocity == pytest.approx((0, 0, 0.5))
    robot.look((0.24, 0))
    assert robot.ask(0.5, layer="teleop").velocity == ZERO


@pytest.mark.parametrize("invalid", [0.0, nan, 0.01, -1.0])
class TestInvalidBeams:
    def test_scattered_ones_are_ignored(self, invalid):
        robot = Robot()
        robot.scan([invalid if beam % 3 else 4.0 for beam in range(360)])
        assert robot.ask(0.5).velocity == (0.5, 0, 0)

    def test_a_blind_sector_blocks_only_motion_into_it(self, invalid):
        robot = Robot(layers=CREEPING)
        robot.scan(ranges_with(invalid, -30, 30))
        drive = robot.ask(0.3)
        assert (drive.velocity, codes(drive.reasons)) == (ZERO, [("blind_sector", "scan")])
        assert robot.ask(-0.3).velocity == (-0.3, 0, 0)
        assert robot.ask(turn=1.0).velocity == (0, 0, 1.0)
        assert robot.ask(0.3, layer="teleop").velocity == pytest.approx((0.1, 0, 0))

    def test_a_scan_of_nothing_else_is_no_information(self, invalid):
        robot = Robot()
        robot.scan([invalid] * 360)
        assert codes(robot.ask(turn=1.0).reasons) == [("invalid_data", "scan")]


@pytest.mark.parametrize(
    ("first_deg", "last_deg", "forward", "passes"),
    [
        (-8, 8, 0.3, True),
        (-8, 9, 0.3, False),
        (171, 188, -0.3, False),
        (30, 60, 0.3, False),
        (60, 120, 0.3, True),
    ],
)
def test_a_sector_is_blind_from_its_stated_width(first_deg, last_deg, forward, passes):
    robot = Robot()
    robot.scan(ranges_with(nan, first_deg, last_deg))
    assert (robot.ask(forward).velocity == (forward, 0, 0)) == passes


def test_a_long_robot_does_not_swing_into_a_blind_sector():
    robot = Robot(**LONG)
    robot.scan(ranges_with(nan, 30, 60))
    assert robot.ask(turn=1.0).velocity == ZERO


def test_a_second_sensor_fills_a_blind_sector():
    robot = Robot(sources=BASE["sources"] | {"front": {"topic": "front"}})
    robot.scan(ranges_with(nan, -30, 30))
    robot.publish("front", scan(robot.ros_s, [3.0] * 91, first_rad=-pi / 4, step_rad=radians(1)))
    assert robot.ask(0.5).velocity == (0.5, 0, 0)


@pytest.mark.parametrize("base", [{}, LONG], ids=["round", "long"])
@pytest.mark.parametrize("field_deg", [58, 90, 180, 270])
def test_a_forward_lidar_drives_forward_and_turns_but_does_not_reverse(base, field_deg):
    robot = Robot(sources={"scan": {"topic": "scan", "mount": {"x_m": 0.18}}}, **base)
    robot.scan([3.0] * (field_deg + 1), first_rad=radians(-field_deg / 2), step_rad=radians(1))
    for forward, turn in [(0.5, 0), (0.5, 1.5), (0, -1.5)]:
        assert robot.ask(forward, turn).velocity == (forward, 0, turn)
    assert codes(robot.ask(-0.1).reasons) == [("blind_sector", "scan")]


def test_the_robot_does_not_outrun_the_range_of_its_sensor():
    robot = Robot()
    robot.scan(range_max=0.315)
    drive = robot.ask(0.5)
    assert (drive.velocity[0], codes(drive.reasons)) == (pytest.approx(0.2), [("blind_sector", "scan")])


@pytest.mark.parametrize("clear", [inf, 10.5])
def test_an_open_field_is_clear(clear):
    robot = Robot()
    robot.scan([clear] * 360)
    assert robot.ask(0.5).velocity == (0.5, 0, 0)


def test_too_close_to_measure_blocks_that_way_only():
    robot = Robot()
    robot.scan(ranges_with(-inf, -5, 5), range_min=0.6)
    assert robot.ask(0.1).velocity == ZERO
    assert robot.ask(-0.1).velocity == (-0.1, 0, 0)


def test_a_scan_that_loses_every_return_at_once_holds_until_one_is_back():
    robot = Robot()
    robot.scan([2.0] * 360)
    robot.wait(5, robot.scan)
    assert codes(robot.ask(0.3).reasons) == [("invalid_data", "scan")]
    robot.scan([2.0] * 360)
    assert robot.last.velocity == (0.3, 0, 0)


def test_the_loss_of_a_few_returns_is_believed_only_after_a_while():
    robot = Robot()
    robot.scan(ranges_with(0.24, -2, 2, elsewhere=inf))
    robot.wait(0.3, robot.scan)
    assert codes(robot.ask(0.3).reasons) == [("obstacle", "scan")]
    robot.wait(1.6, robot.scan)
    assert codes(robot.ask(0.3).reasons) == [("invalid_data", "scan")]
    robot.wait(0.2, robot.scan)
    assert robot.ask(0.3).velocity == (0.3, 0, 0)


def test_leaving_the_last_wall_behind_is_no_fault():
    robot = Robot()
    robot.scan(ranges_with(9.9, 150, 210, elsewhere=inf))
    robot.scan()
    assert robot.ask(0.5).velocity == (0.5, 0, 0)


@pytest.mark.parametrize(
    ("meaning", "why"), [("unknown", ["blind_sector"]), ("clear", []), ("close", ["obstacle"])]
)
@pytest.mark.parametrize(("key", "value"), [("zero", 0.0), ("below_min", 0.01)])
def test_the_policy_can_say_what_a_short_range_means(key, value, meaning, why):
    robot = Robot(sources={"scan": {"topic": "scan", key: meaning}})
    robot.scan(ranges_with(value, -30, 30))
    assert [reason.code for reason in robot.ask(0.3).reasons] == why


def test_a_self_mask_hides_the_body_but_not_what_the_body_hides():
    mast = [[-0.19, -0.15], [-0.05, -0.15], [-0.05, 0.15], [-0.19, 0.15]]
    unmasked, robot = Robot(), Robot(self_masks_m=[mast])
    for each in (unmasked, robot):
        each.scan(ranges_with(0.1, 150, 210))
    assert unmasked.ask(0.5).velocity[0] == pytest.approx(0.1)
    assert robot.ask(0.5).velocity == (0.5, 0, 0)
    assert codes(robot.ask(-0.1).reasons) == [("blind_sector", "scan")]


@pytest.mark.parametrize(
    ("range_m", "speed_mps"), [(inf, 0.5), (4.0, 0.5), (0.115, 0.2), (0.04, 0), (-inf, 0), (nan, 0)]
)
def test_a_sonar_guards_the_way_that_it_faces(range_m, speed_mps):
    robot = Robot(sources={"sonar": {"kind": "range", "topic": "sonar", "mount": {"x_m": 0.2}}})
    robot.feel()
    robot.publish("sonar", msg("sensor_msgs/Range", header(robot.ros_s), 0, 0.1, 0.02, 4.0, range_m, 0.0))
    assert robot.ask(0.5).velocity[0] == pytest.approx(speed_mps, abs=1e-3)
    assert robot.ask(-0.1).velocity == ZERO


@pytest.mark.parametrize("kind", ["bumper", "cliff"])
@pytest.mark.parametrize(("direction_rad", "toward"), [(0.0, 0.2), (pi, -0.2), (1.0, 0.2)])
def test_a_switch_blocks_by_direction(kind, direction_rad, toward):
    robot = Robot(
        sources=BASE["sources"] | {"it": {"kind": kind, "topic": "it", "direction_rad": direction_rad}}
    )
    robot.look()
    assert codes(robot.ask(toward).reasons) == [("no_data", "it")]
    robot.send(ev.Touched("it", False))
    assert robot.last.velocity == (toward, 0, 0)
    (drive,) = robot.send(ev.Touched("it", True))
    assert (drive.velocity, codes(drive.reasons)) == (ZERO, [("contact", "it")])
    assert robot.ask(-toward).velocity == (-toward, 0, 0)
    assert robot.ask(turn=1.0).velocity == (0, 0, 1.0)
    robot.send(ev.Touched("it", None))
    assert robot.last.velocity == ZERO


def test_a_long_robot_does_not_turn_a_corner_into_what_its_bumper_touches():
    robot = Robot(sources={"it": {"kind": "bumper", "topic": "it", "timeout_s": None}}, **LONG)
    robot.feel()
    assert robot.ask(turn=1.0).velocity == (0, 0, 1.0)
    robot.send(ev.Touched("it", True))
    assert robot.last.velocity == ZERO
    assert robot.ask(-0.3, 1.0).velocity == (-0.3, 0, 1.0)

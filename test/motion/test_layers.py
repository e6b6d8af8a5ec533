"""Which layer drives, and when zero is sent."""

from math import inf, nan

import pytest

from decision_core import events as ev
from decision_core.effects import Drive
from decision_core.events import ZERO
from support.sensing import BASE, Robot, codes

LOCKS = {"door": {"topic": "door", "priority": 50}}


def ready(**base):
    robot = Robot(**base)
    robot.look()
    return robot


def drives(effects):
    return [effect for effect in effects if isinstance(effect, Drive)]


def test_each_clear_command_passes_unchanged():
    robot = ready()
    for _ in range(3):
        assert robot.ask(0.5, -1.5) == Drive((0.5, 0.0, -1.5), "nav", (0.5, 0.0, -1.5))


def test_the_higher_layer_drives_until_its_timeout():
    robot = ready()
    robot.ask(0.1, layer="teleop")
    robot.wait(0.45, robot.look)
    assert robot.ask(0.3) is None
    assert codes(robot.lane.why_masked("nav")) == [("masked", "teleop")]
    robot.wait(0.1, robot.look)
    assert (robot.last.layer, robot.last.velocity) == ("nav", (0.3, 0.0, 0.0))


def test_a_source_that_goes_away_gives_zero_and_then_silence():
    robot = ready()
    robot.ask(0.3)
    robot.wait(0.45, robot.look)
    assert robot.last.velocity == (0.3, 0.0, 0.0)
    before = len(robot.of(Drive))
    robot.wait(0.1, robot.look)
    first = robot.of(Drive)[before]
    assert (first.velocity, codes(first.reasons)) == (ZERO, [("command_timeout", "nav")])
    assert {drive.velocity for drive in drives(robot.wait(1.2, robot.look))} == {ZERO}
    assert not drives(robot.wait(1, robot.look))


@pytest.mark.parametrize("velocity", [(nan, 0, 0), (0.1, inf, 0), (0.1, 0, -inf)])
def test_a_command_that_is_not_finite_gives_zero_and_keeps_lower_layers_out(velocity):
    robot = ready()
    robot.ask(0.3)
    (drive,) = robot.send(ev.Command("teleop", velocity))
    assert (drive.velocity, codes(drive.reasons)) == (ZERO, [("invalid_command", "teleop")])
    assert robot.ask(0.3) is None


@pytest.mark.parametrize(
    ("age_s", "passes"), [(-0.21, False), (-0.19, True), (0.0, True), (0.49, True), (0.51, False)]
)
def test_a_command_is_aged_from_its_stamp(age_s, passes):
    robot = ready()
    robot.wait(1, robot.look)
    drive = robot.ask(0.3, stamp_s=robot.ros_s - age_s)
    assert drive.velocity == ((0.3, 0, 0) if passes else ZERO)
    assert codes(drive.reasons) == ([] if passes else [("clock_skew", "nav")])


@pytest.mark.parametrize(("waited_s", "passes"), [(0.49, True), (0.51, False)])
def test_a_stall_releases_no_old_command(waited_s, passes):
    robot = ready()
    robot.wait(1, robot.look)
    assert (robot.ask(0.3, waited_s=waited_s).velocity != ZERO) == passes
    robot.wait(0.05, robot.look)
    assert robot.last.velocity == ZERO


def test_a_command_sent_before_a_reset_does_not_move_the_robot_after_it():
    robot = ready()
    robot.send(ev.StopRequested("button"))
    robot.wait(0.2, robot.look)
    assert codes(robot.ask(0.3).reasons) == [("stop_latched", "button")]
    robot.send(ev.ResetRequested())
    assert robot.last.velocity == ZERO
    assert robot.ask(0.3, stamp_s=robot.ros_s - 0.1).velocity == ZERO
    assert robot.ask(0.3, stamp_s=robot.ros_s).velocity == (0.3, 0, 0)


@pytest.mark.parametrize("stop", [ev.StopRequested("button"), ev.Deactivated(), ev.Signal("door", True)])
def test_a_stop_or_a_lock_gives_zero_in_the_same_step_whatever_the_acceleration_limit(stop):
    robot = ready(locks=LOCKS, max_accel_mps2=0.5)
    robot.wait(1.2, lambda: (robot.look(), robot.ask(0.5)))
    assert robot.last.velocity == (0.5, 0, 0)
    assert [drive.velocity for drive in drives(robot.send(stop))] == [ZERO]


def test_deactivation_sends_zero_even_if_nothing_was_ever_sent():
    robot = Robot(sources={}, odometry=None)
    assert not robot.of(Drive)
    assert [drive.velocity for drive in robot.send(ev.Deactivated())] == [ZERO]


def test_zero_is_repeated_under_a_stop_but_not_while_inactive():
    robot = ready()
    robot.send(ev.StopRequested("button"))
    assert len(drives(robot.wait(2))) == 40
    robot.send(ev.Deactivated())
    assert not drives(robot.wait(2))
    assert robot.ask(0.3) is None


@pytest.mark.parametrize(("priority", "masked"), [(9, False), (10, False), (11, True)])
def test_a_lock_masks_the_layers_below_it(priority, masked):
    robot = ready(locks={"door": {"topic": "door", "priority": priority}})
    robot.send(ev.Signal("door", True))
    assert codes(robot.ask(0.3).reasons) == ([("locked", "door")] if masked else [])
    assert robot.ask(0.2, layer="teleop").velocity == (0.2, 0, 0)


def test_a_heartbeat_lock_is_locked_until_heard_and_once_silent():
    robot = ready(locks={"door": LOCKS["door"] | {"timeout_s": 0.22}})
    assert robot.ask(0.3).velocity == ZERO
    robot.send(ev.Signal("door", False))
    robot.wait(0.2, robot.look)
    assert robot.last.velocity == (0.3, 0, 0)
    robot.wait(0.05, robot.look)
    assert (robot.last.velocity, codes(robot.lane.holds())) == (ZERO, [("locked", "door")])


def test_a_backward_clock_drops_commands_and_readings():
    robot = ready()
    robot.ask(0.3)
    robot.ros_s -= 5
    robot.send(ev.Tick())
    assert robot.last.velocity == ZERO
    assert codes(robot.ask(0.3).reasons) == [("stale", "scan"), ("stale", "odom")]
    robot.look()
    assert robot.ask(0.3).velocity == (0.3, 0, 0)


def test_the_end_of_a_stalled_clock_releases_no_old_command():
    robot = ready()
    robot.ask(0.3)
    robot.steady_s += 60
    assert codes(robot.send(ev.Tick())[0].reasons) == [("clock_stalled", "clock")]
    robot.wait(0.05)
    assert robot.last.velocity == ZERO
    assert robot.ask(0.3).velocity == (0.3, 0, 0)


def test_a_reload_keeps_locks_and_contact_and_drops_commands():
    sources = BASE["sources"] | {"bumper": {"kind": "bumper", "topic": "bump", "timeout_s": None}}
    robot = ready(locks=LOCKS, sources=sources)
    robot.send(ev.Signal("door", True))
    robot.send(ev.Touched("bumper", True))
    robot.ask(-0.2, layer="teleop")
    assert drives(robot.send(ev.PolicyLoaded(robot.policy.to_json())))[0].velocity == ZERO
    robot.look()
    assert robot.last.velocity == ZERO
    assert codes(robot.ask(-0.2).reasons) == [("locked", "door")]
    assert codes(robot.ask(0.2, layer="teleop").reasons) == [("contact", "bumper")]


def test_a_layer_that_needs_an_action_passes_only_what_is_sent_while_it_is_owned():
    robot = ready(layers={"nav": {"topic": "nav", "priority": 1, "needs_action": True}})
    assert codes(robot.ask(0.3).reasons) == [("not_owned", "nav")]
    assert robot.lane.veto("nav", None, 0.0) == []
    robot.lane.own("nav", None, 0.0)
    robot.send(ev.Tick())
    assert robot.last.velocity == ZERO
    assert robot.ask(0.3).velocity == (0.3, 0, 0)
    robot.lane.release("nav")
    assert drives(robot.send(ev.Tick()))[0].velocity == ZERO


class TestTimedVelocity:
    @pytest.fixture
    def robot(self):
        teleop = {"topic": "teleop", "priority": 100, "pauses_goals": True}
        return ready(layers={"teleop": teleop, "skill": {"priority": 1}})

    def test_it_is_driven_on_each_tick_for_its_duration(self, robot):
        robot.lane.own("skill", (0.2, 0.0, 0.0), 1.0)
        sent = [drive.velocity for drive in drives(robot.wait(0.95))[:9]]
        assert sent == [(0.2, 0, 0)] * 9
        robot.look()
        assert robot.last.velocity == (0.2, 0, 0)
        assert drives(robot.wait(0.05))[0].velocity == ZERO

    @pytest.mark.parametrize(("x_m", "refused"), [(1.27, True), (1.28, False)])
    def test_its_whole_path_and_its_stop_must_be_clear(self, robot, x_m, refused):
        robot.look((x_m, 0))
        assert codes(robot.lane.veto("skill", (0.2, 0, 0), 5.0)) == (
            [("obstacle", "scan")] if refused else []
        )

    @pytest.mark.parametrize(
        ("velocity", "duration_s", "code"),
        [
            ((0.51, 0, 0), 1, "speed_limit"),
            ((0.5, 0, 0), 30, "blind_sector"),
            ((nan, 0, 0), 1, "invalid_command"),
        ],
    )
    def test_it_is_refused_not_scaled(self, robot, velocity, duration_s, code):
        assert [reason.code for reason in robot.lane.veto("skill", velocity, duration_s)] == [code]

    def test_it_is_lost_when_stopped_but_not_when_slowed(self, robot):
        robot.lane.own("skill", (0.3, 0.0, 0.0), 5.0)
        robot.look((0.3, 0))
        assert 0 < robot.last.velocity[0] < 0.3
        assert robot.lane.lost("skill") == []
        robot.look((0.25, 0))
        assert codes(robot.lane.lost("skill")) == [("obstacle", "scan")]

    def test_it_is_lost_to_a_takeover(self, robot):
        assert robot.lane.takeover() is None
        robot.ask(0.0, layer="teleop")
        assert robot.lane.takeover() == "teleop"
        assert codes(robot.lane.lost("skill")) == [("masked", "teleop")]

    def test_rest_is_known_only_from_fresh_odometry(self, robot):
        assert robot.lane.at_rest() is True
        robot.feel((0.0, 0.0, 0.1))
        assert robot.lane.at_rest() is False
        robot.wait(0.6)
        assert robot.lane.at_rest() is None

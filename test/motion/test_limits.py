"""Limits on speed and acceleration, and rules over facts."""

from math import hypot

import pytest

from decision_core.effects import Drive
from decision_core.engine import Engine
from decision_core.events import ZERO
from support.sensing import Robot, codes

BATTERY = {"battery": {"topic": "battery", "type": "std_msgs/msg/Float32", "timeout_s": 0.3}}


@pytest.mark.parametrize(
    ("asked", "sent", "limit"),
    [
        ((0.5, 1.5), (0.5, 1.5), None),
        ((0.501, 0.0), (0.5, 0.0), "max_speed_mps"),
        ((0.0, -1.501), (0.0, -1.5), "max_turn_radps"),
        ((1.0, 1.0), (0.5, 0.5), "max_speed_mps"),
        ((0.5, 3.0), (0.25, 1.5), "max_turn_radps"),
        ((-0.2, 0.0), (-0.2, 0.0), None),
        ((-0.4, 1.0), (-0.2, 0.5), "max_reverse_mps"),
        ((1e308, 1e308), (0.5, 0.5), "max_speed_mps"),
    ],
)
def test_limits_keep_the_curvature(asked, sent, limit):
    robot = Robot(max_reverse_mps=0.2)
    robot.look()
    drive = robot.ask(*asked)
    assert drive.velocity[::2] == pytest.approx(sent)
    assert abs(drive.velocity[0]) <= 0.5
    assert codes(drive.reasons) == ([("speed_limit", limit)] if limit else [])


@pytest.mark.parametrize(("drive", "sent"), [("differential", (0.45, 0, 0)), ("omni", (0.3, 0.4, 0))])
def test_only_an_omnidirectional_base_moves_sideways(drive, sent):
    robot = Robot(drive=drive)
    robot.look()
    velocity = robot.ask(0.45, sideways=0.6).velocity
    assert velocity == pytest.approx(sent)
    assert hypot(*velocity[:2]) <= 0.5


def test_speeding_up_is_ramped_on_ticks_and_slowing_down_is_not():
    robot = Robot(max_accel_mps2=1.0, max_turn_accel_radps2=2.0)
    robot.look()
    robot.wait(0.1)
    robot.ask(0.18, 0.15)
    robot.wait(0.2)
    sent = [drive.velocity[::2] for drive in robot.of(Drive)[-4:]]
    assert sent == [pytest.approx(each) for each in [(0.05, 0.1), (0.1, 0.15), (0.15, 0.15), (0.18, 0.15)]]
    assert robot.ask(0.02, 0.01).velocity == (0.02, 0, 0.01)
    assert robot.ask(-0.5, -1.0).velocity == ZERO


def test_a_flood_of_commands_does_not_speed_up_the_ramp():
    robot = Robot(max_accel_mps2=1.0)
    robot.look()
    robot.wait(0.1)
    assert [robot.ask(0.5) for _ in range(20)][-1].velocity[0] == pytest.approx(0.05)


def with_rules(**rules):
    robot = Robot({"facts": BATTERY, "rules": rules})
    robot.look()
    return robot


@pytest.mark.parametrize(
    ("battery", "sent", "why"),
    [(15, 0.4, []), (14.9, 0, [("rule", "low")]), (None, 0, [("invalid_data", "battery")])],
)
def test_a_rule_acts_on_the_fact_without_waiting_for_a_command(battery, sent, why):
    robot = with_rules(low={"when": "battery < 15"})
    robot.facts(battery=50)
    robot.ask(0.4)
    robot.facts(battery=battery)
    assert (robot.last.velocity[0], codes(robot.last.reasons)) == (sent, why)


def test_a_rule_falls_back_to_its_limit_when_its_fact_goes_stale():
    robot = with_rules(low={"when": "battery < 15", "if_unknown": {"speed_mps": 0.1}})
    robot.facts(battery=50)
    assert robot.ask(0.4, 0.8).velocity == (0.4, 0, 0.8)
    robot.wait(0.35)
    assert (robot.last.velocity, codes(robot.last.reasons)) == (
        pytest.approx((0.1, 0, 0.2)),
        [("stale", "battery")],
    )


def test_the_most_restrictive_rule_wins_on_the_layers_that_it_binds():
    robot = with_rules(
        half={"when": "battery < 50", "then": "limit", "limit": {"scale": 0.5}},
        slow={"when": "battery < 50", "then": "limit", "limit": {"speed_mps": 0.1}, "layers": ["nav"]},
        actions_only={"when": "battery < 50", "then": "deny"},
    )
    robot.facts(battery=20)
    drive = robot.ask(0.4)
    assert (drive.velocity[0], codes(drive.reasons)) == (pytest.approx(0.1), [("rule", "slow")])
    assert robot.ask(0.4, layer="teleop").velocity[0] == 0.2


def test_a_rule_that_passes_or_is_unknown_hides_no_later_one():
    robot = with_rules(
        passes={"when": "false"},
        unknown={"when": "battery < 15", "if_unknown": {"scale": 0.5}, "layers": ["nav"]},
        applies={"when": "1 < 2", "then": "limit", "limit": {"scale": 0.75}},
    )
    assert (robot.ask(0.4).velocity[0], codes(robot.last.reasons)) == (0.2, [("unknown_fact", "battery")])
    robot.facts(battery=None)
    assert codes(robot.ask(0.4).reasons) == [("invalid_data", "battery")]
    assert [reason.detail for reason in robot.ask(0.4, layer="teleop").reasons] == ["1 < 2"]


def test_a_restored_engine_reads_its_rules_afresh():
    robot = with_rules(low={"when": "battery < 15"})
    robot.facts(battery=5)
    robot.engine = Engine(robot.policy, robot.engine.save())
    assert robot.ask(0.4).velocity == ZERO

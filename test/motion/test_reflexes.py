"""Reflexes: takeover, hysteresis, arbitration, proposals and progress."""

from math import nan

import pytest

from decision_core.decisions import Decision
from decision_core.effects import Dispatch, Drive, Notice
from decision_core.engine import Engine
from decision_core.events import ZERO
from support.sensing import Robot, codes, ranges_with

FACTS = {"x": {"topic": "x", "type": "std_msgs/msg/Float32", "timeout_s": None}}
CRUISE = {"layer": "low", "drive": {"forward_mps": 0.3}}


def with_reflexes(reflexes, arbitration="priority", policy=None, **base):
    layers = {
        "high": {"priority": 3},
        "nav": {"priority": 2, "topic": "nav"},
        "low": {"priority": 1, "arbitration": arbitration},
    }
    return Robot({"facts": FACTS, **(policy or {})}, layers=layers, reflexes=reflexes, **base)


def after(robot, x, seconds=0.05):
    robot.facts(x=x)
    robot.wait(seconds, robot.look)
    return robot.last.velocity[::2]


def test_a_higher_reflex_takes_over_while_its_condition_holds():
    robot = with_reflexes(
        {"cruise": CRUISE, "turn": {"layer": "high", "when": "x > 0", "drive": {"turn_radps": "x"}}}
    )
    assert [after(robot, x) for x in (0, 0.7, 0)] == [(0.3, 0), (0, 0.7), (0.3, 0)]


def test_a_reflex_passes_the_limits_and_the_envelope():
    robot = with_reflexes({"rush": {"layer": "low", "drive": {"forward_mps": 9}}})
    assert after(robot, 0) == pytest.approx((0.5, 0))
    robot.look((0.24, 0))
    assert robot.last.velocity == ZERO


def test_hysteresis_keeps_a_reflex_from_chattering():
    turn = {"layer": "high", "when": "x < 1", "until": "x > 2", "drive": {"turn_radps": 1}}
    robot = with_reflexes({"cruise": CRUISE, "turn": turn})
    assert [after(robot, x)[1] for x in (1.1, 0.9, 1.1, 2.0, 2.1, 1.1)] == [0, 1, 1, 1, 0, 0]


def test_a_reflex_stays_on_for_its_hold_time():
    robot = with_reflexes(
        {"turn": {"layer": "high", "when": "x", "hold_s": 0.32, "drive": {"turn_radps": 1}}}
    )
    assert [after(robot, 1), after(robot, 0, 0.3), after(robot, 0)] == [(0, 1), (0, 1), (0, 0)]


@pytest.mark.parametrize(("if_unknown", "speed_mps"), [("stop", 0), ("skip", 0.3)])
def test_an_unknown_condition_stops_unless_the_policy_skips_it(if_unknown, speed_mps):
    turn = {"layer": "high", "when": "x > 0", "if_unknown": if_unknown, "drive": {"turn_radps": 1}}
    assert after(with_reflexes({"cruise": CRUISE, "turn": turn}), nan) == (speed_mps, 0)


@pytest.mark.parametrize(("wire", "resumed_mps"), [("suppress", 0.2), ("mask", 0)])
def test_a_suppressed_layer_keeps_its_input_and_a_masked_one_does_not(wire, resumed_mps):
    robot = with_reflexes({"quiet": {"layer": "high", "when": "x", wire: ["nav"]}})
    after(robot, 1)
    robot.ask(0.2)
    assert robot.last.velocity == ZERO
    assert codes(robot.lane.why_masked("nav")) == [("masked", "quiet")]
    assert after(robot, 0) == (resumed_mps, 0)


def voters(*weights_and_turns):
    return {
        f"r{index}": {
            "layer": "low",
            "weight": weight,
            "priority": index,
            "when": "x",
            "drive": {"turn_radps": turn},
        }
        for index, (weight, turn) in enumerate(weights_and_turns)
    }


@pytest.mark.parametrize(("arbitration", "turn"), [("priority", 0.9), ("vote", 0.1)])
def test_priority_takes_the_highest_and_a_vote_pools_weights(arbitration, turn):
    assert after(with_reflexes(voters((2, 0.1), (3, 0.5), (2, 0.1), (1, 0.9)), arbitration), 1) == (0, turn)


def test_chance_follows_weights_and_seed_and_a_draw_stands():
    def draws(seed):
        robot, found = with_reflexes(voters((3, 0.5), (1, 0.9)), "chance", seed=seed), []
        for _ in range(200):
            found.append(after(robot, 1)[1])
            assert after(robot, 1)[1] == found[-1]
            after(robot, 0)
        return found, robot

    found, robot = draws(1)
    assert 130 <= found.count(0.5) <= 170
    assert found != draws(2)[0]
    engine = Engine(robot.policy)
    assert all(engine.step(event) == effects for event, effects in robot.steps)


@pytest.mark.parametrize(("wire", "dispatches"), [("suppress", 2), ("mask", 0)])
def test_a_reflex_proposes_a_skill_through_the_action_lane_unless_it_is_masked(wire, dispatches):
    target = {"topic": "dock", "type": "std_msgs/msg/Empty"}
    policy = {
        "skills": {"dock": {"description": "Dock", "target": target}},
        "proposers": {"reflex": {"level": "L1"}},
    }
    charge = {
        "layer": "low",
        "when": "x < 15",
        "propose": {"skill": "dock", "proposer": "reflex", "every_s": 2},
    }
    robot = with_reflexes({"charge": charge, "quiet": {"layer": "high", wire: ["low"]}}, policy=policy)
    robot.see("floor", "dry")
    after(robot, 50, 1)
    assert not robot.of(Dispatch)
    after(robot, 10, 3)
    assert (
        sum(request.startswith("reflex-charge") for request in {d.request for d in robot.of(Decision)})
        == dispatches
    )
    assert bool(robot.of(Dispatch)) == bool(dispatches)


def test_oscillation_is_reported_and_another_reflex_can_break_it():
    recover = {"layer": "high", "when": "reflex.oscillating", "drive": {"forward_mps": -0.1}}
    robot = with_reflexes({"swing": {"layer": "low", "drive": {"turn_radps": "x"}}, "recover": recover})
    for x in (1, -1) * 3:
        after(robot, x)
    assert not robot.of(Notice)
    assert after(robot, 1, 0.1) == (-0.1, 0)
    assert codes(notice.reason for notice in robot.of(Notice)) == [("oscillation", "low")]
    assert after(robot, 1, 2.1) == (0, 1)


@pytest.mark.parametrize(("speed_mps", "notices"), [(0.019, [("no_progress", "low")]), (0.021, [])])
def test_lack_of_progress_is_reported(speed_mps, notices):
    robot = with_reflexes({"cruise": CRUISE})
    robot.wait(11, lambda: (robot.look(), robot.feel(pose=((robot.ros_s - 1000) * speed_mps, 0.0, 0.0))))
    assert codes(notice.reason for notice in robot.of(Notice)) == notices
    assert robot.engine.world.fact("reflex.stuck") is bool(notices)
    assert robot.of(Drive)[-1].velocity == (0.3, 0, 0)


def test_obstacle_facts_give_the_clearance_on_each_side_that_is_seen():
    robot = with_reflexes({"turn": {"layer": "high", "when": "obstacle.ahead_m < 1", "drive": {}}})
    robot.look((0.7, 0.1), (0.0, 0.5), (-1.2, 0.0))
    sides = ("ahead", "left", "behind", "right", "nearest")
    values = [robot.engine.world.fact(f"obstacle.{side}_m") for side in sides]
    assert values == pytest.approx([0.5071, 0.3, 1.0, 9.8, 0.3], abs=1e-4)
    robot.scan(ranges_with(nan, -20, 20))
    robot.wait(0.05)
    assert codes(robot.last.reasons) == [("blind_sector", "obstacle.ahead_m")]


def test_reflexes_go_on_exactly_after_a_restore():
    quiet = {"layer": "high", "when": "x > 1", "until": "x < 1", "hold_s": 0.2, "suppress": ["nav"]}
    robot, saved = with_reflexes(voters((1, 0.5), (1, -0.5)) | {"quiet": quiet}, "chance"), {}
    for x in (1, 1, 2, 0, 1, nan, 2, 0) * 10:
        saved[len(robot.steps)] = robot.engine.save()
        after(robot, x)
    assert robot.of(Notice)
    for start, state in saved.items():
        engine = Engine(robot.policy, state)
        assert all(engine.step(event) == effects for event, effects in robot.steps[start : start + 40])

"""The stopping envelope, at its boundaries and against a brute-force oracle."""

from math import cos, sin
from random import Random

import numpy as np
import pytest
import shapely

from decision_core import events as ev
from decision_core.engine import Engine
from decision_core.events import ZERO
from decision_core.motion.outline import envelope_outline
from support.sensing import Robot, codes, sensed

ROUND = {}
LONG = {"radius_m": None, "polygon_m": [[0.5, 0.2], [0.5, -0.2], [-0.5, -0.2], [-0.5, 0.2]]}
FORKED = {
    "radius_m": None,
    "polygon_m": [
        [-0.2, -0.3],
        [0.6, -0.3],
        [0.6, -0.2],
        [0.1, -0.2],
        [0.1, 0.2],
        [0.6, 0.2],
        [0.6, 0.3],
        [-0.2, 0.3],
    ],
}
MARGIN_M, REACTION_S, BRAKE_MPS2, TURN_BRAKE_RADPS2 = 0.05, 0.2, 0.8, 2.0


def sent(points, forward=0.0, turn=0.0, sideways=0.0, measured=ZERO, **base):
    robot = Robot(**base)
    robot.look(*points, measured=measured)
    return robot.ask(forward, turn, sideways).velocity


def least_clearance_m(base, points, velocity, age_s=0.0):
    """By brute force: the pose is integrated in small steps until a stop, and shapely measures each."""
    forward, sideways, turn = velocity
    braking_s = max(np.hypot(forward, sideways) / BRAKE_MPS2, abs(turn) / TURN_BRAKE_RADPS2)
    step_s = (REACTION_S + age_s + braking_s / 2) / 150
    yaw = turn * step_s * np.arange(151)
    steps = (forward + 1j * sideways) * np.exp(1j * (yaw[:-1] + turn * step_s / 2)) * step_s
    places = np.concatenate(([0], steps.cumsum()))
    local = ((np.array(points) @ [1, 1j])[:, None] - places) * np.exp(-1j * yaw)
    body = shapely.Polygon(base["polygon_m"]) if base else shapely.Point(0, 0)
    distances_m = shapely.distance(body, shapely.points(local.real.ravel(), local.imag.ravel()))
    return distances_m.min() - (0 if base else 0.2)


@pytest.mark.parametrize("drive", ["differential", "omni"])
@pytest.mark.parametrize("base", [ROUND, LONG, FORKED], ids=["round", "long", "forked"])
def test_what_is_sent_is_safe_and_no_slower_than_it_must_be(base, drive):
    random, robot, limited = Random(1), Robot(drive=drive, **base), 0
    for _ in range(120):
        points = [(random.uniform(-0.9, 0.9), random.uniform(-0.7, 0.7)) for _ in range(8)]
        points = [point for point in points if least_clearance_m(base, [point], ZERO) > MARGIN_M + 1e-4]
        speed, heading = random.choice([0, random.uniform(-0.5, 0.5), 0.499]), random.uniform(-3, 3)
        heading *= drive == "omni"
        turn = random.choice([0, 1e-8, random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5)])
        asked, age_s = (speed * cos(heading), speed * sin(heading), turn), random.uniform(0, 0.4)
        robot.feel()
        robot.send(sensed(robot.ros_s - age_s, points))
        velocity = robot.ask(asked[0], asked[2], asked[1]).velocity
        assert least_clearance_m(base, points, velocity, age_s) >= MARGIN_M - 1e-5
        if velocity != asked:
            limited += 1
            share = np.abs(velocity).sum() / np.abs(asked).sum()
            assert velocity == pytest.approx(tuple(share * axis for axis in asked))
            faster = share * 1.01 if share else 0.0101 / (abs(speed) + abs(turn) * 0.53 * bool(base))
            assert least_clearance_m(base, points, tuple(faster * axis for axis in asked), age_s) < MARGIN_M
    assert limited >= 10


@pytest.mark.parametrize(
    ("point", "speed_mps"),
    [
        ((0.5063, 0), 0.5),
        ((0.5061, 0), 0.4998),
        ((0.315, 0), 0.2),
        ((0.25, 0), 0),
        ((0.21, 0), 0),
        ((0.1, 0), 0),
    ],
)
def test_the_speed_falls_to_zero_at_the_margin(point, speed_mps):
    assert sent([point], 0.5)[0] == pytest.approx(speed_mps, abs=5e-5)


@pytest.mark.parametrize(("y_m", "passes"), [(0.2501, True), (0.2499, False)])
def test_a_point_beside_the_path_matters_only_within_the_margin(y_m, passes):
    assert (sent([(0.1, y_m)], 0.5) == (0.5, 0, 0)) == passes


def test_a_new_scan_acts_without_waiting_for_a_command():
    robot = Robot()
    robot.look()
    robot.ask(0.5)
    (drive,) = robot.look((0.24, 0))
    assert (drive.velocity, drive.requested, codes(drive.reasons)) == (
        ZERO,
        (0.5, 0, 0),
        [("obstacle", "scan")],
    )
    assert robot.lane.blocking_points() == [pytest.approx((0.24, 0))]
    assert robot.look()[0].velocity == (0.5, 0, 0)


@pytest.mark.parametrize(("x_m", "reverse_mps"), [(0.26, 0.4), (0.21, 0.4), (0.15, 0.1)])
def test_a_blocked_robot_can_reverse_and_turn_and_creeps_off_a_point_inside_it(x_m, reverse_mps):
    wall = [(x_m, y / 100) for y in range(-50, 51)]
    assert sent(wall, -0.4) == pytest.approx((-reverse_mps, 0, 0))
    assert sent(wall, turn=1.5) == (0, 0, 1.5)


def test_a_robot_that_backs_off_one_obstacle_does_not_back_into_another():
    assert sent([(0.15, 0), (-0.25, 0)], -0.4) == ZERO


def test_a_long_robot_does_not_swing_a_corner_into_an_obstacle():
    assert sent([(0.45, 0.25)], turn=1.0, **LONG) == ZERO
    assert sent([(0.45, 0.25)], turn=-1.0, **LONG) == (0, 0, -1.0)


def test_a_long_robot_within_its_margin_of_a_wall_can_creep_along_it_but_not_into_it():
    wall = [(x / 100, 0.23) for x in range(-150, 150)]
    assert sent(wall, 0.5, **LONG) == pytest.approx((0.1, 0, 0))
    assert sent(wall, 0.5, 0.5, **LONG) == ZERO


def test_creeping_along_a_wall_at_a_slant_never_uses_up_the_clearance():
    robot, gap_m, slant = Robot(), 0.23, 0.02
    for _ in range(400):
        along = np.arange(-0.5, 0.5, 0.01)
        robot.look(
            *zip(
                along * cos(slant) + gap_m * sin(slant), gap_m * cos(slant) - along * sin(slant), strict=True
            )
        )
        gap_m -= robot.ask(0.5).velocity[0] * 0.2 * sin(slant)
    assert 0.2245 < gap_m < 0.229


@pytest.mark.parametrize(
    ("x_m", "asked", "allowed"), [(0.51, 0.1, 0.1), (0.41, 0.1, 0.1), (0.40, 0.1, 0.0), (0.40, -0.3, -0.3)]
)
def test_a_robot_that_is_too_fast_to_stop_must_brake_even_on_a_slow_command(x_m, asked, allowed):
    assert sent([(x_m, 0)], asked, measured=(0.5, 0, 0))[0] == allowed


def test_a_command_that_steers_clear_is_slowed_while_the_robot_still_heads_for_the_obstacle():
    assert sent([(0.37, -0.2)], 0.5, 1.5) == (0.5, 0, 1.5)
    assert 0.2 < sent([(0.37, -0.2)], 0.5, 1.5, measured=(0.5, 0, 0))[0] < 0.47


@pytest.mark.parametrize(("x_m", "speed_mps"), [(0.6, 0.5), (0.24, 0.1), (0.201, 0.1), (0.199, 0)])
def test_a_docking_layer_creeps_up_to_contact(x_m, speed_mps):
    layers = {"nav": {"topic": "nav", "priority": 1, "may_dock": True}}
    assert sent([(x_m, 0)], 0.5, layers=layers)[0] == pytest.approx(speed_mps)


def test_a_robot_with_lag_that_is_driven_at_a_wall_stops_at_its_margin():
    robot, gap_m, speed_mps, on_the_way = Robot(), 1.5, 0.0, [0.0] * 3
    for step in range(160):
        robot.feel((speed_mps, 0.0, 0.0))
        if step % 4 == 0:
            robot.send(sensed(robot.ros_s, [(gap_m, y / 20) for y in range(-9, 10)]))
        on_the_way.append(robot.ask(0.5).velocity[0])
        speed_mps += np.clip(on_the_way.pop(0) - speed_mps, -BRAKE_MPS2 * 0.05, 0.1)
        gap_m -= speed_mps * 0.05
        robot.wait(0.05)
    assert speed_mps == 0
    assert 0.24 < gap_m < 0.26


def test_the_outline_is_the_swept_footprint():
    outline = shapely.Polygon(envelope_outline(Robot().policy.base, (0.5, 0, 0)))
    assert outline.bounds == pytest.approx((-0.25, -0.25, 0.50625, 0.25), abs=1e-4)


def test_a_restored_engine_goes_on_exactly_as_the_first():
    random, robot, saved = Random(2), Robot(max_accel_mps2=1.0, **LONG), {}
    for _ in range(300):
        saved[len(robot.steps)] = robot.engine.save()
        robot.ros_s += random.random() / 20
        points = [(random.uniform(0.5, 0.9), random.uniform(-0.5, 0.5))]
        odometry = ev.Odometry(robot.ros_s, (random.random() / 2, 0.0, 0.0), ZERO)
        command = ev.Command("nav", (0.5, 0.0, random.choice([0.0, 0.5])))
        robot.send(
            random.choice([sensed(robot.ros_s, points), odometry, command, ev.Tick(), ev.FactsRead({})])
        )
    for start, state in saved.items():
        engine = Engine(robot.policy, state)
        assert all(engine.step(event) == effects for event, effects in robot.steps[start : start + 8])


@pytest.mark.parametrize("base", [ROUND, FORKED], ids=["round", "forked"])
def test_the_shortcuts_past_the_exact_sweep_change_no_decision(monkeypatch, base):
    def drives():
        robot, draw = Robot(**base), np.random.default_rng(1).uniform
        for _ in range(150):
            robot.look(*draw(-0.8, 0.8, (3, 2)).tolist(), measured=(draw(-0.6, 0.6), 0.0, draw(-2, 2)))
            yield from (robot.ask(draw(-0.5, 0.5), draw(-1.5, 1.5)) for _ in range(4))

    quick = list(drives())
    monkeypatch.setattr("decision_core.motion.envelope.Envelope._misses", lambda *_: False)
    monkeypatch.setattr("decision_core.motion.sight.Sight.within", lambda *_: True)
    assert list(drives()) == quick
    assert sum(bool(drive.reasons) for drive in quick) > 50

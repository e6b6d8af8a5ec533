"""Guard zones, and the policies that the base refuses."""

import pytest

from decision_core.events import ZERO
from decision_core.policy.model import Misfit
from support.sensing import BASE, Robot, codes, sensed

AHEAD = [[0.0, -0.5], [1.0, -0.5], [1.0, 0.5], [0.0, 0.5]]
BEHIND = [[-x, y] for x, y in AHEAD]


def guarded(*points, **guard):
    robot = Robot(envelope=None, guards={"zone": guard})
    robot.look(*points)
    return robot


@pytest.mark.parametrize(("x_m", "stops"), [(0.999, True), (1.001, False)])
@pytest.mark.parametrize("shape", [{"polygon_m": AHEAD}, {"radius_m": 1.0}])
def test_a_zone_stops_from_its_least_number_of_points(shape, x_m, stops):
    drive = guarded((0.5, 0), (0.6, 0), (x_m, 0), min_points=3, **shape).ask(0.4)
    assert (drive.velocity, codes(drive.reasons)) == (
        (ZERO, [("guard_zone", "zone")]) if stops else ((0.4, 0, 0), [])
    )


@pytest.mark.parametrize(("escape", "speed_mps"), [(True, -0.1), (False, 0)])
def test_the_robot_can_creep_out_of_a_stop_zone_unless_the_policy_forbids_it(escape, speed_mps):
    assert guarded((0.5, 0), polygon_m=AHEAD, escape=escape).ask(-0.4).velocity[0] == pytest.approx(speed_mps)


@pytest.mark.parametrize(
    ("limit", "sent"),
    [({"scale": 0.3}, (0.12, 0, 0.3)), ({"speed_mps": 0.3, "turn_radps": 0.5}, (0.2, 0, 0.5))],
)
def test_a_zone_slows_or_limits(limit, sent):
    assert guarded((0.5, 0), polygon_m=AHEAD, then="limit", limit=limit).ask(
        0.4, 1.0
    ).velocity == pytest.approx(sent)


@pytest.mark.parametrize(("min_points", "speed_mps"), [(1, 0.2), (2, 0.3), (3, 0.4), (4, 0.4)])
def test_an_approach_keeps_its_time_before_a_collision(min_points, speed_mps):
    robot = guarded((0.6, 0), (0.8, 0), (0.5, 0.3), then="approach", ahead_s=2.0, min_points=min_points)
    assert robot.ask(0.4).velocity[0] == pytest.approx(speed_mps)


@pytest.mark.parametrize(("forward", "passes"), [(0.2, False), (-0.2, True), (-0.4, False)])
def test_the_shape_follows_the_command_and_an_unforeseen_one_meets_every_shape(forward, passes):
    cases = [{"polygon_m": AHEAD, "forward_mps": [0, 1]}, {"polygon_m": BEHIND, "forward_mps": [-0.3, 0]}]
    assert (guarded((0.5, 0), cases=cases, escape=False).ask(forward).velocity != ZERO) == passes


def test_a_zone_binds_only_its_layers_and_reads_only_its_sources():
    guard = {"radius_m": 1.0, "layers": ["nav"], "sources": ["low"]}
    robot = Robot(sources=BASE["sources"] | {"low": {"topic": "low"}}, guards={"zone": guard})
    robot.look((0.9, 0))
    robot.send(sensed(robot.ros_s, [], "low"))
    assert robot.ask(0.2).velocity == (0.2, 0, 0)
    robot.send(sensed(robot.ros_s, [(0.9, 0)], "low"))
    assert robot.last.velocity == ZERO
    assert robot.ask(0.2, layer="teleop").velocity == (0.2, 0, 0)


def test_a_base_without_sensors_is_a_plain_multiplexer():
    assert Robot(radius_m=None, sources={}, odometry=None).ask(0.4).velocity == (0.4, 0, 0)


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        ({"radius_m": None}, "needs a footprint"),
        ({"polygon_m": AHEAD}, "not both"),
        ({"radius_m": None, "polygon_m": [[0, 0], [1, 1], [1, 0], [0, 2]]}, "crosses itself"),
        ({"self_masks_m": [[[0, 0], [1, 1], [2, 2]]]}, "no area"),
        ({"sources": {"scan": {"topic": "scan", "timeout_s": None}}}, "needs a timeout_s"),
        ({"sources": {"scan": {"topic": "scan", "view_rad": [-90, 90]}}}, "in radians"),
        ({"layers": {"nav": {"topic": "cmd_vel", "priority": 1}}}, "feed itself"),
        ({"guards": {"zone": {"radius_m": 1, "sources": ["scna"]}}}, "did you mean `scan`"),
        ({"guards": {"zone": {"radius_m": 1, "then": "limit"}}}, "go together"),
        ({"reflexes": {"go": {"layer": "nav", "drive": {}}}}, "has a topic"),
    ],
)
def test_a_policy_that_would_guard_less_than_it_says_is_refused(base, cause):
    with pytest.raises((ValueError, Misfit), match=cause):
        Robot(**base)

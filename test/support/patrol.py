"""The patrol example in ir-sim, and flat rule tables to compare its layers with."""

from math import dist
from pathlib import Path
from random import Random
from typing import NamedTuple

import yaml

from decision_core.policy.root import Policy
from decision_core.storage.policy_file import load_policy
from support.sensing import Robot, scan

STEP_S = 0.1
_WINDOW_STEPS, _PROGRESS_M, _CELL_M = 10, 0.05, 0.5
_BLOCKED = "obstacle.ahead_m < 0.3"


class Run(NamedTuple):
    """A step is wasted if, one second later, the robot is within 5 cm of where it was."""

    steps: int
    wasted: int
    cells: int
    collided: bool


def layered():
    return load_policy(Path(__file__).parents[2] / "config" / "examples" / "patrol.yaml")


def flat(one_way=False):
    """The same thresholds and velocities in one table that remembers nothing. The first match wins."""
    left = _BLOCKED if one_way else f"{_BLOCKED} and obstacle.left_m >= obstacle.right_m"
    rows = {"left": (left, {"turn_radps": 1.2}), "right": (_BLOCKED, {"turn_radps": -1.2})}
    rows["cruise"] = ("true", {"forward_mps": 0.35})
    policy = layered().model_dump(mode="json")
    policy["base"]["reflexes"] = {
        name: {"layer": "patrol", "when": when, "drive": drive} for name, (when, drive) in rows.items()
    }
    return Policy.model_validate(policy)


def _room(seed):
    random = Random(seed)
    walls = {"name": "linestring", "vertices": [[0, 0], [6, 0], [6, 6], [0, 6], [0, 0]]}
    boxes = [
        {
            "shape": {"name": "rectangle", "length": random.uniform(0.3, 1.2), "width": 0.4},
            "state": [random.uniform(2.2, 5.5), random.uniform(0.5, 5.5), random.uniform(0, 3)],
        }
        for _ in range(5)
    ]
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": 0.2},
        "state": [1, 1, random.uniform(-3, 3)],
        "goal": [-9, -9, 0],
        "vel_min": [-1, -2],
        "vel_max": [1, 2],
        "sensors": [{"name": "lidar2d", "range_max": 10, "angle_range": 6.23, "number": 120}],
    }
    world = {"height": 6, "width": 6, "step_time": STEP_S, "collision_mode": "stop"}
    return {"world": world, "robot": robot, "obstacle": [{"shape": walls, "state": [0, 0, 0]}, *boxes]}


def patrol(policy, seed, steps, folder):
    import irsim

    file = Path(folder) / "room.yaml"
    file.write_text(yaml.safe_dump(_room(seed)))
    sim = irsim.make(str(file), display=False, disable_all_plot=True, log_level="ERROR")
    robot, places, collided = Robot(policy), [], False
    forward = turn = 0.0
    for _ in range(steps + _WINDOW_STEPS):
        sim.step([forward, turn])
        pose, lidar = tuple(sim.robot.state[:3, 0].tolist()), sim.get_lidar_scan()
        robot.facts(**{"battery.percent": 0.9})
        robot.feel((forward, 0.0, turn), pose)
        geometry = {"first_rad": lidar["angle_min"], "step_rad": lidar["angle_increment"]}
        robot.publish("scan", scan(robot.ros_s, lidar["ranges"], **geometry))
        robot.wait(STEP_S)
        forward, _, turn = robot.engine.state.motion.sent
        places.append(pose[:2])
        collided = collided or bool(sim.robot.collision)
    wasted = sum(dist(places[step], places[step + _WINDOW_STEPS]) < _PROGRESS_M for step in range(steps))
    return Run(steps, wasted, len({(x // _CELL_M, y // _CELL_M) for x, y in places}), collided)

"""The velocity lane inside the engine, from serialised bytes; and reflexes against py_trees."""

import sys
from collections.abc import Callable
from itertools import cycle
from math import pi
from pathlib import Path
from statistics import median
from time import thread_time

import numpy as np
import py_trees

from decision_core import events as ev
from decision_core.effects import Outbox
from decision_core.messages.cdr import TwistWriter
from decision_core.messages.subscriptions import subscriptions
from decision_core.motion.reflexes import Reflexes
from decision_core.motion.rules import DrivingRules

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.sensing import Robot, cloud, odometry, scan, to_bytes, transforms

POLYGON = {"radius_m": None, "polygon_m": [[0.25, 0.2], [0.25, -0.2], [-0.25, -0.2], [-0.25, 0.2]]}
ANGLES = np.linspace(-pi, pi, 360, endpoint=False) + 1e-3
FACTS = {f"f{i}": {"topic": f"f{i}", "type": "std_msgs/msg/Float64", "timeout_s": None} for i in range(20)}


def microseconds(call: Callable[[], object], batch: int = 20) -> float:
    times_s = []
    for _ in range(101):
        start_s = thread_time()
        for _ in range(batch):
            call()
        times_s.append((thread_time() - start_s) / batch)
    return median(times_s) * 1e6


def report(name: str, call: Callable[[], object]) -> float:
    print(f"{name:72}{(time_us := microseconds(call)):8.1f} µs")
    return time_us


def feeder(robot: Robot, name: str, *messages: bytes) -> Callable[[], None]:
    subscription = next(each for each in subscriptions(robot.policy) if each.name == name)
    convert, step, turns = robot.converter.convert_raw, robot.engine.step, cycle(messages)

    def feed() -> None:
        for item in convert(subscription, next(turns), robot.ros_s):
            step(ev.Event(0, robot.ros_s, robot.steady_s, item))

    return feed


def commands(robot: Robot, speed_mps: float = 0.45) -> Callable[[], None]:
    """Every one differs, as a controller's do."""
    writer, random = TwistWriter("TwistStamped", "base_link"), np.random.default_rng(0)
    velocities = [
        (speed_mps + random.uniform(-0.03, 0.03), 0.0, random.uniform(-0.1, 0.1)) for _ in range(997)
    ]
    return feeder(robot, "nav", *(writer.write(velocity, robot.ros_s) for velocity in velocities))


def lane() -> None:
    scenes = {
        "open room": np.full(360, 1.8),
        "0.8 m corridor": 0.4 / np.abs(np.sin(ANGLES)),
        "wall ahead, limited": np.where(np.cos(ANGLES) > 0, 0.4 / np.cos(ANGLES), np.inf),
    }
    scenes["dead end, limited"] = np.minimum(scenes["0.8 m corridor"], scenes["wall ahead, limited"] * 1.2)
    for shape, base, nose_m in (("circle", {}, 0.2), ("polygon", POLYGON, 0.25)):
        scenes["within the margin, stopped"] = np.where(np.abs(ANGLES) < 0.1, nose_m + 0.02, 1.8)
        for scene, ranges in scenes.items():
            robot = Robot(**base)
            robot.publish("tf_static", transforms(0, "base_link", "laser", z=0.2))
            feeder(robot, "odom", to_bytes(odometry(robot.ros_s, (0.45, 0.0, 0.0))))()
            scans = feeder(robot, "scan", to_bytes(scan(robot.ros_s, ranges, "laser")))
            scans()
            report(f"command, {shape}, {scene}", commands(robot))
            report(f"360-point scan while driving, {shape}, {scene}", scans)
    random = np.random.default_rng(0)
    for scene, farthest_m in (("to 6 m", 6.0), ("all within the horizon", 1.5)):
        robot = Robot(sources={"cloud": {"kind": "cloud", "topic": "cloud"}})
        robot.publish(
            "tf_static", transforms(0, "base_link", "camera", 0.1, 0, 0.5, rotation=(-0.52, 0.5, -0.48, 0.5))
        )
        rays = np.column_stack(
            [random.uniform(-0.7, 0.7, 24_000), random.uniform(-0.3, 0.3, 24_000), np.ones(24_000)]
        )
        message = cloud(robot.ros_s, rays * random.uniform(0.9, farthest_m, (24_000, 1)), "camera")
        clouds = feeder(robot, "cloud", to_bytes(message))
        robot.feel()
        clouds()
        commands(robot)()
        report(f"24,000-point cloud while driving, {scene}", clouds)


def rules() -> None:
    robot = Robot({"facts": FACTS, "rules": {f"r{name}": {"when": f"{name} > 1"} for name in FACTS}})
    robot.facts(**dict.fromkeys(FACTS, 0.0))
    driving, facts = DrivingRules(robot.engine.world), robot.engine.world.facts

    def evaluate() -> None:
        facts.version += 1
        driving.rulings()

    report("20 rules, after a fact has changed", evaluate)


def reflexes() -> None:
    """Twenty conditions that do not hold, then the fallback that drives."""
    table = {
        f"r{name}": {"layer": "own", "when": f"{name} > 1", "drive": {"turn_radps": 1}} for name in FACTS
    }
    table["cruise"] = {"layer": "own", "drive": {"forward_mps": 0.3}}
    robot = Robot({"facts": FACTS}, layers={"own": {"priority": 1}}, reflexes=table)
    robot.facts(**dict.fromkeys(FACTS, 0.0))
    robot.look()
    engine, tick = robot.engine, ev.Event(0, robot.ros_s, robot.steady_s, ev.Tick())
    alone = Reflexes(engine.world, robot.policy.base, engine.state.motion, Outbox())
    root = py_trees.composites.Selector("root", memory=False)
    for name in FACTS:
        py_trees.blackboard.Blackboard.set(name, 0.0)
        check = py_trees.common.ComparisonExpression(name, 1, lambda value, bound: value > bound)
        steps = [
            py_trees.behaviours.CheckBlackboardVariableValue(name, check),
            py_trees.behaviours.Running("turn"),
        ]
        root.add_child(py_trees.composites.Sequence(name, memory=False, children=steps))
    root.add_child(py_trees.behaviours.Running("cruise"))
    theirs_us = report("20 conditions, py_trees", root.tick_once)
    ours_us = report("20 conditions, reflexes", alone.tick)
    whole_us = report(
        "20 conditions, the engine's whole tick with S0 and the envelope", lambda: engine.step(tick)
    )
    print(f"py_trees takes {theirs_us / ours_us:.0f} times the reflexes, {theirs_us / whole_us:.0f} the tick")


if __name__ == "__main__":
    lane()
    rules()
    reflexes()

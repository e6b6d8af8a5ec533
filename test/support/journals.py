"""Runs to record, and ways to put them into journals."""

import random
from math import cos, sin

import numpy as np

from decision_core import events as ev
from decision_core.effects import AskS1, AskS2, Commit, Dispatch, Drive
from decision_core.engine import Engine
from decision_core.motion.coverage import Coverage, pack_points
from decision_core.policy.root import Policy
from decision_core.review import Answer, Candidate, Verdict
from decision_core.storage.journal.writer import JournalledEngine
from support.harness import Harness, scripted_finding
from support.sensing import BASE

POLICY = {
    "base": BASE,
    "facts": {"battery": {"topic": "battery", "type": "std_msgs/msg/Float32", "timeout_s": 1e6}},
    "rules": {"low_battery": {"when": "battery < 20", "then": "limit", "limit": {"speed_mps": 0.2}}},
    "skills": {
        "grasp": {
            "description": "Grasp the {item}",
            "params": {"item": {"type": "text"}},
            "requires": ["battery > 10"],
            "target": {"topic": "arm", "type": "std_msgs/msg/String", "message": {"data": "{item}"}},
        }
    },
    "review": {"s2": {"kind": "openai", "base_url": "http://127.0.0.1:9/v1", "model": "m", "may": "approve"}},
}
_BEAMS = np.exp(2j * np.pi * (np.arange(360) + 0.5) / 360)
_ROOM_M = (3.0, 2.0)


def policy(**sections):
    return Policy.model_validate(POLICY | sections)


def grasp(item, name="", action=""):
    return Candidate("grasp", {"item": item}, action, name)


def record(gate, root, **versions):
    """Writes what a `Harness` has been sent, and returns the run's folder."""
    with JournalledEngine(Engine(gate.policy), root, versions) as journal:
        for event, _ in gate.steps:
            journal.step(event)
    return journal.folder


def _walls(x_m, y_m, yaw):
    rays = _BEAMS * complex(cos(yaw), sin(yaw))
    across = (np.copysign(_ROOM_M[0], rays.real) - x_m) / rays.real
    along = (np.copysign(_ROOM_M[1], rays.imag) - y_m) / rays.imag
    return _BEAMS * np.minimum(across, along)


def roam(step, seconds):
    """Drives at a room's walls, and turns away once stopped. Scans come at 10 Hz, all else at 20."""
    x_m = y_m = yaw = 0.0
    sent, seq, turning, stalled, coverage = ev.ZERO, 0, 0, 0, Coverage(0j, 10.0).pack()
    for tick in range(round(seconds * 20)):
        now_s = 1000 + tick / 20
        inputs = [] if tick else [ev.Started("run"), ev.Activated(), ev.FactsRead({"battery": 80.0})]
        inputs.append(ev.Odometry(now_s, sent, (x_m, y_m, yaw)))
        if tick % 2 == 0:
            inputs.append(ev.Sensed("scan", now_s, pack_points(_walls(x_m, y_m, yaw)), coverage))
        asked = (0.0, 0.0, 1.0) if turning else (0.45, 0.0, 0.12 * sin(tick / 50))
        for item in (*inputs, ev.Command("nav", asked, now_s), ev.Tick()):
            effects = step(ev.Event(seq, now_s, now_s - 950, item))
            sent, seq = next((e.velocity for e in effects if isinstance(e, Drive)), sent), seq + 1
        stalled = stalled + 1 if sent == ev.ZERO else 0
        turning = 47 if stalled == 10 else max(turning - 1, 0)
        x_m, y_m, yaw = x_m + sent[0] * cos(yaw) / 20, y_m + sent[0] * sin(yaw) / 20, yaw + sent[2] / 20


def record_roaming(root, seconds, **sections):
    with JournalledEngine(Engine(policy(**sections)), root) as journal:
        roam(journal.step, seconds)
    return journal.folder


def race(seed, ticks=400, **sections):
    """Answers and commits come late and out of order, while the scene, the battery and the scan change."""
    chance, gate = random.Random(seed), Harness(policy(**sections), commits=False, s1=None)
    waiting, seen, coverage = [], 0, Coverage(0j, 10.0).pack()
    gate.facts(battery=80.0)
    for tick in range(ticks):
        gate.send(ev.Odometry(gate.ros_s, ev.ZERO, ev.ZERO))
        gate.send(
            ev.Sensed("scan", gate.ros_s, pack_points(np.array([chance.uniform(0.2, 2) + 0j])), coverage)
        )
        gate.send(ev.Command("nav", (chance.choice([0.3, 0.3, 0.9, float("nan")]), 0.0, 0.0)))
        if tick % 10 == 0:
            gate.see("floor", chance.choice(["dry", "dry", "dry", "odd", "odd", "wet", "hidden"]))
            gate.facts(battery=chance.choice([80.0, 80.0, 80.0, 15.0, 5.0, float("nan")]))
        if tick % 7 == 0:
            gate.propose(grasp(f"cup {tick}"), grasp("plate"), request=f"r{tick}")
        waiting += gate.effects[seen:]
        seen = len(gate.effects)
        chance.shuffle(waiting)
        due = [each for each in waiting if chance.random() < 0.3]
        waiting = [each for each in waiting if not any(each is other for other in due)]
        for effect in due:
            if isinstance(effect, AskS1):
                gate.answer(effect, scripted_finding)
            elif isinstance(effect, AskS2):
                gate.send(ev.S2Answered(effect.ticket, Answer(chance.choice(list(Verdict)), "as it looks")))
            elif isinstance(effect, Commit):
                gate.commit(effect)
            elif isinstance(effect, Dispatch):
                gate.send(ev.ControllerReported(effect.command, ev.Progress.SENT))
        gate.wait(0.05)
    return gate

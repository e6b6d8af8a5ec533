"""Arm rules, on the example policy."""

import math

import numpy as np
import pytest
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation

from decision_core import events as ev
from decision_core.actions.arm.kinematics import tool_path_m
from decision_core.actions.arm.trajectory import Trajectory, sample
from decision_core.effects import Cancel, Dispatch
from decision_core.policy.arm import PARALLEL_GRIPPER_TYPE, Arm
from decision_core.review import Candidate
from decision_core.storage.policy_data import with_settings
from decision_core.storage.policy_file import load_policy, shipped
from support.policies import codes
from support.sensing import Robot, header, msg

JOINTS = ["waist", "shoulder", "elbow"]


def feel(gate, positions=(0, 0, 0), velocities=(0, 0, 0), force_n=0.0):
    arrays = (np.array(each, float) for each in (positions, velocities, []))
    gate.publish("joints", msg("sensor_msgs/JointState", header(gate.ros_s), JOINTS, *arrays))
    vectors = (msg("geometry_msgs/Vector3", 0.6 * size, 0.0, 0.8 * size) for size in (force_n, 0.0))
    wrench = msg("geometry_msgs/Wrench", *vectors)
    gate.publish("wrench", msg("geometry_msgs/WrenchStamped", header(gate.ros_s), wrench))


def bench(settings=None, **state):
    gate = Robot(with_settings(load_policy(shipped("examples/arm.yaml")), settings or {}))
    gate.see("bench", "clear")
    feel(gate, **state)
    return gate


def point(seconds, *positions, **more):
    return {"positions": list(positions), "time_from_start": {"nanosec": round(seconds * 1e9)}, **more}


def move(gate, *points, joints=JOINTS, **more):
    goal = {"trajectory": {"joint_names": joints, "points": list(points), **more}}
    gate.propose(Candidate("move_arm", {"goal": goal}), wait=False)
    assert [d.message for d in gate.of(Dispatch)] in ([], [goal])
    return [reason.subject for reason in gate.decision().reasons if reason.code != "harmless"]


@pytest.mark.parametrize(
    ("points", "joints", "faults"),
    [
        ([point(3, -2.5, 0, 0)], JOINTS, []),
        ([point(3, -2.51, 0, 0), point(6, 0, 0, 0)], JOINTS, ["waist"]),
        ([point(3, -1.8, 0)], ["elbow", "shoulder"], []),
        ([point(3, -1.8, 0)], ["shoulder", "elbow"], ["shoulder"]),
        ([point(1, -1.0, 0, 0)], JOINTS, []),
        ([point(0.99, -1.0, 0, 0)], JOINTS, ["waist"]),
        ([point(2, -1.0, 0, 0, velocities=[-1.01, 0, 0])], JOINTS, ["waist"]),
        ([point(1.2, -1.0, 0, 0, velocities=[0, 0, 0])], JOINTS, ["waist"]),
        ([point(0, 0.05, 0, 0), point(1, 0.5, 0, 0)], JOINTS, []),
        ([point(0, 0.06, 0, 0), point(1, 0.5, 0, 0)], JOINTS, ["waist"]),
        ([point(3, 0, 0.46, 0)], JOINTS, []),
        ([point(3, 0, 0.47, 0)], JOINTS, ["bench"]),
        ([point(3, 2.4, 0, 0)], JOINTS, ["seat"]),
        ([point(2, 0, -1.2, 0), point(5, 2.4, -1.2, 0)], JOINTS, []),
        ([point(1, 0.1)], ["wrist"], ["trajectory"]),
        ([point(1, 0.1, 0.1)], ["waist", "waist"], ["trajectory"]),
        ([point(1, 0.1)], JOINTS, ["trajectory"]),
        ([point(1, "0", 0, 0)], JOINTS, ["trajectory"]),
        ([point(1, math.nan, 0, 0)], JOINTS, ["goal"]),
        ([point(1, 0, 0, 0), point(1, 0.1, 0, 0)], JOINTS, ["trajectory"]),
        ([point(1, velocities=[1, 0, 0])], JOINTS, ["trajectory"]),
        ([point(1, 1e300, 0, 0)], JOINTS, ["trajectory"]),
        ([], JOINTS, ["trajectory"]),
    ],
)
def test_a_trajectory_is_checked_by_joint_name_at_and_between_its_waypoints(points, joints, faults):
    gate = bench()
    assert move(gate, *points, joints=joints) == faults
    assert len(gate.of(Dispatch)) == (not faults)


@pytest.mark.parametrize(
    ("start", "end", "faults"),
    [
        ((0, 0.5, 0), (0, 0, 0), []),
        ((0, 0.5, 0), (0, 0.6, 0), ["bench"]),
        ((-2.6, 0, 0), (-2, 0, 0), []),
        ((-2.6, 0, 0), (-2.55, 0, 0), ["waist"]),
    ],
)
def test_an_arm_that_is_past_a_limit_can_come_back(start, end, faults):
    assert move(bench(positions=start), point(3, *end)) == faults


def test_a_trajectory_whose_start_time_has_passed_is_denied():
    assert move(bench(), point(3, 0.1, 0, 0), header={"stamp": {"sec": 999}}) == ["trajectory"]


def test_drift_during_the_review_is_found_at_the_recheck():
    gate = bench()
    gate.see("bench", "odd")
    goal = {"trajectory": {"joint_names": JOINTS, "points": [point(0, 0, 0, 0), point(1, 0.5, 0, 0)]}}
    gate.propose(Candidate("move_arm", {"goal": goal}))
    feel(gate, positions=(0.1, 0, 0))
    (ask,) = gate.engine.status().pending
    gate.send(ev.OperatorAnswered(ask.ticket, ask.hash, True))
    assert (codes(gate.decision()), gate.of(Dispatch)) == (["arm_limit"], [])


@pytest.mark.parametrize("velocities", [[0.5, 0, 0], []])
def test_a_load_withdraws_the_move_and_it_is_stopped_only_once_the_joints_are(velocities):
    gate = bench(velocities=velocities)
    move(gate, point(3, 0.5, 0, 0))
    command = gate.of(Dispatch)[0].command
    gate.send(ev.ControllerReported(command, ev.Progress.ACCEPTED))
    feel(gate, velocities=velocities, force_n=39.9)
    assert not gate.of(Cancel)
    gate.wait(0.1)
    feel(gate, (0.05, 0, 0), velocities, force_n=40.1)
    gate.send(ev.ControllerReported(command, ev.Progress.CANCELLED))
    assert (len(gate.of(Cancel)), gate.decision().outcome) == (1, None)
    gate.wait(0.1)
    feel(gate, (0.05, 0, 0), velocities and [0, 0, 0])
    assert (gate.decision().outcome, len(gate.of(Dispatch))) == ("stopped", 1)


def test_stale_joint_states_hold():
    gate = bench()
    gate.wait(0.6)
    assert "joint.waist.position" in move(gate, point(3, 0.5, 0, 0))
    assert gate.decision().verdict == "hold"


@pytest.mark.parametrize(
    ("position", "effort", "sent"),
    [
        (0.0, 30, True),
        (0.08, 1, True),
        (0.081, 1, False),
        (-0.01, 1, False),
        (0, 30.1, False),
        (0, 0, False),
        (0, -1, False),
    ],
)
def test_gripper_effort_is_bounded_and_zero_is_unlimited(position, effort, sent):
    gate = bench(force_n=100.0)
    gate.propose(Candidate("grip", {"goal": {"command": {"position": position, "max_effort": effort}}}))
    assert bool(gate.of(Dispatch)) is sent


@pytest.mark.parametrize(
    ("position", "effort", "sent"),
    [
        ([0.08, 0.0], [30.0, 1.0], True),
        ([0.02, 0.081], [10.0, 10.0], False),
        ([0.02, 0.02], [10.0, 30.1], False),
        ([0.02, 0.02], [10.0], False),
        ([0.02], [], False),
        ([], [10.0], False),
        (0.02, 10.0, False),
    ],
)
def test_each_joint_of_a_parallel_gripper_is_bounded_too(position, effort, sent):
    gate = bench({"skills.grip.target.type": PARALLEL_GRIPPER_TYPE, "skills.grip.description": "Grip"})
    gate.propose(Candidate("grip", {"goal": {"command": {"position": position, "effort": effort}}}))
    assert bool(gate.of(Dispatch)) is sent


@pytest.mark.parametrize("derivatives", [1, 2, 3])
def test_the_sampled_path_is_the_controllers_spline(derivatives):
    times_s, values = np.array([0, 0.7, 2.0]), np.random.default_rng(1).normal(size=(3, 3, 2))
    tables = [*values[:derivatives], None, None][:3]
    at_s, path = sample(Trajectory(["a", "b"], 0.0, times_s, *tables))
    assert path == pytest.approx(BPoly.from_derivatives(times_s, values[:derivatives].swapaxes(0, 1))(at_s))


def test_the_tool_is_where_a_chain_of_urdf_joints_puts_it():
    random = np.random.default_rng(2)
    joints = [
        dict(zip(("origin_m", "origin_rad", "axis"), random.normal(size=(3, 3)).tolist(), strict=True))
        for _ in "abc"
    ]
    joints[1]["kind"] = "prismatic"
    limits = {"min": -9, "max": 9, "max_velocity": 1}
    arm = Arm(
        joints={name: joint | limits for name, joint in zip("abc", joints, strict=True)},
        tool_m=(0.1, 0.2, 0.3),
    )
    positions, at_m, turn = random.normal(size=3), np.zeros(3), Rotation.identity()
    for joint, position in zip(arm.joints.values(), positions, strict=True):
        at_m, turn = at_m + turn.apply(joint.origin_m), turn * Rotation.from_euler("xyz", joint.origin_rad)
        moved = np.array(joint.axis) / np.linalg.norm(joint.axis) * position
        if joint.kind == "prismatic":
            at_m += turn.apply(moved)
        else:
            turn *= Rotation.from_rotvec(moved)
    assert tool_path_m(arm, positions[None])[0] == pytest.approx(at_m + turn.apply(arm.tool_m))


def test_a_gripper_counts_as_stopped_although_the_arm_moves():
    gate = bench(velocities=(1, 0, 0))
    gate.propose(Candidate("grip", {"goal": {"command": {"position": 0.0, "max_effort": 1}}}))
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, ev.Progress.CANCELLED))
    assert gate.decision().outcome == "stopped"


def test_an_arm_within_its_limits_still_obeys_the_stop():
    gate = bench()
    gate.send(ev.StopRequested("button"))
    assert move(gate, point(3, -0.5, 0, 0)) == ["button"]

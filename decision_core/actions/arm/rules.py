"""The arm's limits, checked on the message that would be sent and on the arm's state now."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from decision_core.actions.arm.kinematics import depths_m, tool_path_m
from decision_core.actions.arm.trajectory import Array, Trajectory, from_rest, read_trajectory, sample
from decision_core.policy.arm import (
    FORCE,
    GRIPPER_TYPES,
    PARALLEL_GRIPPER_TYPE,
    TORQUE,
    TRAJECTORY_TYPES,
    Arm,
    position_fact,
    velocity_fact,
)
from decision_core.policy.expressions import dig
from decision_core.policy.skills import Skill
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

_ROUNDING = 1e-6
_DEEPER_M = 0.005
"""Slack for a tool that leaves a box along its wall."""


def _limit(subject: str, detail: str) -> Reason:
    return Reason(Code.ARM_LIMIT, subject, detail)


def _fingers(skill: Skill, message: dict[str, Any]) -> list[tuple[Any, Any]]:
    """A position and an effort for each joint. An effort that is left out is no limit, as 0 is."""
    position = dig(message, ["command", "position"])
    if skill.target.type != PARALLEL_GRIPPER_TYPE:
        return [(position or 0.0, dig(message, ["command", "max_effort"]) or 0.0)]
    effort = dig(message, ["command", "effort"]) or []
    if not (position and isinstance(position, list | tuple) and isinstance(effort, list | tuple)):
        return [(None, None)]
    return list(zip_longest(position, effort or [0.0] * len(position)))


class ArmRules:
    def __init__(self, world: World, arm: Arm) -> None:
        self._world, self._arm = world, arm

    @staticmethod
    def binds(skill: Skill) -> bool:
        return skill.target.type in (*TRAJECTORY_TYPES, *GRIPPER_TYPES)

    def to_start(self, skill: Skill, message: dict[str, Any]) -> list[Reason]:
        if skill.target.type in GRIPPER_TYPES:
            return [fault for finger in _fingers(skill, message) for fault in self._grip(*finger)]
        try:
            return self._unknown(map(position_fact, self._arm.joints)) or list(
                self._move(read_trajectory(message))
            )
        except ValueError as error:
            return [_limit("trajectory", str(error))]

    def to_continue(self, skill: Skill) -> list[Reason]:
        """The gripper stays free under a load, so that it can let go."""
        if skill.target.type in GRIPPER_TYPES:
            return []
        world, wrench = self._world, self._arm.wrench
        loads = {FORCE: wrench.max_force_n, TORQUE: wrench.max_torque_nm} if wrench else {}
        return self._unknown([*map(position_fact, self._arm.joints), *loads]) or [
            _limit(name, f"it is {world.facts.values[name]:.3g}, over {most:g}")
            for name, most in loads.items()
            if world.facts.values[name] > most
        ]

    def _unknown(self, names: Iterable[str]) -> list[Reason]:
        world = self._world
        return [
            world.facts.why_unknown(name, world.clock.ros_s) for name in names if world.fact(name) is None
        ]

    def at_rest(self) -> bool:
        speeds = [self._world.fact(velocity_fact(name)) for name in self._arm.joints]
        return all(speed is not None and abs(speed) < self._arm.rest_velocity for speed in speeds)

    def _grip(self, position: Any, effort: Any) -> Iterator[Reason]:
        gripper = self._arm.gripper
        if gripper is None or not {type(position), type(effort)} <= {int, float}:
            cause = "it needs a number for each position and effort"
            yield _limit("gripper", cause if gripper else "the policy has no arm.gripper")
            return
        if not gripper.min_position <= position <= gripper.max_position:
            yield _limit("gripper", f"position {position:g} is outside its limits")
        if effort < 0 or (effort == 0 and gripper.zero_effort == "unlimited"):
            yield _limit(
                "gripper", f"an effort of {effort:g} means unlimited; give one up to {gripper.max_effort:g}"
            )
        elif effort > gripper.max_effort:
            yield _limit("gripper", f"effort {effort:g} is over {gripper.max_effort:g}")

    def _move(self, trajectory: Trajectory) -> Iterator[Reason]:
        arm, world, names = self._arm, self._world, list(self._arm.joints)
        if strangers := [name for name in trajectory.joints if name not in arm.joints]:
            raise ValueError(f"{strangers[0]!r:.60} is not a joint of the policy")
        if trajectory.start_s and world.clock.ros_s - trajectory.start_s > world.policy.clock.future_s:
            # A controller would skip to the middle of it.
            raise ValueError(
                "its start time has passed; leave its stamp at 0, or have it reviewed beforehand"
            )
        state = np.array([world.fact(position_fact(name)) for name in names], np.float64)
        columns = [names.index(name) for name in trajectory.joints]
        if trajectory.times_s[0] > 0:
            trajectory = from_rest(trajectory, state[columns])
        times_s, positions = sample(trajectory)
        for index, name in enumerate(trajectory.joints):
            given = None if trajectory.velocities is None else trajectory.velocities[:, index]
            if fault := self._joint_fault(name, state[columns[index]], times_s, positions[:, index], given):
                yield _limit(name, fault)
        if arm.keep_out:
            rows = np.tile(state, (len(positions) + 1, 1))
            rows[1:, columns] = positions
            yield from self._keep_out(tool_path_m(arm, rows))

    def _joint_fault(
        self, name: str, now: float, times_s: Array, path: Array, given: Array | None
    ) -> str | None:
        """A joint that is already past a limit may come back, and go no farther."""
        joint = self._arm.joints[name]
        if abs(path[0] - now) > self._arm.max_start_drift:
            return f"it is at {now:.3f}, and the trajectory starts at {path[0]:.3f}"
        outside = np.maximum(joint.min - path, path - joint.max)
        already = max(joint.min - now, now - joint.max, 0.0)
        worst = int(outside.argmax()) if outside.max() > already + _ROUNDING else -1
        if outside[worst] > _ROUNDING:
            return f"it would be at {path[worst]:.3f} after {times_s[worst]:.2f} s, outside its limits"
        speeds = np.abs(
            np.concatenate([np.diff(path) / np.diff(times_s), [] if given is None else given, [0]])
        )
        if not speeds.max() <= joint.max_velocity + _ROUNDING:
            return f"it would move at {speeds.max():.3f}, over {joint.max_velocity:g}"
        return None

    def _keep_out(self, path_m: Array) -> Iterator[Reason]:
        """A tool that is already in a box may leave it, and go no deeper."""
        for name, box in self._arm.keep_out.items():
            depths = depths_m(box, path_m, self._arm.tool_radius_m)
            inside = depths > 0
            enters = (inside[1:] & ~inside[:-1]).any()
            if enters or inside[-1] or (inside[0] and depths.max() > depths[0] + _DEEPER_M):
                yield _limit(name, "the tool would pass through this keep-out zone")

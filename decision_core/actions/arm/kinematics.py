"""Where the tool is, and how deep in a keep-out box."""

import numpy as np

from decision_core.actions.arm.trajectory import Array
from decision_core.policy.arm import Arm, Box
from decision_core.world.frames import Transform


def tool_path_m(arm: Arm, positions: Array) -> Array:
    """For each row of positions, which has every joint in the policy's order."""
    points = np.tile(np.array(arm.tool_m), (len(positions), 1))
    for joint, column in zip(reversed(arm.joints.values()), positions.T[::-1, :, None], strict=True):
        axis = np.array(joint.axis) / np.linalg.norm(joint.axis)
        if joint.kind == "prismatic":
            points = points + column * axis
        else:
            along = (points @ axis)[:, None] * axis
            points = along + (points - along) * np.cos(column) + np.cross(axis, points) * np.sin(column)
        mount = Transform.from_angles(*joint.origin_rad)
        points = points @ np.array([mount.rotate(*unit) for unit in np.eye(3)]) + np.array(joint.origin_m)
    return points


def depths_m(box: Box, path_m: Array, radius_m: float) -> Array:
    """Positive inside the box, grown by the radius.

    Each value covers the whole step to its point, so that no step jumps over a thin box.
    """
    before = np.vstack([path_m[:1], path_m[:-1]])
    low, high = np.minimum(before, path_m), np.maximum(before, path_m)
    depths: Array = np.minimum(high - np.array(box.min_m), np.array(box.max_m) - low).min(axis=1) + radius_m
    return depths

"""A joint trajectory, read from the message that would be sent, and the path a controller makes of it."""

from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decision_core.policy.expressions import dig

Array: TypeAlias = NDArray[np.float64]

_STEP = 0.01
"""The most that a joint moves between two samples of the path."""
_MOST_SAMPLES = 20_000
_FEWEST_PER_SEGMENT = 8


class Trajectory(NamedTuple):
    """A row for each waypoint and a column for each joint. `start_s` is 0 for "at once"."""

    joints: list[str]
    start_s: float
    times_s: Array
    positions: Array
    velocities: Array | None
    accelerations: Array | None


def _seconds(time: Any) -> float:
    return float((dig(time, ["sec"]) or 0) + (dig(time, ["nanosec"]) or 0) * 1e-9)


def _table(points: list[Any], field: str, joints: int) -> Array | None:
    rows = [dig(point, [field]) or [] for point in points]
    if not any(rows):
        return None
    if set(map(len, rows)) != {joints} or not set(map(type, chain.from_iterable(rows))) <= {int, float}:
        raise ValueError(f"every waypoint needs {joints} {field}, one number for each joint")
    return np.array(rows, np.float64)


def read_trajectory(message: dict[str, Any]) -> Trajectory:
    """Takes a goal or a bare trajectory. Raises ValueError where its meaning is not certain."""
    if dig(message, ["multi_dof_trajectory", "points"]):
        raise ValueError("a multi-DOF trajectory cannot be checked")
    trajectory = message.get("trajectory", message)
    joints, points = dig(trajectory, ["joint_names"]), dig(trajectory, ["points"])
    try:
        if not (isinstance(joints, list) and isinstance(points, list)) or len(set(joints)) != len(joints):
            raise ValueError("it needs joint_names, each once, and points")
        positions = _table(points, "positions", len(joints))
        times_s = np.array([_seconds(dig(point, ["time_from_start"])) for point in points])
        rates = [_table(points, field, len(joints)) for field in ("velocities", "accelerations")]
        start_s = _seconds(dig(trajectory, ["header", "stamp"]))
    except TypeError:
        raise ValueError("a field has the wrong type") from None
    if positions is None or _table(points, "effort", len(joints)) is not None:
        raise ValueError("only waypoints with positions, and no efforts, can be checked")
    if times_s[0] < 0 or (np.diff(times_s) <= 0).any():
        raise ValueError("time_from_start must rise from each waypoint to the next")
    return Trajectory(joints, start_s, times_s, positions, *rates)


def from_rest(trajectory: Trajectory, positions: Array) -> Trajectory:
    """The way from where the arm stands to the first waypoint, and on."""

    def still(rates: Array | None) -> Array | None:
        return None if rates is None else np.vstack([np.zeros_like(positions), rates])

    return trajectory._replace(
        times_s=np.concatenate([[0.0], trajectory.times_s]),
        positions=np.vstack([positions, trajectory.positions]),
        velocities=still(trajectory.velocities),
        accelerations=still(trajectory.accelerations),
    )


def sample(trajectory: Trajectory) -> tuple[Array, Array]:
    """Times and positions along the linear, cubic or quintic spline, waypoints included."""
    times_s, p, v, a = trajectory[2:]
    if len(times_s) == 1:
        return times_s, p
    spans_s = np.diff(times_s)[:, None]
    travel = np.abs(np.diff(p, axis=0)) + (0 if v is None else (np.abs(v[:-1]) + np.abs(v[1:])) * spans_s / 2)
    counts = np.maximum(np.ceil(2 * travel.max(axis=1) / _STEP), 1 if v is None else _FEWEST_PER_SEGMENT)
    if counts.sum() > _MOST_SAMPLES:
        raise ValueError("it is too long to check; send it in parts")
    sizes = counts.astype(int)
    i = np.repeat(np.arange(len(sizes)), sizes)
    u = ((np.arange(len(i)) - (np.cumsum(sizes) - sizes)[i]) / sizes[i])[:, None]
    h, rise, w = spans_s[i], p[i + 1] - p[i], 1 - u
    if v is None:
        offset = rise * u
    elif a is None:
        offset = rise * u**2 * (3 - 2 * u) + h * u * w * (v[i] * w - v[i + 1] * u)
    else:
        offset = rise * u**3 * (10 - 15 * u + 6 * u**2)
        offset += h * u * w * (v[i] * w**2 * (1 + 3 * u) - v[i + 1] * u**2 * (4 - 3 * u))
        offset += (h * u * w) ** 2 / 2 * (a[i] * w + a[i + 1] * u)
    return np.append(times_s[i] + (h * u)[:, 0], times_s[-1]), np.vstack([p[i] + offset, p[-1]])

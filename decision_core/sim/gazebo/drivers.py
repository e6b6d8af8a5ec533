"""Two drivers. Each takes its start and its choices from a seed, and steers by the true pose."""

import random
from cmath import phase, rect
from math import pi
from typing import NamedTuple

import numpy as np

from decision_core.sim.gazebo.room import Room

Twist = tuple[float, float]
"""Forward in m/s, and anticlockwise in rad/s."""
_SPEED_MPS = 0.5
_TURN_RADPS = 1.5


class Pose(NamedTuple):
    place: complex
    yaw_rad: float

    def bearing_rad(self, target: complex) -> float:
        return phase((target - self.place) / rect(1, self.yaw_rad))


def _clip(value: float, most: float) -> float:
    return max(-most, min(most, value))


class Reckless:
    """Charges an obstacle, forward or in reverse, and then swerves off. It never slows for anything."""

    limit_s = 6.0
    _CHARGE_S = 3.0
    _SWERVE_S = 1.5

    def __init__(self, room: Room, seed: int) -> None:
        chance = random.Random(seed)
        aim = chance.choice(room.obstacles)
        along = complex(
            aim.half_size_m.real * chance.uniform(-1, 1), aim.half_size_m.imag * chance.uniform(-1, 1)
        )
        self._target = aim.centre + aim.heading * along
        distances_m = abs(room.places - self._target)
        place = complex(room.places[chance.choice(np.flatnonzero(abs(distances_m - 1.0) < 0.2).tolist())])
        self._speed_mps = chance.uniform(_SPEED_MPS, 2 * _SPEED_MPS) * chance.choice((1, 1, -1))
        self._lead_rad = 0.0 if self._speed_mps > 0 else pi
        self.start = Pose(place, phase(self._target - place) + self._lead_rad + chance.uniform(-0.8, 0.8))
        speeds_mps = -self._speed_mps, chance.choice((-1.0, 1.0))
        self._swerves = [(speed_mps, chance.uniform(-2, 2)) for speed_mps in speeds_mps]

    def steer(self, pose: Pose, elapsed_s: float) -> Twist | None:
        if elapsed_s >= self._CHARGE_S:
            return self._swerves[elapsed_s >= self._CHARGE_S + self._SWERVE_S]
        leading = Pose(pose.place, pose.yaw_rad + self._lead_rad)
        return self._speed_mps, _clip(2 * leading.bearing_rad(self._target), _TURN_RADPS)


class Careful:
    """Follows a planned path past the furniture, slowing in tight spots as regulated pure pursuit does."""

    limit_s = 20.0
    _LOOKAHEAD_M = 0.35
    _ARRIVED_M = 0.1
    _TIGHT_M = 0.25
    _FULL_SPEED_CLEARANCE_M = 0.3

    def __init__(self, room: Room, seed: int) -> None:
        self._room, chance = room, random.Random(seed)
        while True:
            self._path = room.path(*chance.sample(range(len(room.places)), 2))
            # A trip across open floor would not try the gate.
            tight = room.clearance_m(self._path[5:-5]).min(initial=np.inf) < self._TIGHT_M
            if tight and 1.8 <= abs(np.diff(self._path)).sum() <= 2.4:
                break
        self.start = Pose(complex(self._path[0]), phase(self._path[3] - self._path[0]))

    def steer(self, pose: Pose, elapsed_s: float) -> Twist | None:
        """None on arrival."""
        distances_m = abs(self._path - pose.place)
        if (left_m := float(distances_m[-1])) < self._ARRIVED_M:
            return None
        nearest = int(distances_m.argmin())
        ahead = (
            index for index in range(nearest, len(self._path)) if distances_m[index] >= self._LOOKAHEAD_M
        )
        index = next(ahead, -1)
        bearing_rad = pose.bearing_rad(complex(self._path[index]))
        if abs(bearing_rad) > pi / 4:
            return 0.0, _clip(2 * bearing_rad, _TURN_RADPS)
        room = float(self._room.clearance_m(pose.place)) / self._FULL_SPEED_CLEARANCE_M
        speed_mps = min(_SPEED_MPS * min(1.0, max(0.4, room)), left_m + 0.05)
        return speed_mps, _clip(2 * speed_mps * float(np.sin(bearing_rad) / distances_m[index]), _TURN_RADPS)

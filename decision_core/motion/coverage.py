"""Where a source looked, as sets of directions in the robot's frame: one bit for each 5 degrees."""

import struct
from math import atan2, pi, tau
from typing import NamedTuple, Self

import numpy as np

from decision_core.motion.shapes import Points

SECTORS = 72
SECTOR_RAD = tau / SECTORS
ALL = (1 << SECTORS) - 1
DIRECTIONS: Points = np.exp(1j * SECTOR_RAD * np.arange(SECTORS))
_LAYOUT = struct.Struct("<3f9s9s")


class Coverage(NamedTuple):
    """`seen` was looked at, out to `range_m` from `origin`; `blind` should have been, and was not."""

    origin: complex
    range_m: float
    seen: int = ALL
    blind: int = 0

    def pack(self) -> bytes:
        seen, blind = self.seen.to_bytes(9, "little"), self.blind.to_bytes(9, "little")
        return _LAYOUT.pack(self.origin.real, self.origin.imag, self.range_m, seen, blind)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        x_m, y_m, range_m, seen, blind = _LAYOUT.unpack(data)
        return cls(
            complex(x_m, y_m), range_m, int.from_bytes(seen, "little"), int.from_bytes(blind, "little")
        )


COVERAGE_BYTES = _LAYOUT.size


def sector_of(x: float, y: float) -> int:
    return round(atan2(y, x) / SECTOR_RAD) % SECTORS


def around(sector: int, each_side: int) -> int:
    """A sector and its neighbours."""
    run = ((1 << (2 * each_side + 1)) - 1) << ((sector - each_side) % SECTORS)
    return (run | run >> SECTORS) & ALL


def between(first_rad: float, last_rad: float) -> int:
    """The sectors from one direction anticlockwise to another."""
    if last_rad - first_rad >= 2 * pi:
        return ALL
    first, last = round(first_rad / SECTOR_RAD), round(last_rad / SECTOR_RAD)
    run = ((1 << (last - first + 1)) - 1) << (first % SECTORS)
    return (run | run >> SECTORS) & ALL


def members(sectors: int) -> list[int]:
    return [sector for sector in range(SECTORS) if sectors >> sector & 1]


def pack_points(points: Points) -> bytes:
    return points.astype("<c8").tobytes()


def unpack_points(data: bytes) -> Points:
    return np.frombuffer(data, "<c8").astype(np.complex128)

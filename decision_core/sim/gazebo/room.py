"""The room's plan, read from the world file. A place is a complex number, in metres."""

from cmath import rect
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from decision_core.sim.gazebo.install import WORLD

ROBOT_RADIUS_M = 0.2
_HALF_WIDTH_M = 3.0
_CELL_M = 0.05
_PASSABLE_M = 0.15
_ROOMY_M = 0.4


@dataclass(frozen=True)
class Obstacle:
    """A rectangle grown by a radius: a box has no radius, and a cylinder no sides."""

    centre: complex
    heading: complex
    half_size_m: complex
    radius_m: float


def _read_obstacle(link: ElementTree.Element) -> Obstacle:
    x_m, y_m, *_, yaw_rad = map(float, link.findtext("pose", "").split())
    length_m, width_m, _height_m = map(float, link.findtext("collision//size", "0 0 0").split())
    radius_m = float(link.findtext("collision//radius", "0"))
    return Obstacle(complex(x_m, y_m), rect(1, yaw_rad), complex(length_m, width_m) / 2, radius_m)


class Room:
    def __init__(self) -> None:
        links = ElementTree.parse(WORLD).findall("world/model[@name='obstacles']/link")
        self.obstacles = [_read_obstacle(link) for link in links]
        axis = np.arange(-_HALF_WIDTH_M, _HALF_WIDTH_M, _CELL_M)
        cells = (axis[:, None] + 1j * axis).ravel()
        self.places = cells[self.clearance_m(cells) >= _PASSABLE_M]
        tree = KDTree(np.column_stack([self.places.real, self.places.imag]))
        starts, ends = tree.query_pairs(2.3 * _CELL_M, output_type="ndarray").T
        crowding = np.maximum(0.0, 1 - self.clearance_m(self.places) / _ROOMY_M)
        costs = abs(self.places[starts] - self.places[ends]) * (1 + 2 * (crowding[starts] + crowding[ends]))
        self._graph = coo_array((costs, (starts, ends)), shape=(len(self.places),) * 2).tocsr()

    def clearance_m(self, places: complex | NDArray[np.complexfloating]) -> NDArray[np.float64]:
        """Between the nearest obstacle and the skin of a robot at each place."""
        distances_m = []
        for each in self.obstacles:
            local, half = (np.asarray(places) - each.centre) / each.heading, each.half_size_m
            outside = np.maximum(abs(local.real) - half.real, 0), np.maximum(abs(local.imag) - half.imag, 0)
            distances_m.append(np.hypot(*outside) - each.radius_m)
        return np.asarray(np.min(distances_m, axis=0) - ROBOT_RADIUS_M)

    def path(self, start: int, goal: int) -> NDArray[np.complexfloating]:
        """Between two indices of `places`. Like a costmap's planner, it keeps to the middle of gaps."""
        _, toward = csgraph.dijkstra(self._graph, directed=False, indices=goal, return_predecessors=True)
        indices = [start]
        while toward[indices[-1]] >= 0:
            indices.append(toward[indices[-1]])
        return np.asarray(self.places[indices])

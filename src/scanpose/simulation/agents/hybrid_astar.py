"""Hybrid A*, for a vehicle that cannot turn on the spot: a search over arcs, forwards and in reverse."""

import heapq
import math

import numpy as np

from scanpose.geometry import Array
from scanpose.navigation.routes import Router, follow_surface
from scanpose.runtime.kernels import inlined, kernel

_ARC, _SAMPLES = 0.5, 5
_BIN, _HEADINGS = 0.25, 48
_ARRIVED = 0.6
_MOST_NODES = 60_000
_STEERING = (-1.0, -0.25, 0.0, 0.25, 1.0)
_HASTE, _STRAYING, _ARCS_AHEAD, _OTHER_GEAR = 1.4, 1.3, 5, 3.0
_GEAR_CHANGE = 2.0
"""As costly as driving this many metres."""


def steer(router: Router, start: Array, goal: int, radius: float, backwards: bool) -> Array:
    """Rows of x, y, z, yaw, cell, gear and curvature, from the row `start` to near a cell. Empty if none."""
    walkable = router.walkable
    guide = router.route(int(start[4]), goal)[:: -round(_ARC / walkable.cell)]
    remaining = np.append(0, np.linalg.norm(np.diff(guide, axis=0), axis=1).cumsum())
    ground = walkable.points, walkable.links, walkable.clearance
    usual_gear = -1.0 if backwards else 1.0
    return _search(ground, walkable.cell, np.column_stack([guide, remaining]), start, radius, usual_gear)


@inlined
def _estimate(guide: Array, x: float, y: float, heading: float, radius: float) -> float:
    """The way left along the guide, a walker's path, and the turn to join it a little further on."""
    least, nearest = np.inf, 0
    for row in range(len(guide)):
        way = guide[row, 3] + _STRAYING * math.sqrt((guide[row, 0] - x) ** 2 + (guide[row, 1] - y) ** 2)
        if way < least:
            least, nearest = way, row
    ahead = max(nearest - _ARCS_AHEAD, 0)
    turn = math.atan2(guide[ahead, 1] - y, guide[ahead, 0] - x) - heading
    return least + 1.5 * radius * abs((turn + math.pi) % math.tau - math.pi)


@kernel
def _search(
    ground: tuple[Array, Array, Array], cell: float, guide: Array, start: Array, radius: float, usual: float
) -> Array:
    points, links, clearance = ground
    arcs, parents = np.empty((_MOST_NODES, _SAMPLES, 7)), np.empty(_MOST_NODES, np.int64)
    arcs[0], count = start, 1
    frontier, closed = [(0.0, 0.0, 0)], {(0, 0, -1)}
    while frontier and count < _MOST_NODES - 10:
        _, cost, node = heapq.heappop(frontier)
        x0, y0, _, yaw0, cell0, gear0, curvature0 = arcs[node, -1]
        key = round(x0 / _BIN), round(y0 / _BIN), round(yaw0 / math.tau * _HEADINGS) % _HEADINGS
        if key in closed:
            continue
        closed.add(key)
        if math.hypot(x0 - guide[0, 0], y0 - guide[0, 1]) < _ARRIVED:
            path = np.empty((0, 7))
            while node:
                path, node = np.concatenate((arcs[node], path)), parents[node]
            return np.concatenate((arcs[0, :1], path))
        for choice in range(10):
            gear, curvature = 1.0 - 2 * (choice // 5), _STEERING[choice % 5] / radius
            x, y, yaw, here, step = x0, y0, yaw0, int(cell0), gear * _ARC / _SAMPLES
            for sample in range(_SAMPLES):
                middle = yaw + step * curvature / 2
                x, y, yaw = x + step * math.cos(middle), y + step * math.sin(middle), yaw + step * curvature
                here = follow_surface(points, links, cell, here, x, y)
                arcs[count, sample] = x, y, points[here, 2], yaw, float(here), gear, curvature
            if here >= 0:
                total = cost + _ARC * (1.0 if gear == usual else _OTHER_GEAR)
                total += 0.5 * max(0.5 - clearance[here], 0)
                total += _GEAR_CHANGE * (gear * gear0 < 0) + 0.3 * radius * abs(curvature - curvature0)
                parents[count] = node
                heuristic = _estimate(guide, x, y, yaw + math.pi * (usual < 0), radius)
                heapq.heappush(frontier, (total + _HASTE * heuristic, total, count))
                count += 1
    return np.empty((0, 7))

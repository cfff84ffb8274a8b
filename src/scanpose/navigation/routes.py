"""Smooth paths over the walkable area that keep clear of walls."""

import heapq
import itertools
import math
import sys
from functools import cached_property, partial

import numpy as np

from scanpose.geometry import Array
from scanpose.navigation.waypoints import PatchGraph
from scanpose.runtime.kernels import kernel
from scanpose.sites import Walkable

COMFORTABLE_CLEARANCE = 0.6
CORNER_CLEARANCE = 0.35
SMOOTHING_PASSES = 60
QUICK, SKETCH = 100_000, 10_000
"""Steps of a search: for someone who waits for a route, and for hundreds of routes that are only drawn."""
_Ground = tuple[Array, Array, Array, float]
"""The cells' points, links and clearances up to a comfortable one, and a cell's side."""


class Router:
    """Finds paths between cells. It reuses its working memory, so a path costs no more on a larger site."""

    def __init__(self, walkable: Walkable, most_steps: int = sys.maxsize) -> None:
        """A search that takes over `most_steps` starts again by waypoints, for a slightly longer path."""
        self.walkable, self._most_steps = walkable, most_steps
        self._comfort = np.minimum(walkable.clearance, COMFORTABLE_CLEARANCE)
        self._costs = np.full(len(walkable.points), np.inf)
        self._previous = np.empty(len(walkable.points), np.int32)

    def route(self, start: int, goal: int) -> Array:
        """(N, 3) points at floor level, about a cell apart, between two cells of one connected part."""
        ground = self.walkable.points, self.walkable.links, self._comfort, self.walkable.cell
        search = partial(_search, ground, (self._costs, self._previous))
        cells = search(start, goal, self._most_steps)
        if cells[0] != start:
            stops = [start, *self._patch_graph.waypoints(start, goal), goal]
            legs = [search(first, last, sys.maxsize) for first, last in itertools.pairwise(stops)]
            cells = np.concatenate([legs[0], *(leg[1:] for leg in legs[1:])])
        if cells[0] != start:
            raise ValueError("No path joins the two cells.")
        path, under = _straighten(ground, cells)
        _round_corners(ground, path, under)
        return path

    @cached_property
    def _patch_graph(self) -> PatchGraph:
        return PatchGraph(self.walkable, (COMFORTABLE_CLEARANCE / np.maximum(self._comfort, 0.02)) ** 2)


@kernel
def _search(ground: _Ground, memory: tuple[Array, Array], start: int, goal: int, most: int) -> Array:
    """A* in eight directions, for at `most` so many steps. A step costs more by an obstacle."""
    points, links, comfort, cell = ground
    costs, previous = memory
    costs[start], previous[start] = 0.0, -1
    frontier, touched = [(0.0, 0.0, start)], [start]
    while frontier and len(touched) < most:
        _, cost, here = heapq.heappop(frontier)
        if here == goal:
            break
        if cost > costs[here]:
            continue
        for direction in range(8):
            # Adding zero widens the index, since Numba's lists hold one type.
            other, length = links[here, direction % 4] + 0, cell
            if other >= 0 and direction >= 4:
                other, length = links[other, (direction + 1) % 4] + 0, cell * math.sqrt(2)
            if other < 0:
                continue
            total = cost + length * (COMFORTABLE_CLEARANCE / max(comfort[other], 0.02)) ** 2
            if total < costs[other] - 1e-9:
                costs[other], previous[other] = total, here
                touched.append(other)
                x, y = abs(points[goal, 0] - points[other, 0]), abs(points[goal, 1] - points[other, 1])
                # Overestimating a little breaks the ties between a grid's many equally short paths.
                heapq.heappush(frontier, (total + 1.05 * (max(x, y) + 0.414 * min(x, y)), total, other))
    cells = [goal]
    while np.isfinite(costs[goal]) and previous[cells[-1]] >= 0:
        cells.append(previous[cells[-1]] + 0)
    for index in touched:
        costs[index] = np.inf
    return np.array(cells[::-1])


@kernel
def follow_surface(points: Array, links: Array, cell: float, here: int, x: float, y: float) -> int:
    """The cell under a point close to `here`, reached along the surface, or -1."""
    while here >= 0:
        east, north = x - points[here, 0], y - points[here, 1]
        if max(abs(east), abs(north)) <= 0.501 * cell:
            break
        here = links[here, (0 if east > 0 else 2) if abs(east) > abs(north) else (1 if north > 0 else 3)]
    return here


@kernel
def _straight(points: Array, links: Array, cell: float, start: int, goal: int) -> Array:
    """The cells under even steps after `start`. The last is `goal` only if nothing is in the way."""
    east, north = points[goal, 0] - points[start, 0], points[goal, 1] - points[start, 1]
    cells = np.empty(max(1, round(math.hypot(east, north) / cell)), np.int64)
    here = start
    for step in range(len(cells)):
        share = (step + 1) / len(cells)
        x, y = points[start, 0] + share * east, points[start, 1] + share * north
        here = follow_surface(points, links, cell, here, x, y)
        cells[step] = here
    return cells


@kernel
def _straighten(ground: _Ground, cells: Array) -> tuple[Array, Array]:
    """Replace zigzags by lines that are as clear of obstacles. Returns points and the cells under them."""
    points, links, comfort, cell = ground
    under, xs, ys = [cells[0]], [points[cells[0], 0]], [points[cells[0], 1]]
    corner = 0
    while corner < len(cells) - 1:
        reach, line = corner + 1, cells[corner + 1 : corner + 2]
        while reach < len(cells) - 1:
            further = min(reach + 1 + (reach - corner) // 8, len(cells) - 1)
            trial = _straight(points, links, cell, cells[corner], cells[further])
            if trial[-1] != cells[further]:
                break
            replaced = cells[corner + 1 + np.arange(len(trial)) * (further - corner) // len(trial)]
            if (comfort[trial] < comfort[replaced] - 1.5 * cell).any():
                break
            reach, line = further, trial
        start, end = points[cells[corner]], points[cells[reach]]
        for step in range(len(line)):
            under.append(line[step])
            xs.append(start[0] + (end[0] - start[0]) * (step + 1) / len(line))
            ys.append(start[1] + (end[1] - start[1]) * (step + 1) / len(line))
        corner = reach
    path = np.empty((len(under), 3))
    for step in range(len(under)):
        path[step, 0], path[step, 1], path[step, 2] = xs[step], ys[step], points[under[step], 2]
    return path, np.array(under)


@kernel
def _round_corners(ground: _Ground, path: Array, under: Array) -> None:
    """Pull each point towards its neighbours while it stays clear. Stairs become ramps."""
    points, links, comfort, cell = ground
    for _ in range(SMOOTHING_PASSES):
        for step in range(1, len(path) - 1):
            x = (path[step - 1, 0] + 2 * path[step, 0] + path[step + 1, 0]) / 4
            y = (path[step - 1, 1] + 2 * path[step, 1] + path[step + 1, 1]) / 4
            moved = follow_surface(points, links, cell, under[step], x, y)
            if moved >= 0 and comfort[moved] >= min(comfort[under[step]], CORNER_CLEARANCE):
                path[step, 0], path[step, 1], under[step] = x, y, moved
    for step in range(len(path)):
        path[step, 2] = points[under[step], 2]
    for _ in range(SMOOTHING_PASSES // 4):
        for step in range(1, len(path) - 1):
            path[step, 2] = (path[step - 1, 2] + 2 * path[step, 2] + path[step + 1, 2]) / 4

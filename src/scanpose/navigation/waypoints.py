"""A rough way over patches of floor, which cuts a long search into short ones."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scanpose.geometry import Array
from scanpose.runtime.kernels import kernel
from scanpose.sites import Walkable

_SIDE = 1.0
_PATCHES_A_LEG = 4


class PatchGraph:
    """A coarse graph of the walkable area, whose nodes are connected patches of one-metre squares."""

    def __init__(self, walkable: Walkable, tolls: Array) -> None:
        """`tolls` is what a metre costs at each cell."""
        self._patches, self._hubs, crossings = _find_patches(walkable.points, walkable.links, tolls)
        count = len(self._hubs)
        crossings = crossings[np.argsort(tolls[crossings[:, 0]], kind="stable")]
        pairs = self._patches[crossings]
        cheapest = np.unique(pairs @ (count, 1), return_index=True)[1]
        costs = _SIDE * tolls[crossings[cheapest, 0]].astype(float)
        graph = sparse.csr_array((costs, tuple(pairs[cheapest].T)), (count, count))
        self._graph = graph.maximum(graph.T)

    def waypoints(self, start: int, goal: int) -> list[int]:
        """Cells a few metres apart on the rough way between two cells, without those two."""
        previous = csgraph.dijkstra(self._graph, indices=self._patches[goal], return_predecessors=True)[1]
        way, patch = [], self._patches[start]
        while (patch := previous[patch]) >= 0:
            way.append(int(self._hubs[patch]))
        return way[_PATCHES_A_LEG - 1 : 1 - _PATCHES_A_LEG : _PATCHES_A_LEG]


@kernel
def _find_patches(points: Array, links: Array, tolls: Array) -> tuple[Array, Array, Array]:
    """Each cell's patch, each patch's cheapest cell, and the (N, 2) linked cells of different patches."""
    patches = np.full(len(points), -1, np.int32)
    hubs: list[int] = []
    crossings = []
    for first in range(len(points)):
        if patches[first] >= 0:
            continue
        # A wall may cut a square into several patches, so each is flooded.
        west, south = points[first, 0] // _SIDE * _SIDE, points[first, 1] // _SIDE * _SIDE
        patches[first], hub, frontier = len(hubs), first, [first]
        while frontier:
            here = frontier.pop()
            hub = here if tolls[here] < tolls[hub] else hub
            for direction in range(4):
                other = links[here, direction] + 0  # Widened, since Numba's lists hold one type.
                if other < 0 or patches[other] == len(hubs):
                    continue
                if patches[other] >= 0:
                    crossings.append((here, other))
                elif 0 <= points[other, 0] - west < _SIDE and 0 <= points[other, 1] - south < _SIDE:
                    patches[other] = len(hubs)
                    frontier.append(other)
        hubs.append(hub)
    return patches, np.array(hubs), np.array(crossings).reshape(-1, 2)

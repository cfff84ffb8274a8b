"""A rough way over patches of floor, so that a long route is searched for near it and not everywhere."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scanpose.geometry import Array
from scanpose.sites import Walkable

_SIDE = 1.0


class Corridors:
    """A coarse graph of the walkable area, whose nodes are connected patches of one-metre squares."""

    def __init__(self, walkable: Walkable, tolls: Array) -> None:
        """`tolls` is what a metre costs at each cell."""
        points, links = walkable.points, walkable.links[:, :2]
        starts, ends = np.nonzero(links >= 0)[0], links[links >= 0]
        squares = (points[:, :2] // _SIDE) @ (1, 1j)
        within = squares[starts] == squares[ends]
        joined = sparse.coo_array((within[within], (starts[within], ends[within])), (len(points),) * 2)
        # A wall may cut a square into several patches.
        count, self.patches = csgraph.connected_components(joined, directed=False)
        starts, ends = starts[~within], ends[~within]
        cheapest = np.argsort(tolls[starts], kind="stable")
        starts, ends = starts[cheapest], ends[cheapest]
        pairs = np.column_stack([self.patches[starts], self.patches[ends]])
        crossings = np.unique(pairs @ (count, 1), return_index=True)[1]
        costs = _SIDE * tolls[starts[crossings]]
        graph = sparse.csr_array((costs, tuple(pairs[crossings].T)), (count, count))
        self._graph = graph.maximum(graph.T)

    def between(self, start: int, goal: int) -> Array:
        """For each patch, whether it is near the rough way from one cell to another."""
        previous = csgraph.dijkstra(self._graph, indices=self.patches[start], return_predecessors=True)[1]
        near, patch = np.zeros(len(previous), bool), self.patches[goal]
        while patch >= 0:
            near[patch], patch = True, previous[patch]
        for _ in range(2):
            near |= self._graph @ near > 0
        return near

"""Triangles between points, with no need to know which side of a surface is outside.

A small disc is laid on each point and cut to the part that is nearer to it than to any other. Each corner
of what is left is shared with two neighbours, and those three make a triangle. The far side of a thin wall
is parallel to the disc and so cuts nothing. What is left is known as a restricted Voronoi cell.
"""

import math

import numpy as np

from scanpose.formats.scans.clouds.planes import between, dot, row_of, tangents
from scanpose.geometry import Array
from scanpose.runtime.kernels import inlined, kernel

_DISC = 0.8
"""Of the distance to the farthest neighbour. Gaps much wider than the points' spacing stay open."""
_SIDES = 8
_X, _Y, _NEIGHBOUR = 0, 1, 2


@inlined
def _put(polygon: Array, corner: int, x: float, y: float, neighbour: float) -> int:
    polygon[corner, _X], polygon[corner, _Y], polygon[corner, _NEIGHBOUR] = x, y, neighbour
    return corner + 1


@inlined
def _cut(polygon: Array, corners: int, u: float, v: float, limit: float, neighbour: int, out: Array) -> int:
    """Keep the part where u x + v y <= limit. Each corner names the neighbour across its next side."""
    kept = 0
    for a in range(corners):
        b = a + 1 if a + 1 < corners else 0
        x, y, across = row_of(polygon, a)
        here, there = u * x + v * y - limit, u * polygon[b, _X] + v * polygon[b, _Y] - limit
        if here <= 0:
            kept = _put(out, kept, x, y, across)
        if (here <= 0) != (there <= 0):
            share = here / (here - there)
            x, y = x + share * (polygon[b, _X] - x), y + share * (polygon[b, _Y] - y)
            kept = _put(out, kept, x, y, neighbour if here <= 0 else across)
    return kept


@kernel
def voronoi_triangles(points: Array, neighbours: Array, normals: Array, powers: Array) -> tuple[Array, Array]:
    """The triangles around the first point of each row of `neighbours`, and whether they close round it.

    `powers` are small random squared lengths, by which all corners of a square choose the same diagonal.
    """
    count, size = neighbours.shape
    triangles, total = np.empty((count * 12 + size, 3), np.int32), 0
    closed = np.ones(count, np.bool_)
    polygon, spare = np.empty((2 * (size + _SIDES), 3)), np.empty((2 * (size + _SIDES), 3))
    for row in range(count):
        centre = neighbours[row, 0]
        first, second = tangents(row_of(normals, row))
        last = between(points, centre, neighbours[row, -1])
        radius, corners = _DISC * math.sqrt(dot(last, last)), 0
        for side in range(_SIDES):
            angle = 2 * math.pi * side / _SIDES
            corners = _put(polygon, corners, radius * math.cos(angle), radius * math.sin(angle), -1.0)
        for other in neighbours[row, 1:]:
            step = between(points, centre, other)
            limit = (dot(step, step) + powers[centre] - powers[other]) / 2
            corners = _cut(polygon, corners, dot(step, first), dot(step, second), limit, other, spare)
            polygon, spare = spare, polygon
        for corner in range(corners):
            a, b = int(polygon[corner, _NEIGHBOUR]), int(polygon[(corner + 1) % corners, _NEIGHBOUR])
            if a < 0 or b < 0:
                closed[row] = False
            elif a != b and total < len(triangles):
                low, high = min(centre, a, b), max(centre, a, b)
                triangles[total, 0], triangles[total, 2] = low, high
                triangles[total, 1] = centre + a + b - low - high
                total += 1
    return triangles[:total].copy(), closed

"""Which boxes can be seen: inside the view, and not behind what is already drawn."""

import numpy as np

from scanpose.geometry import Array
from scanpose.rendering.canvas import NEAR, View, tile_start
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined
from scanpose.runtime.simd import LANES, Vector, muladd

Point = tuple[Vector, Vector, Vector]

MARGIN = 0.01
"""Pixels added around a bounding rectangle, for rounding."""


@inlined
def project(view: View, point: Point) -> Point:
    """Project points of the scene to (x * depth, y * depth, depth), with x and y in pixels."""
    matrix = view.projection
    x, y, z = point[0] - view.eye[0], point[1] - view.eye[1], point[2] - view.eye[2]
    return (
        muladd(x, matrix[0, 0], muladd(y, matrix[0, 1], z * matrix[0, 2])),
        muladd(x, matrix[1, 0], muladd(y, matrix[1, 1], z * matrix[1, 2])),
        muladd(x, matrix[2, 0], muladd(y, matrix[2, 1], z * matrix[2, 2])),
    )


@inlined
def sides_within(view: View, point: Point) -> Vector:
    """One bit for each of the five planes of the view that a projected point lies inside."""
    x, y, depth = point
    one = simd.ints(1)
    return (
        simd.where(x >= depth * -1.0, one, 0)
        | simd.where(x <= depth * (view.right + 1), one << 1, 0)
        | simd.where(y >= depth * (view.top - 1), one << 2, 0)
        | simd.where(y <= depth * (view.bottom + 1), one << 3, 0)
        | simd.where(depth >= NEAR, one << 4, 0)
    )


@inlined
def store_rectangles(
    view: View, bounds: tuple[Vector, Vector, Vector, Vector], nearest: Vector, rectangles: Array
) -> Vector:
    """Store left, right, top and bottom tiles in `rectangles`, and say which hold a pixel centre.

    Whatever crosses the near plane has no bounds in the image, and gets the whole band.
    """
    in_front = nearest >= NEAR
    left = max(simd.where(in_front, simd.ceil(bounds[0] - MARGIN), 0.0), 0.0)
    right = min(simd.where(in_front, simd.floor(bounds[1] + MARGIN), np.inf), view.right)
    top = max(simd.where(in_front, simd.ceil(bounds[2] - MARGIN), 0.0), view.top)
    bottom = min(simd.where(in_front, simd.floor(bounds[3] + MARGIN), np.inf), view.bottom)
    simd.store(rectangles, 0, simd.ints(left) >> 2)
    simd.store(rectangles, LANES, simd.ints(right) >> 2)
    simd.store(rectangles, 2 * LANES, simd.ints(top) >> 2)
    simd.store(rectangles, 3 * LANES, simd.ints(bottom) >> 2)
    return (left <= right) & (top <= bottom)


@inlined
def cull_boxes(view: View, boxes: Array, node: int, rectangles: Array, depths: Array) -> int:
    """The lanes of a node's boxes that are in view. Stores their tiles and their nearest depths."""
    x, y, z = simd.load_three(boxes, node * 6 * LANES)
    half_x, half_y, half_z = simd.load_three(boxes, (node * 6 + 3) * LANES)
    left = top = nearest = simd.floats(np.inf)
    right = bottom = simd.floats(-np.inf)
    sides = simd.ints(0)
    for corner in range(8):
        corner_x = x + half_x if corner & 1 else x - half_x
        corner_y = y + half_y if corner & 2 else y - half_y
        corner_z = z + half_z if corner & 4 else z - half_z
        point = project(view, (corner_x, corner_y, corner_z))
        sides |= sides_within(view, point)
        nearness = 1.0 / point[2]
        left, right = min(left, point[0] * nearness), max(right, point[0] * nearness)
        top, bottom = min(top, point[1] * nearness), max(bottom, point[1] * nearness)
        nearest = min(nearest, point[2])
    simd.store(depths, 0, nearest)
    holds_pixel = store_rectangles(view, (left, right, top, bottom), nearest, rectangles)
    lanes: int = simd.bits(holds_pixel & (sides == 31))
    return lanes


@inlined
def is_hidden(view: View, nearness: Array, rectangles: Array, lane: int, depth: float) -> bool:
    """Whether every pixel of a lane's rectangle already shows something nearer than `depth`."""
    if depth < NEAR:
        return False
    limit = np.float32(1.0 / depth)
    for row in range(rectangles[2, lane], rectangles[3, lane] + 1):
        farthest = simd.floats(np.inf)
        for column in range(rectangles[0, lane], rectangles[1, lane] + 1):
            farthest = min(farthest, simd.load(nearness, tile_start(view, column, row)))
        if simd.bits(farthest <= limit):
            return False
    return True

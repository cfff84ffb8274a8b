"""Casting rays through the rasteriser's hierarchy, for questions that are no picture."""

import numpy as np

from scanpose.geometry import Array
from scanpose.rendering.scene import Tree
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES

_MARGIN = 1e-6
"""Of a triangle's size, so that no ray slips between two."""


@kernel
def cast_rays(corners: Array, tree: Tree, origins: Array, steps: Array, reach: float) -> Array:
    """The (N,) steps to the first of a `Scene`'s triangles, or infinity past `reach`."""
    hits, levels = np.full(len(origins), np.inf), len(tree.level_starts)
    stack = np.empty((LANES * levels, 2), np.int64)
    for ray in range(len(origins)):
        nearest, waiting = reach, 1
        stack[0, 0], stack[0, 1] = levels - 1, 0
        while waiting:
            waiting -= 1
            level, node = stack[waiting, 0], stack[waiting, 1]
            for lane in range(LANES):
                if not _enters(
                    tree.boxes, tree.level_starts[level] + node, lane, origins, steps, ray, nearest
                ):
                    continue
                child = LANES * node + lane
                if level:
                    stack[waiting, 0], stack[waiting, 1] = level - 1, child
                    waiting += 1
                    continue
                for triangle in range(LANES):
                    hit = _meets(corners, child, triangle, origins, steps, ray)
                    if hit < nearest:
                        nearest = hits[ray] = hit
    return hits


@inlined
def _enters(boxes: Array, node: int, lane: int, origins: Array, steps: Array, ray: int, reach: float) -> bool:
    first, last = 0.0, reach
    for axis in range(3):
        slowness = 1 / (steps[ray, axis] + 1e-30)
        middle = (boxes[node, axis, lane] - origins[ray, axis]) * slowness
        half = boxes[node, 3 + axis, lane] * abs(slowness)
        first, last = max(first, middle - half), min(last, middle + half)
    return first <= last and not np.isnan(boxes[node, 0, lane])


@inlined
def _meets(corners: Array, group: int, lane: int, origins: Array, steps: Array, ray: int) -> float:
    """The ray passes a triangle's three edges on the same hand, whichever its winding."""
    a, b, c = (
        _from_origin(corners, group, 0, lane, origins, ray),
        _from_origin(corners, group, 3, lane, origins, ray),
        _from_origin(corners, group, 6, lane, origins, ray),
    )
    step = steps[ray, 0], steps[ray, 1], steps[ray, 2]
    u, v, w = _volume(step, b, c), _volume(step, c, a), _volume(step, a, b)
    total = u + v + w
    hit = _volume(a, b, c) / total
    is_inside = u / total >= -_MARGIN and v / total >= -_MARGIN and w / total >= -_MARGIN
    return hit if is_inside and hit >= 0 else np.inf


_Vector = tuple[float, float, float]


@inlined
def _from_origin(corners: Array, group: int, row: int, lane: int, origins: Array, ray: int) -> _Vector:
    x, y, z = corners[group, row, lane], corners[group, row + 1, lane], corners[group, row + 2, lane]
    return x - origins[ray, 0], y - origins[ray, 1], z - origins[ray, 2]


@inlined
def _volume(a: _Vector, b: _Vector, c: _Vector) -> float:
    x, y, z = b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]
    return a[0] * x + a[1] * y + a[2] * z

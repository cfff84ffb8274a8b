"""Drawing triangles: set up sixteen at a time, then fill each a 4x4 tile at a time.

Edges are planes through the eye, so no triangle needs clipping, and what is interpolated from them
is correct in perspective.
"""

import numpy as np

from scanpose.geometry import Array
from scanpose.rendering.canvas import NEAR, TILE, Canvas, View, tile_start, tile_xs, tile_ys
from scanpose.rendering.culling import Point, project, sides_within, store_rectangles
from scanpose.rendering.scene import Scene
from scanpose.rendering.textures import address_texels
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined
from scanpose.runtime.simd import LANES, Vector, muladd, store_where

# Rows of the set-up table. Rows 0 to 2 are the edges: a, b, c of a x + b y + c, and a tolerance.
# Each edge's value is the opposite corner's barycentric weight divided by depth.
NEARNESS, LIMITS, SETUP_ROWS = 3, 4, 5


@inlined
def _cross(p: Point, q: Point) -> Point:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@inlined
def _widen(point: Point) -> Point:
    return simd.doubles(point[0]), simd.doubles(point[1]), simd.doubles(point[2])


@inlined
def _store_plane(setup: Array, row: int, plane: Point, scale: Vector, overlap: float) -> None:
    a, b = simd.floats(plane[0] * scale), simd.floats(plane[1] * scale)
    simd.store(setup, 4 * row * LANES, a)
    simd.store(setup, (4 * row + 1) * LANES, b)
    simd.store(setup, (4 * row + 2) * LANES, simd.floats(plane[2] * scale))
    simd.store(setup, (4 * row + 3) * LANES, (simd.absolute(a) + simd.absolute(b)) * -overlap)


@inlined
def _set_up(view: View, corners: Array, group: int, rectangles: Array, setup: Array, overlap: float) -> int:
    """Fill the tables for a group, and return the lanes that may cover a pixel."""
    p = project(view, simd.load_three(corners, group * 9 * LANES))
    q = project(view, simd.load_three(corners, (group * 9 + 3) * LANES))
    r = project(view, simd.load_three(corners, (group * 9 + 6) * LANES))
    p_nearness, q_nearness, r_nearness = 1.0 / p[2], 1.0 / q[2], 1.0 / r[2]
    px, qx, rx = p[0] * p_nearness, q[0] * q_nearness, r[0] * r_nearness
    py, qy, ry = p[1] * p_nearness, q[1] * q_nearness, r[1] * r_nearness
    bounds = min(min(px, qx), rx), max(max(px, qx), rx), min(min(py, qy), ry), max(max(py, qy), ry)
    nearest = min(min(p[2], q[2]), r[2])
    visible = store_rectangles(view, bounds, nearest, rectangles)
    visible &= (sides_within(view, p) | sides_within(view, q) | sides_within(view, r)) == 31
    if not simd.bits(visible):
        return 0

    # Products of float32 are exact in float64, so neighbours agree on the edge that they share.
    wide_p, wide_q, wide_r = _widen(p), _widen(q), _widen(r)
    first, second, third = _cross(wide_q, wide_r), _cross(wide_r, wide_p), _cross(wide_p, wide_q)
    volume = first[0] * wide_p[0] + first[1] * wide_p[1] + first[2] * wide_p[2]
    scale = 1.0 / volume
    total = first[0] + second[0] + third[0], first[1] + second[1] + third[1], first[2] + second[2] + third[2]
    _store_plane(setup, 0, first, scale, overlap)
    _store_plane(setup, 1, second, scale, overlap)
    _store_plane(setup, 2, third, scale, overlap)
    _store_plane(setup, NEARNESS, total, scale, overlap)
    simd.store(setup, 4 * LIMITS * LANES, 1.0 / max(max(p[2], q[2]), r[2]))
    simd.store(setup, (4 * LIMITS + 1) * LANES, 1.0 / max(nearest, NEAR / 2))
    lanes: int = simd.bits(visible & (simd.absolute(volume) > 1e-20))
    return lanes


@inlined
def _evaluate(setup: Array, row: int, lane: int, xs: Vector, ys: Vector) -> Vector:
    return muladd(xs, setup[row, 0, lane], muladd(ys, setup[row, 1, lane], setup[row, 2, lane]))


@inlined
def _narrow_row(setup: Array, lane: int, row: int, left: int, right: int) -> tuple[int, int]:
    """The tiles of a row that the edges leave, so that a long thin triangle skips most of its rectangle."""
    low, high = np.float32(left * TILE), np.float32(right * TILE + TILE - 1)
    for edge in range(3):
        a, b = setup[edge, 0, lane], setup[edge, 1, lane]
        y = np.float32(row * TILE + (TILE - 1 if b > 0 else 0))
        crossing = (np.float32(2) * setup[edge, 3, lane] - setup[edge, 2, lane] - b * y) / a
        low = crossing if a > 0 and crossing > low else low
        high = crossing if a < 0 and crossing < high else high
    return (int(low) >> 2, int(high) >> 2) if low <= high else (1, 0)


@inlined
def _mix_tints(paint: Array, triangle: int, second: Vector, third: Vector) -> Vector:
    tint = simd.ints(0)
    for shift in (0, 8, 16):
        base = (paint[triangle, 0] >> shift) & 255
        to_second = ((paint[triangle, 1] >> shift) & 255) - base
        to_third = ((paint[triangle, 2] >> shift) & 255) - base
        tint |= simd.ints(muladd(second, to_second, muladd(third, to_third, base + 0.5))) << shift
    return tint


@inlined
def _squared_footprint(
    setup: Array, lane: int, axis: int, uvs: Array, size: Array, du: Vector, dv: Vector
) -> Vector:
    """The squared texels that a pixel's step along an axis crosses, before scaling by depth."""
    second, third, nearness = setup[1, axis, lane], setup[2, axis, lane], setup[NEARNESS, axis, lane]
    across = muladd(du, -nearness, second * uvs[2] + third * uvs[4]) * size[0]
    down = muladd(dv, -nearness, second * uvs[3] + third * uvs[5]) * size[1]
    return muladd(across, across, down * down)


@inlined
def _fill(
    scene: Scene, view: View, canvas: Canvas, triangle: int, lane: int, rectangles: Array, setup: Array
) -> None:
    wide = rectangles[1, lane] - rectangles[0, lane] > 2
    for row in range(rectangles[2, lane], rectangles[3, lane] + 1):
        left, right = int(rectangles[0, lane]), int(rectangles[1, lane])
        if wide:
            left, right = _narrow_row(setup, lane, row, left, right)
        ys = tile_ys(row)
        for column in range(left, right + 1):
            xs, tile = tile_xs(column), tile_start(view, column, row)
            second, third = _evaluate(setup, 1, lane, xs, ys), _evaluate(setup, 2, lane, xs, ys)
            # Seen edge-on, a triangle's depth is ill-conditioned, but it lies between its corners'.
            nearness = _evaluate(setup, NEARNESS, lane, xs, ys)
            nearness = min(max(nearness, setup[LIMITS, 0, lane]), setup[LIMITS, 1, lane])
            drawn = (
                (_evaluate(setup, 0, lane, xs, ys) >= setup[0, 3, lane])
                & (second >= setup[1, 3, lane])
                & (third >= setup[2, 3, lane])
                & (nearness <= 1 / NEAR)
                & (nearness > simd.load(canvas.nearness, tile))
            )
            if not simd.bits(drawn):
                continue
            store_where(canvas.nearness, tile, drawn, nearness)
            if not view.coloured:
                continue

            depth = 1.0 / nearness
            second = min(max(second * depth, 0.0), 1.0)
            third = min(max(third * depth, 0.0), 1.0 - second)
            if scene.tinted:
                store_where(canvas.tints, tile, drawn, _mix_tints(scene.paint, triangle, second, third))
            if scene.textured:
                texture, uvs = scene.paint[triangle, 3], scene.uvs[triangle]
                size = scene.textures.sizes[texture]
                # Reading first keeps cores from fighting over the flags' cache line.
                if not scene.textures.wanted[texture]:
                    scene.textures.wanted[texture] = True
                du, dv = muladd(second, uvs[2], third * uvs[4]), muladd(second, uvs[3], third * uvs[5])
                footprint = max(
                    _squared_footprint(setup, lane, 0, uvs, size, du, dv),
                    _squared_footprint(setup, lane, 1, uvs, size, du, dv),
                )
                levels = simd.load(scene.textures.level_starts, texture * LANES)
                starts, weights = address_texels(
                    size[0], size[1], levels, du + uvs[0], dv + uvs[1], footprint * depth * depth
                )
                store_where(canvas.texel_starts, tile, drawn, starts)
                store_where(canvas.texel_weights, tile, drawn, weights)


@inlined
def draw_group(
    scene: Scene, view: View, canvas: Canvas, group: int, rectangles: Array, setup: Array, overlap: float
) -> None:
    """Draw 16 triangles, each grown by `overlap` pixels so that rounding opens no crack."""
    lanes = _set_up(view, scene.corners, group, rectangles, setup, overlap)
    while lanes:
        lane = simd.first_lane(lanes)
        lanes &= lanes - 1
        _fill(scene, view, canvas, group * LANES + lane, lane, rectangles, setup)

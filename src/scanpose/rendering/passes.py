"""The kernels that draw one band of a frame."""

import numpy as np

from scanpose.geometry import Array
from scanpose.rendering.canvas import TILE, Canvas, View, tile_start, tile_xs, tile_ys
from scanpose.rendering.culling import cull_boxes, is_hidden
from scanpose.rendering.scene import Exhibits, Scene
from scanpose.rendering.textures import filter_texels
from scanpose.rendering.triangles import SETUP_ROWS, draw_group
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES, Vector, muladd


@inlined
def _take_nearest(pending: Array, depths: Array, level: int) -> int:
    """Remove the nearest of a level's pending lanes, and return it."""
    lanes = pending[level]
    nearest: int = simd.first_lane(lanes)
    while lanes:
        lane = simd.first_lane(lanes)
        lanes &= lanes - 1
        nearest = lane if depths[level, lane] < depths[level, nearest] else nearest
    pending[level] &= ~(1 << nearest)
    return nearest


@inlined
def _walk_tree(scene: Scene, view: View, canvas: Canvas, overlap: float, scratch: tuple[Array, ...]) -> None:
    """Go depth first and front to back, so that near walls hide whole rooms before they are set up."""
    pending, depths, rectangles, setup = scratch
    root = len(pending) - 1
    level, node, entering = root, 0, True
    while level <= root:
        if entering:
            box = scene.tree.level_starts[level] + node
            pending[level] = cull_boxes(view, scene.tree.boxes, box, rectangles[level], depths[level])
            entering = False
        if not pending[level]:
            level, node = level + 1, node // LANES
            continue
        lane = _take_nearest(pending, depths, level)
        if is_hidden(view, canvas.nearness, rectangles[level], lane, depths[level, lane]):
            continue
        if level:
            level, node, entering = level - 1, node * LANES + lane, True
        else:
            draw_group(scene, view, canvas, node * LANES + lane, rectangles[root + 1], setup, overlap)


@kernel
def draw_scene(scene: Scene, view: View, canvas: Canvas, overlap: float) -> None:
    """Clear the view's band of the canvas, and draw the scene's triangles into it."""
    first, end = tile_start(view, 0, view.top // TILE), tile_start(view, 0, view.bottom // TILE + 1)
    for tile in range(first, end, LANES):
        simd.store(canvas.nearness, tile, simd.floats(0))
    if len(scene.corners):
        levels = len(scene.tree.level_starts)
        pending, depths = np.empty(levels, np.int64), np.empty((levels, LANES), np.float32)
        rectangles = np.empty((levels + 1, 4, LANES), np.int32)
        setup = np.empty((SETUP_ROWS, 4, LANES), np.float32)
        _walk_tree(scene, view, canvas, overlap, (pending, depths, rectangles, setup))


@inlined
def _multiply_colours(first: Vector, second: Vector) -> Vector:
    product = simd.ints(0)
    for shift in (0, 8, 16):
        channel = ((first >> shift) & 255) * ((second >> shift) & 255) + 128
        product |= ((channel + (channel >> 8)) >> 8) << shift
    return product


@inlined
def _tile_colours(scene: Scene, canvas: Canvas, tile: int, drawn: Vector) -> Vector:
    if not scene.textured:
        return simd.load(canvas.tints, tile)
    # Undrawn pixels keep addresses from an earlier frame, perhaps of another scene.
    starts = simd.where(drawn, simd.load(canvas.texel_starts, tile), 0)
    weights = simd.where(drawn, simd.load(canvas.texel_weights, tile), 0)
    colours = filter_texels(scene.textures.texels, starts, weights)
    return _multiply_colours(colours, simd.load(canvas.tints, tile)) if scene.tinted else colours


@kernel
def write_images(scene: Scene, view: View, canvas: Canvas, colour: Array, depth: Array) -> None:
    """Turn the band's tiles into (H, W, 3) colours, with their textures, and (H, W) depths in metres."""
    width = view.tiles_across * TILE
    for row in range(view.top // TILE, view.bottom // TILE + 1):
        for column in range(view.tiles_across):
            tile, pixel = tile_start(view, column, row), (row * width + column) * TILE
            nearness = simd.load(canvas.nearness, tile)
            drawn = nearness > 0.0
            simd.store_tile(depth, pixel, width, simd.where(drawn, 1.0 / nearness, 0.0))
            if view.coloured:
                colours = _tile_colours(scene, canvas, tile, drawn)
                simd.store_tile(colour, 3 * pixel, 3 * width, simd.where(drawn, colours, 0))


@inlined
def _inside_tile(unit_from_pixel: Array, column: int, row: int, nearness: Vector) -> int:
    """The lanes whose surface point lies in a cuboid. Both sides are divided by depth."""
    xs, ys = tile_xs(column), tile_ys(row)
    inside = nearness > 0.0
    for axis in range(3):
        terms = unit_from_pixel[axis]
        along = muladd(xs, terms[0], muladd(ys, terms[1], muladd(nearness, terms[3], terms[2])))
        inside &= simd.absolute(along) <= nearness
    lanes: int = simd.bits(inside)
    return lanes


@kernel
def write_mask(exhibits: Exhibits, view: View, canvas: Canvas, scene_from_pixel: Array, mask: Array) -> None:
    """Mark the band's exhibits. `scene_from_pixel` (4, 4) maps (x, y, 1, 1 / depth) into the scene."""
    rectangles, depths = np.empty((4, LANES), np.int32), np.empty(LANES, np.float32)
    unit_from_pixel = np.empty((3, 4), np.float32)
    for group in range(len(exhibits.boxes)):
        in_view = cull_boxes(view, exhibits.boxes, group, rectangles, depths)
        for lane in range(LANES):
            if not in_view >> lane & 1 or is_hidden(view, canvas.nearness, rectangles, lane, depths[lane]):
                continue
            exhibit = group * LANES + lane
            for axis, term in np.ndindex(3, 4):
                total = 0.0
                for inner in range(4):
                    total += exhibits.unit_from_scene[exhibit, axis, inner] * scene_from_pixel[inner, term]
                unit_from_pixel[axis, term] = total
            for row in range(rectangles[2, lane], rectangles[3, lane] + 1):
                for column in range(rectangles[0, lane], rectangles[1, lane] + 1):
                    nearness = simd.load(canvas.nearness, tile_start(view, column, row))
                    pixels = _inside_tile(unit_from_pixel, column, row, nearness)
                    while pixels:
                        pixel = simd.first_lane(pixels)
                        pixels &= pixels - 1
                        y, x = row * TILE + (pixel >> 2), column * TILE + (pixel & 3)
                        mask[y, x] = exhibits.values[exhibit]

"""The rasteriser's working memory, and the view that it draws."""

from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined
from scanpose.runtime.simd import LANES, Vector

NEAR = 0.01
"""Metres. Nothing closer is drawn."""

TILE = 4
"""A vector covers a square of pixels this wide."""


class View(NamedTuple):
    """A camera, and the band of its image that one thread draws."""

    projection: Array
    """(3, 3) float32: an offset from the eye to (x * depth, y * depth, depth), with x and y in pixels"""
    eye: Array
    """(3,) float32"""
    right: int
    top: int
    bottom: int
    """`right`, `top` and `bottom` are pixels of the band; it starts at x = 0 and holds whole tiles"""
    tiles_across: int
    coloured: bool


class Canvas(NamedTuple):
    """Flat buffers with a tile's 16 pixels side by side. Textures are read once, after all triangles."""

    nearness: Array
    """float32 1 / depth, which is linear across a triangle's image; 0 where nothing is drawn"""
    tints: Array
    texel_starts: Array
    texel_weights: Array


def new_canvas(pixels: int) -> Canvas:
    memory = np.zeros(4 * pixels + LANES, np.int32)
    aligned = memory[-memory.ctypes.data % 64 // 4 :][: 4 * pixels].reshape(4, pixels)
    return Canvas(aligned[0].view(np.float32), *aligned[1:])


@inlined
def tile_start(view: View, column: int, row: int) -> int:
    return (row * view.tiles_across + column) * LANES


@inlined
def tile_xs(column: int) -> Vector:
    return simd.floats((simd.lane_numbers() & 3) + column * TILE)


@inlined
def tile_ys(row: int) -> Vector:
    return simd.floats((simd.lane_numbers() >> 2) + row * TILE)

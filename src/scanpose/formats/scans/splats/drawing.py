"""Drawing Gaussians as 3DGS does (Kerbl et al. 2023): projected, sorted by depth, and blended."""

import math
from typing import NamedTuple

import numpy as np

from scanpose.formats.scans.splats.gaussians import AXES, COLOUR, FAINTEST, OPACITY, Splats
from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.kernels import inlined, kernel

_TILE = 8
_OPAQUE = 0.01
"""The transmittance at which a pixel takes no more."""
_LOW_PASS, _MOST_ALPHA, _WIDEST = 0.3, 0.99, 1.3
"""The reference rasteriser's: the variance added in pixels, and the field over which it linearises."""
_DEPTH_BINS, _DEPTH_RANGE = 1 << 16, 1e4
_Lens = tuple[float, float, float, int, int]
"""The focal length, the principal point, the width and the height."""


class Picture(NamedTuple):
    colour: Array
    """(H, W, 3) uint8 RGB"""
    depth: Array
    """(H, W) float32: where half of the light is gone, so that faint floaters count for nothing; or 0"""
    gaussians: Array
    """(H, W) the row of the Gaussian there"""


def draw_splats(splats: Splats, file_from_camera: Pose, camera: Camera, near: float) -> Picture:
    """Draw through a pinhole camera. Gaussians whose centres are nearer than `near` are left out."""
    rotation, eye = (
        np.ascontiguousarray(file_from_camera.rotation.T),
        file_from_camera.position - splats.origin,
    )
    lens = float(camera.fx), float(camera.cx), float(camera.cy), camera.width, camera.height
    order = _front_to_back(splats.spheres, rotation, eye, lens, near)
    planes, medians = _blend(splats.rows, order, rotation, eye, lens)
    colour = (255 * planes[1:].transpose(1, 2, 0).clip(0, 1) + 0.5).astype(np.uint8, order="C")
    return Picture(colour, _depths(splats.rows, medians, planes[0], rotation, eye, lens), medians)


@inlined
def _turned(rotation: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2] * z,
        rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2] * z,
        rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2] * z,
    )


@inlined
def _centre(rows: Array, row: int, rotation: Array, eye: Array) -> tuple[float, float, float]:
    return _turned(rotation, rows[row, 0] - eye[0], rows[row, 1] - eye[1], rows[row, 2] - eye[2])


@inlined
def _axis(rows: Array, row: int, axis: int, rotation: Array) -> tuple[float, float, float]:
    first = AXES + 3 * axis
    return _turned(rotation, rows[row, first], rows[row, first + 1], rows[row, first + 2])


@kernel
def _front_to_back(spheres: Array, rotation: Array, eye: Array, lens: _Lens, near: float) -> Array:
    """The Gaussians in view, by a counting sort of the logarithms of their depths."""
    focal, _, _, width, height = lens
    across, down = width / 2 / focal, height / 2 / focal
    seen, bins, count = np.empty(len(spheres), np.int32), np.empty(len(spheres), np.int32), 0
    starts = np.zeros(_DEPTH_BINS + 1, np.int32)
    for row in range(len(spheres)):
        x, y, z = _centre(spheres, row, rotation, eye)
        reach = spheres[row, 3]
        if z > near and abs(x) < across * z + reach * (1 + across) and abs(y) < down * z + reach * (1 + down):
            share = math.log(z / near) / math.log(_DEPTH_RANGE)
            seen[count], bins[count] = row, min(int(share * _DEPTH_BINS), _DEPTH_BINS - 1)
            starts[bins[count] + 1] += 1
            count += 1
    starts, order = np.cumsum(starts), np.empty(count, np.int32)
    for index in range(count):
        order[starts[bins[index]]] = seen[index]
        starts[bins[index]] += 1
    return order


@kernel
def _blend(rows: Array, order: Array, rotation: Array, eye: Array, lens: _Lens) -> tuple[Array, Array]:
    """(4, H, W) transmittance and RGB, and the (H, W) Gaussian at which the transmittance passes a half."""
    focal, cx, cy, width, height = lens
    planes, medians = np.zeros((4, height, width), np.float32), np.zeros((height, width), np.int32)
    planes[0] = 1
    full = np.zeros((height // _TILE + 1, width // _TILE + 1), np.bool_)
    work = 0
    for row in order:
        x, y, z = _centre(rows, row, rotation, eye)
        u, v = focal * x / z + cx, focal * y / z + cy
        slope_x = min(max(x / z, -_WIDEST * width / 2 / focal), _WIDEST * width / 2 / focal)
        slope_y = min(max(y / z, -_WIDEST * height / 2 / focal), _WIDEST * height / 2 / focal)
        uu, uv, vv = _LOW_PASS, 0.0, _LOW_PASS
        for axis in range(3):
            a, b, c = _axis(rows, row, axis, rotation)
            along_u, along_v = (a - slope_x * c) * focal / z, (b - slope_y * c) * focal / z
            uu, uv, vv = uu + along_u**2, uv + along_u * along_v, vv + along_v**2
        limit = 2 * math.log(rows[row, OPACITY] / FAINTEST)
        half_width, half_height = math.sqrt(limit * uu), math.sqrt(limit * vv)
        left, right = math.ceil(max(u - half_width, 0)), math.floor(min(u + half_width, width - 1))
        top, bottom = math.ceil(max(v - half_height, 0)), math.floor(min(v + half_height, height - 1))
        if left > right or top > bottom or _is_hidden(full, left, right, top, bottom):
            continue
        # Along one row of pixels it is a Gaussian too.
        variance = uu - uv * uv / vv
        for line in range(top, bottom + 1):
            middle, offset = u + (line - v) * uv / vv, (line - v) ** 2 / vv
            half = math.sqrt(max(limit - offset, 0) * variance)
            first, last = math.ceil(max(middle - half, left)), math.floor(min(middle + half, right))
            _blend_line(planes, medians, rows, row, line, first, last + 1, middle, variance, offset)
        work += (right - left + 1) * (bottom - top + 1)
        if work > 4 * width * height:
            _mark_full(planes, full)
            work = 0
    return planes, medians


@inlined
def _blend_line(
    planes: Array,
    medians: Array,
    rows: Array,
    row: int,
    line: int,
    first: int,
    end: int,
    middle: float,
    variance: float,
    offset: float,
) -> None:
    """It is all float32 with unsigned indices and no branch, so that it compiles to vector code."""
    one, centre, opacity = np.float32(1), np.float32(middle), rows[row, OPACITY]
    peak, falloff = np.float32(1 - offset / 128), np.float32(1 / (128 * variance))
    red, green, blue = rows[row, COLOUR], rows[row, COLOUR + 1], rows[row, COLOUR + 2]
    for step in range(max(end - first, 0)):
        column = np.uint64(first + step)
        # (1 - q / 128) ** 64 stands for exp(-q / 2).
        weight = peak - falloff * (np.float32(np.int32(first + step)) - centre) ** 2
        for _ in range(6):
            weight *= weight
        clear, alpha = planes[0, line, column], min(opacity * weight, np.float32(_MOST_ALPHA))
        planes[0, line, column] = max(clear * (one - alpha), np.float32(1e-6))
        planes[1, line, column] += clear * alpha * red
        planes[2, line, column] += clear * alpha * green
        planes[3, line, column] += clear * alpha * blue
        medians[line, column] = np.int32(row) if clear > np.float32(0.5) else medians[line, column]


@inlined
def _is_hidden(full: Array, left: int, right: int, top: int, bottom: int) -> bool:
    for tile_row in range(top // _TILE, bottom // _TILE + 1):
        for tile_column in range(left // _TILE, right // _TILE + 1):
            if not full[tile_row, tile_column]:
                return False
    return True


@kernel
def _mark_full(planes: Array, full: Array) -> None:
    for row, column in np.ndindex(full.shape):
        if not full[row, column]:
            tile = planes[0, row * _TILE : (row + 1) * _TILE, column * _TILE : (column + 1) * _TILE]
            full[row, column] = True
            for clear in tile.flat:
                if clear > _OPAQUE:
                    full[row, column] = False
                    break


@kernel
def _depths(rows: Array, medians: Array, clear: Array, rotation: Array, eye: Array, lens: _Lens) -> Array:
    """Where each ray meets its Gaussian's greatest density. The centre's depth would tilt a wall."""
    focal, cx, cy, width, height = lens
    depths = np.zeros((height, width), np.float32)
    for line, column in np.ndindex(height, width):
        if clear[line, column] > 0.5:
            continue
        row, right, down = int(medians[line, column]), (column - cx) / focal, (line - cy) / focal
        x, y, z = _centre(rows, row, rotation, eye)
        towards = squared = spread = 0.0
        for axis in range(3):
            a, b, c = _axis(rows, row, axis, rotation)
            weight, along = 1 / (a * a + b * b + c * c) ** 2, a * right + b * down + c
            towards += weight * along * (a * x + b * y + c * z)
            squared += weight * along * along
            spread += c * c
        reach = 3 * math.sqrt(spread)
        depths[line, column] = min(max(towards / squared, z - reach, z / 2), z + reach)
    return depths

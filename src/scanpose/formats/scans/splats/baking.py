"""A splat as a textured surface, which is drawn many times faster, and has floors and walls to find."""

import math
from dataclasses import replace

import numpy as np

from scanpose.formats.scans.atlases import Charts
from scanpose.formats.scans.scan import Scan
from scanpose.formats.scans.splats.fusion import FARTHEST, Net, fuse
from scanpose.formats.scans.splats.gaussians import Splats
from scanpose.formats.scans.splats.panoramas import Panoramas, draw_panoramas, from_eye, look
from scanpose.formats.scans.splats.standpoints import find_standpoints
from scanpose.geometry import Array, Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.progress import log
from scanpose.runtime.threads import map_ordered

_TEXELS_A_VOXEL = 7
_LEAST_FACES = 6
"""Smaller charts get vertex colours."""
_VISIBLE = 3.0
"""Voxels that a point may lie behind what a panorama shows."""


def bake(splats: Splats) -> Scan:
    """Find the surface that is seen from inside a splat, and paint it as it looks from there."""
    log.info(f"Baking {len(splats.rows):,} Gaussians into a textured surface")
    standpoints = find_standpoints(splats)
    panoramas = draw_panoramas(splats, standpoints) if len(standpoints.eyes) else None
    if panoramas is None or not len((net := fuse(panoramas, standpoints)).faces):
        raise ScanposeError(f"{splats.path}: its Gaussians form no surfaces. Give the splat of a room.")
    mesh = _painted(net, panoramas, FARTHEST * standpoints.clearance)
    return Scan(
        splats.path, replace(mesh, vertices=mesh.vertices + splats.origin), claimed_up="y", baked=True
    )


def _painted(net: Net, panoramas: Panoramas, farthest: float) -> Mesh:
    def choose(rows: Array) -> Array:
        return _best_views(panoramas, net.vertices[rows], net.normals[rows], _VISIBLE * net.voxel, farthest)

    blocks = np.array_split(np.arange(len(net.vertices)), 1 + len(net.vertices) // 10_000)
    views = np.concatenate(list(map_ordered(choose, blocks)))

    def paint(used: Array, faces: Array, texel_from_point: Array, shape: tuple[int, int]) -> Array:
        vertices = net.vertices[used]
        texels = vertices @ texel_from_point[:, :3].T + texel_from_point[:, 3]
        return _paint(panoramas, vertices, views[used], texels, faces, shape)

    charts = Charts(net.vertices, net.normals, net.faces)
    densities = np.full(len(charts.sizes), (_TEXELS_A_VOXEL / net.voxel) ** 2)
    textured = (charts.sizes >= _LEAST_FACES) & (charts.areas > 0)
    used, local = np.unique(net.faces[~textured[charts.numbers]], return_inverse=True)
    colours = _colours_at(panoramas, net.vertices[used], views[used])
    plain = Mesh.from_arrays(net.vertices[used], local.reshape(-1, 3), colours)
    return Mesh.join([plain, *charts.painted(textured, densities, paint)])


@kernel
def _best_views(panoramas: Panoramas, points: Array, normals: Array, slack: float, farthest: float) -> Array:
    """For each point, the panorama that shows it largest and most squarely."""
    eyes, _, depths = panoramas
    best, merits = np.zeros(len(points), np.int32), np.zeros(len(points))
    for number in range(len(eyes)):
        for row in range(len(points)):
            x, y, z = from_eye(eyes, number, points, row)
            distance = math.sqrt(x * x + y * y + z * z)
            facing = -(x * normals[row, 0] + y * normals[row, 1] + z * normals[row, 2]) / distance
            merit = max(facing, 0.05) ** 2 / (distance + farthest / FARTHEST)
            if merit > merits[row] and distance < 2 * farthest:
                # One that shows something else there is still better than none.
                miss = abs(look(depths, number, x, y, z)[3]) / slack
                merit *= 1 / (1 + miss**4) if miss >= 0 else 1e-12
                if merit > merits[row]:
                    best[row], merits[row] = number, merit
    return best


@kernel
def _colours_at(panoramas: Panoramas, points: Array, views: Array) -> Array:
    eyes, colours, depths = panoramas
    found = np.empty((len(points), 3))
    for row, view in enumerate(views):
        x, y, z = points[row] - eyes[view]
        side, across, down, _ = look(depths, view, x, y, z)
        for channel in range(3):
            found[row, channel] = _bilinear(colours, view, side, down, across, channel)
    return found


@kernel
def _paint(
    panoramas: Panoramas, vertices: Array, views: Array, texels: Array, faces: Array, shape: tuple[int, int]
) -> Array:
    """Each texel blends the panoramas of its triangle's corners, so no seam shows."""
    eyes, colours, depths = panoramas
    sums, shares = np.zeros((shape[0], shape[1], 4), np.float32), np.empty(3)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        area = _side(texels, a, b, texels[c, 0], texels[c, 1])
        if abs(area) < 1e-6:
            continue
        for row in _span(texels, a, b, c, 1, shape[0]):
            for column in _span(texels, a, b, c, 0, shape[1]):
                shares[0], shares[1] = (
                    _side(texels, b, c, column, row) / area,
                    _side(texels, c, a, column, row) / area,
                )
                shares[2] = 1 - shares[0] - shares[1]
                # The texels just outside a chart are read too, by interpolation.
                least = min(shares[0], min(shares[1], shares[2]))
                if not least > -0.3 or (least < 0 and sums[row, column, 3] > 0):
                    continue
                x, y, z = (
                    _mixed(vertices, a, b, c, shares, 0),
                    _mixed(vertices, a, b, c, shares, 1),
                    _mixed(vertices, a, b, c, shares, 2),
                )
                sums[row, column] = 0
                for corner in range(1 if views[a] == views[b] == views[c] else 3):
                    view, weight = views[faces[face, corner]], max(shares[corner], 0.01)
                    side, across, down, _ = look(
                        depths, view, x - eyes[view, 0], y - eyes[view, 1], z - eyes[view, 2]
                    )
                    for channel in range(3):
                        sums[row, column, channel] += weight * _bilinear(
                            colours, view, side, down, across, channel
                        )
                    sums[row, column, 3] += weight
                for channel in range(4):
                    sums[row, column, channel] /= sums[row, column, 3]
    return sums


@inlined
def _side(texels: Array, a: int, b: int, x: float, y: float) -> float:
    return float(
        (texels[b, 0] - texels[a, 0]) * (y - texels[a, 1])
        - (texels[b, 1] - texels[a, 1]) * (x - texels[a, 0])
    )


@inlined
def _span(texels: Array, a: int, b: int, c: int, axis: int, size: int) -> range:
    low = min(texels[a, axis], min(texels[b, axis], texels[c, axis]))
    high = max(texels[a, axis], max(texels[b, axis], texels[c, axis]))
    return range(max(int(low) - 1, 0), min(int(high) + 3, size))


@inlined
def _mixed(vertices: Array, a: int, b: int, c: int, shares: Array, axis: int) -> float:
    return float(
        shares[0] * vertices[a, axis] + shares[1] * vertices[b, axis] + shares[2] * vertices[c, axis]
    )


@inlined
def _bilinear(colours: Array, view: int, face: int, row: float, column: float, channel: int) -> float:
    top, left = int(row), int(column)
    down, right = row - top, column - left
    upper = (1 - right) * colours[view, face, top, left, channel] + right * colours[
        view, face, top, left + 1, channel
    ]
    lower = (1 - right) * colours[view, face, top + 1, left, channel] + right * colours[
        view, face, top + 1, left + 1, channel
    ]
    return float((1 - down) * upper + down * lower)

"""One surface from the panoramas' depths: a truncated signed distance field, and a net over its zeros.

A floater that some panoramas see through is outvoted, and one that all of them see is a small scrap.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from scanpose.formats.scans.clouds.meshing import without_small_components
from scanpose.formats.scans.splats.panoramas import Panoramas, from_eye, look
from scanpose.formats.scans.splats.standpoints import Standpoints
from scanpose.geometry import Array
from scanpose.geometry.arrays import distinct_keys
from scanpose.runtime.kernels import kernel
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered

FARTHEST = 10.0
"""In clearances, how far a panorama is believed."""
_VOXELS_A_CLEARANCE, _MOST_VOXELS = 28, 2_000_000
_BAND = 3.2
"""In voxels, on each side of a surface."""
_SMALLEST_SCRAP, _SMOOTHING_PASSES = 60, 6
_BITS, _BLOCK = 20, 20_000
_STEPS = 1 << np.array([2 * _BITS, _BITS, 0], np.int64)


class Net(NamedTuple):
    vertices: Array
    normals: Array
    """(V, 3) towards the free space"""
    faces: Array
    voxel: float


def fuse(panoramas: Panoramas, standpoints: Standpoints) -> Net:
    """The surface, from the splat's origin. It has no faces if nothing opaque was seen."""
    voxel, low = standpoints.clearance / _VOXELS_A_CLEARANCE, standpoints.bounds[0]
    keys = _surface_voxels(panoramas, standpoints, voxel)
    if len(keys) > _MOST_VOXELS:
        voxel *= np.sqrt(len(keys) / _MOST_VOXELS)
        keys = _surface_voxels(panoramas, standpoints, voxel)
    for step in _STEPS:
        keys = distinct_keys(np.concatenate([keys - step, keys, keys + step]))

    def measure(block: Array) -> Array:
        points = low + voxel * _indices(block)
        return _distances(
            panoramas.eyes, panoramas.depths, points, _BAND * voxel, FARTHEST * standpoints.clearance
        )

    blocks = np.array_split(keys, 1 + len(keys) // _BLOCK)
    field = np.concatenate(list(track(map_ordered(measure, blocks), "Finding the surface", len(blocks))))
    vertices, faces = _surface_net(keys[~np.isnan(field)], field[~np.isnan(field)])
    faces = without_small_components(faces, len(vertices), _SMALLEST_SCRAP)
    return Net(*_smoothed(low + voxel * vertices, faces), faces, voxel)


def _indices(keys: Array) -> Array:
    return np.asarray((keys[:, None] // _STEPS) % (1 << _BITS) - 2)


def _surface_voxels(panoramas: Panoramas, standpoints: Standpoints, voxel: float) -> Array:
    low, high = standpoints.bounds

    def seen(number: int) -> Array:
        points = panoramas.points(number, 3)
        is_near = np.linalg.norm(points - panoramas.eyes[number], axis=1) < FARTHEST * standpoints.clearance
        points = points[is_near & ((points > low) & (points < high)).all(axis=1)]
        return distinct_keys((np.rint((points - low) / voxel).astype(np.int64) + 2) @ _STEPS)

    return distinct_keys(np.concatenate(list(map_ordered(seen, range(len(panoramas.eyes))))))


@kernel
def _distances(eyes: Array, depths: Array, points: Array, band: float, farthest: float) -> Array:
    """Each point's mean distance in front of the surface, from -1 to 1; NaN if no panorama sees it."""
    sums, weights = np.zeros(len(points)), np.zeros(len(points))
    for number in range(len(eyes)):
        for row in range(len(points)):
            x, y, z = from_eye(eyes, number, points, row)
            squared = x * x + y * y + z * z
            before = look(depths, number, x, y, z)[3] / band if squared < farthest**2 else np.nan
            if before > -1.5:
                # What lies behind a surface is a guess, and may be the next room's air.
                weight = min(1.0, 1.5 + before) / (squared + (farthest / FARTHEST) ** 2)
                sums[row] += weight * min(max(before, -1.0), 1.0)
                weights[row] += weight
    return sums / weights


def _find(keys: Array, wanted: Array) -> Array:
    """The positions of `wanted` among sorted keys, or -1."""
    rows = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[rows] == wanted, rows, -1)


def _surface_net(keys: Array, field: Array) -> tuple[Array, Array]:
    """A vertex in each cube that the surface crosses, in voxels, and a quad across each crossed edge."""
    sums, quads = [], []
    for axis, (second, third) in enumerate(((1, 2), (2, 0), (0, 1))):
        ends = _find(keys, keys + _STEPS[axis])
        crossed = np.flatnonzero((ends >= 0) & ((field < 0) != (field[ends] < 0)))
        zeros = _indices(keys[crossed]).astype(np.float32)
        zeros[:, axis] += field[crossed] / (field[crossed] - field[ends[crossed]])
        around = keys[crossed, None] - (0, _STEPS[second], _STEPS[second] + _STEPS[third], _STEPS[third])
        quads.append(np.where(field[crossed, None] < 0, around, around[:, ::-1]))
        sums.append(zeros)
    cubes, corners = np.unique(np.vstack(quads), return_inverse=True)
    corners, crossings = corners.reshape(-1, 4), np.vstack(sums).repeat(4, axis=0)
    totals = np.column_stack([np.bincount(corners.ravel(), along, len(cubes)) for along in crossings.T])
    faces = corners[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3).astype(np.int32)
    return totals / np.bincount(corners.ravel())[:, None], faces


def _smoothed(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """The vertices, by Taubin's smoothing, which does not shrink things, and their normals."""
    edges = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    links = coo_array((np.ones(faces.size, np.float32), edges), shape=(len(vertices),) * 2).tocsr()
    links = links + links.T
    counts = links.sum(axis=1)[:, None]
    for share in (0.6, -0.63) * _SMOOTHING_PASSES:
        vertices = vertices + share * (links @ vertices - counts * vertices) / np.maximum(counts, 1)
    a, b, c = vertices[faces.T]
    sums = [np.bincount(faces.ravel(), along.repeat(3), len(vertices)) for along in np.cross(b - a, c - a).T]
    normals = links @ np.column_stack(sums) + 1e-30
    return vertices, normals / np.linalg.norm(normals, axis=1, keepdims=True)

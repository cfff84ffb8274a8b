"""Which way is up in a scan, judged without knowing its unit or trusting its winding.

A floor runs on through doorways, where a wall ends at the next wall and a ceiling at the next lintel. And
things stand on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import Samples, edge_ranges, face_areas, sample_surface
from scanpose.sites.spans import label_components

_SAMPLES, _SAMPLES_A_VOXEL = 300_000, 7
_HEADROOM = 4
"""In voxels: less than a lintel's depth, and more than a floor's roughness."""
_BITS = 20
_X, _Y, _Z = 1 << 2 * _BITS, 1 << _BITS, 1


@dataclass(frozen=True, eq=False)
class Stance:
    """A scan as it looks with one direction up. Lengths are in the file's unit."""

    rotation: Array
    """(3, 3) from the file's axes, with any tilt taken out"""
    tilt: float
    """degrees"""
    floor_area: float
    """of the largest level stretch with walls around it"""
    level_area: float
    """of all such stretches"""
    unbroken: float
    """the largest one's share of those at its height"""
    settled: float
    """how far below the middle of the rooms their contents are, from -0.5 to 0.5"""
    headrooms: Array
    """(N,) above that floor; infinite where nothing is overhead"""
    level_heights: Array
    upright_heights: Array
    """of points on level and on upright surfaces, from that floor"""


def survey(mesh: Mesh) -> tuple[Samples, Array]:
    """Points on the building, counted from its middle, and that middle. A vast backdrop gets no points."""
    areas, longest = face_areas(mesh.vertices, mesh.faces), edge_ranges(mesh.vertices, mesh.faces)[1]
    corners = mesh.vertices[mesh.faces[:: 1 + len(areas) // 100_000]].reshape(-1, 3)
    span = np.linalg.norm(np.ptp(np.quantile(corners, (0.03, 0.97), axis=0), axis=0))
    usual = np.where(longest <= 5 * span, areas, 0)
    samples = sample_surface(mesh, _SAMPLES, usual if usual.any() else areas)
    middle = np.median(samples.points, axis=0)
    return samples._replace(points=samples.points - middle), middle


def try_stance(samples: Samples, rotation: Array) -> Stance:
    """`rotation` turns the direction that is tried to +Z."""
    up = _true_up(samples.normals[::5], rotation[2])
    levelling = Rotation.align_vectors([(0, 0, 1)], [rotation @ up])[0]
    rotation = levelling.as_matrix() @ rotation
    points, slopes = samples.points @ rotation.T, np.abs(samples.normals @ up)
    side = max(np.sqrt(samples.area * _SAMPLES_A_VOXEL / len(points)), 1e-30)
    cells = (np.floor(points / side + 0.37).clip(-_Y // 2 + 9, _Y // 2 - 9) + _Y // 2).astype(np.int64)
    keys, voxel, counts = np.unique(cells @ (_X, _Y, _Z), return_inverse=True, return_counts=True)
    heights = np.bincount(voxel, points[:, 2]) / counts
    above = np.where(np.diff(keys // _Y, append=-1) == 0, np.diff(heights, append=0), np.inf)
    level = np.bincount(voxel, slopes > 0.9) > counts / 2
    walled, stretches = _stretches(keys, np.flatnonzero(level & (above > _HEADROOM * side)))
    floor = walled[stretches == np.bincount(stretches, minlength=1).argmax()]
    elevation = np.median(heights[floor]) if len(floor) else 0
    rises = points[:, 2] - elevation
    return Stance(
        rotation,
        float(np.degrees(levelling.magnitude())),
        len(floor) * side**2,
        len(walled) * side**2,
        len(floor) / max(int((np.abs(heights[walled] - elevation) < 2 * side).sum()), len(floor), 1),
        _settled(keys // _Y, heights, counts),
        above[floor],
        rises[slopes > 0.95],
        rises[slopes < 0.2],
    )


def _true_up(normals: Array, rough: Array) -> Array:
    """The direction near `rough` that floors are most nearly square to, and walls parallel with."""
    up = rough.astype(float)
    for degrees in (20, 15, 10, 7, 5, 4, 3, 3):
        along = np.abs(normals @ up)
        floors, walls = (
            normals[along > np.cos(np.radians(degrees))],
            normals[along < np.sin(np.radians(degrees))],
        )
        if not len(floors):
            break
        up = np.linalg.eigh(walls.T @ walls / 2 - floors.T @ floors)[1][:, 0]
        up *= np.sign(up @ rough) or 1
    return up if up @ rough > np.cos(np.radians(25)) else rough.astype(float)


def _stretches(keys: Array, free: Array) -> tuple[Array, Array]:
    """Those of the `free` voxels that lie between walls, and numbers that are equal for connected ones."""
    if not len(free):
        return free, free
    own, pairs = keys[free], []
    for step in (sideways + rise for sideways in (_X, _Y) for rise in (-_Z, 0, _Z)):
        other = np.searchsorted(own, own + step).clip(max=len(own) - 1)
        pairs.append(np.stack([np.arange(len(own)), other])[:, own[other] == own + step])
    stretch = label_components(len(own), *np.hstack(pairs))
    walled = np.zeros(len(own), bool)
    for axis in (_X, _Y):
        # With this axis last, the voxels of one line lie side by side.
        def along(some: Array, axis: int = axis) -> Array:
            place = some // axis % _Y
            return np.asarray((some // (_Y if axis == _X else _X) % _Y * _Y + some % _Y) * _Y + place)

        lines, eyes = np.sort(along(keys)), along(own + _HEADROOM)
        before, after = (lines[np.clip(np.searchsorted(lines, eyes) + n, 0, len(lines) - 1)] for n in (-1, 0))
        walled |= (
            (before // _Y == eyes // _Y) & (after // _Y == eyes // _Y) & (before < eyes) & (after > eyes)
        )
    return free[walled], stretch[walled]


def _settled(columns: Array, heights: Array, counts: Array) -> float:
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    sizes = np.diff(starts, append=len(columns))
    low, high = (np.repeat(heights[ends], sizes) for ends in (starts, starts + sizes - 1))
    place = (heights - low) / np.maximum(high - low, 1e-30)
    between = (place > 0.05) & (place < 0.95)
    # The extra weight at the middle keeps a few stray voxels in an empty room from counting.
    return float((counts * (0.5 - place))[between].sum() / (counts[between].sum() + 0.05 * counts.sum()))

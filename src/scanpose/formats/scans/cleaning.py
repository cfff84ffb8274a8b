"""Leaving out the triangles that no scanner measured."""

from pathlib import Path

import numpy as np

from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import edge_ranges
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

_SLIVER = 30
"""A triangle's longest edge over its shortest."""
_FARTHEST = 1e15


def usable(points: Array) -> Array:
    """Which of (N, 3) points are not at NaN or infinity."""
    return np.asarray((np.abs(points) < _FARTHEST).all(axis=1))


def without_unusable(mesh: Mesh, path: Path) -> Mesh:
    """Drop triangles with a corner at NaN or infinity, spikes to far outliers, and unused vertices."""
    finite = np.asarray(usable(mesh.vertices)[mesh.faces].all(axis=1))
    if not finite.any():
        raise ScanposeError(f"{path} has no triangles with finite coordinates. Export it again as a mesh.")
    spikes = _spikes(mesh, finite)
    for dropped, cause in ((~finite, "whose corners are not numbers"), (spikes, "that run to far outliers")):
        if dropped.any():
            log.warning(f"{path}: left out {np.count_nonzero(dropped):,} triangles {cause}.")
    kept = mesh.select(finite & ~spikes)
    np.nan_to_num(kept.uvs, copy=False, posinf=0, neginf=0)
    return kept


def _spikes(mesh: Mesh, finite: Array) -> Array:
    """Slivers that are far longer than nearly all triangles, and than the building is wide."""
    shortest, longest = edge_ranges(mesh.vertices, mesh.faces)
    sliver = finite & (longest > _SLIVER * shortest)
    sound = np.flatnonzero(finite & ~sliver)
    if not len(sound):
        return np.zeros(len(finite), bool)
    sound = sound[:: 1 + len(sound) // 200_000]
    # Weighted by size, so that neither a detailed statue nor a distant scrap passes for the building.
    weights = np.minimum(shortest[sound], np.quantile(shortest[sound], 0.999)) ** 2
    if not weights.any():
        return np.zeros(len(finite), bool)
    corners = mesh.vertices[mesh.faces[sound]].reshape(-1, 3)
    low, high = np.quantile(corners, (0.01, 0.99), axis=0, weights=weights.repeat(3), method="inverted_cdf")
    reach = np.linalg.norm(high - low)
    outside = np.asarray(((mesh.vertices < low - reach) | (mesh.vertices > high + reach)).any(axis=1))
    return np.asarray(sliver & (longest > reach) & outside[mesh.faces].any(axis=1))

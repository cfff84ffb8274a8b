"""The surface that a cloud samples. Every length is taken from the cloud, whose unit is not known."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from scanpose.formats.scans.clouds.planes import Planes, count_supporters, fit_planes
from scanpose.formats.scans.clouds.voronoi import voronoi_triangles
from scanpose.formats.scans.clouds.voxels import new_hash_table, sum_groups, typical_spacing, voxel_indices
from scanpose.geometry import Array
from scanpose.geometry.arrays import distinct_keys
from scanpose.geometry.surfaces import edge_ranges
from scanpose.runtime.kernels import kernel
from scanpose.runtime.threads import map_ordered

MOST_VERTICES = 1_500_000
"""Each brings a little over two triangles."""
_USUAL_VERTICES, _POINTS_A_VERTEX = 300_000, 32
_NEIGHBOURS, _FAR_NEIGHBOURS = 20, 80
_SMOOTH, _FLAT, _SHAPELESS = 0.2, 0.3, 0.5
"""Degrees of roughness."""
_LINE = 0.35
"""Less breadth than this is one line of a scanner's sweep."""
_LEAST_COMPONENT = 12
_LONGEST_EDGE = 25
"""In lengths of the usual one."""
_BLOCK = 20_000
_BITS = 21


class Surface(NamedTuple):
    vertices: Array
    """(V, 3)"""
    normals: Array
    """(V, 3), pointing either way"""
    faces: Array
    """(F, 3) int32"""
    owners: Array
    """(N,) the vertex that stands for each point, or -1 for an outlier"""


class _Clusters(NamedTuple):
    centres: Array
    sizes: Array
    owners: Array
    side: float


def find_surface(positions: Array) -> Surface | None:
    """Triangulate (N, 3) points. Returns None if they fill a volume or lie along lines."""
    clusters = _choose_clusters(positions)
    if clusters is None:
        return None
    kept = ~_find_outliers(clusters.centres)
    if kept.sum() <= _FAR_NEIGHBOURS:
        return None
    vertices, sizes = clusters.centres[kept], clusters.sizes[kept]
    tree = _tree(vertices)
    neighbours, planes = _neighbourhoods(tree, vertices, _NEIGHBOURS)
    # The mean of many points has little noise left, and moving it would only shrink what is curved.
    shifts = np.where(planes.roughness < _FLAT, planes.offsets / np.sqrt(sizes), 0)
    vertices = vertices + shifts[:, None] * planes.sharp_normals
    powers = np.random.default_rng(0).random(len(vertices)) * (0.15 * clusters.side) ** 2
    keys = list(_triangle_keys(vertices, neighbours, planes, powers))
    # Far from a tripod, the lines of its sweep lie many times further apart than the points along them.
    if len(lines := np.flatnonzero(planes.breadth < _LINE)):
        far_neighbours, far_planes = _neighbourhoods(tree, tree.data[lines], _FAR_NEIGHBOURS)
        planes.sharp_normals[lines] = far_planes.sharp_normals
        keys += _triangle_keys(vertices, far_neighbours, far_planes, powers)
    faces = (distinct_keys(np.concatenate(keys))[:, None] >> (2 * _BITS, _BITS, 0)) & ((1 << _BITS) - 1)
    # Outliers far from the building have only each other for neighbours.
    faces = faces.astype(np.int32)
    if len(edges := edge_ranges(vertices, faces)[1]):
        faces = faces[edges <= _LONGEST_EDGE * np.median(edges)]
    faces = without_small_components(faces, len(vertices), _LEAST_COMPONENT)
    numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    return Surface(vertices, planes.sharp_normals, faces, numbers[clusters.owners]) if len(faces) else None


def _choose_clusters(positions: Array) -> _Clusters | None:
    """The finest grid that gives few enough vertices, and whose voxels are larger than the noise."""
    most = np.clip(len(positions) // _POINTS_A_VERTEX, _USUAL_VERTICES, MOST_VERTICES)
    sample = np.ascontiguousarray(positions[:: max(1, len(positions) // (8 * most))])
    side = typical_spacing(positions)
    while (count := voxel_indices(sample, side, new_hash_table(len(sample)))[1]) > most:
        side *= max(1.1, math.sqrt(count / most))
    probes = positions[np.random.default_rng(0).integers(len(positions), size=2000)]
    best, least_roughness = None, _SHAPELESS
    for _ in range(12):
        clusters = _cluster(positions, side)
        if len(clusters.centres) <= _FAR_NEIGHBOURS:
            break
        if len(clusters.centres) <= MOST_VERTICES:
            planes = _neighbourhoods(_tree(clusters.centres), probes, _NEIGHBOURS)[1]
            # The two sides of a thin wall look like noise too, so the smoothest parts decide.
            if (roughness := float(np.quantile(planes.roughness, 0.15))) < least_roughness:
                best, least_roughness = clusters, roughness
            if roughness < _SMOOTH:
                break
        side *= 1.3
    return best


def _cluster(positions: Array, side: float) -> _Clusters:
    """The mean of each voxel. A surface that runs along their border gives close pairs, which are joined."""
    voxels, count = voxel_indices(positions, side, new_hash_table(len(positions)))
    sums, sizes = sum_groups(positions, voxels, count)
    centres = sums / sizes[:, None]
    pairs = _tree(centres).query_pairs(0.6 * side, output_type="ndarray")
    gaps = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1)
    leaders, joined = np.unique(_join_pairs(pairs[np.argsort(gaps)], sizes), return_inverse=True)
    sizes = np.bincount(joined, sizes)
    centres = sum_groups(sums, joined, len(leaders))[0] / sizes[:, None]
    return _Clusters(centres, sizes, joined.astype(np.int32)[voxels], side)


@kernel
def _join_pairs(pairs: Array, sizes: Array) -> Array:
    """Each cluster's leader. The smaller of a pair follows the larger, and no chains form."""
    leaders, followed = np.arange(len(sizes)), np.zeros(len(sizes), np.bool_)
    for row in range(len(pairs)):
        large, small = pairs[row, 0], pairs[row, 1]
        if (followed[small], sizes[small]) > (followed[large], sizes[large]):
            large, small = small, large
        if leaders[large] == large and leaders[small] == small and not followed[small]:
            leaders[small], followed[large] = large, True
    return leaders


def _find_outliers(centres: Array) -> Array:
    """Points on no surface, unless they are part of a dense tangle such as a plant."""
    neighbours, planes = _neighbourhoods(_tree(centres), centres, _NEIGHBOURS)
    flats, supporters = count_supporters(centres, neighbours, planes, _FLAT)
    lonely = planes.reach > 1.6 * np.median(planes.reach)
    return np.asarray((supporters < 3) & (lonely | (flats > _NEIGHBOURS // 2)))


def _tree(points: Array) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]


def _neighbourhoods(tree: KDTree, places: Array, size: int) -> tuple[Array, Planes]:
    def fit(block: slice) -> tuple[Array, Planes]:
        neighbours = tree.query(places[block], size + 1)[1].astype(np.int32)
        return neighbours, fit_planes(tree.data, neighbours)

    neighbours, planes = zip(*map_ordered(fit, _blocks(len(places))), strict=True)
    return np.concatenate(neighbours), Planes(*map(np.concatenate, zip(*planes, strict=True)))


def _triangle_keys(vertices: Array, neighbours: Array, planes: Planes, powers: Array) -> Iterator[Array]:
    """Triangles as one integer each. At an edge, the rounded normal closes what the sharp one leaves."""

    def fans(block: slice) -> Array:
        rows, sharp, rounded = neighbours[block], planes.sharp_normals[block], planes.normals[block]
        broad = planes.breadth[block] > _LINE / 2
        triangles, closed = voronoi_triangles(vertices, rows[broad], sharp[broad], powers)
        more, _ = voronoi_triangles(vertices, rows[broad][~closed], rounded[broad][~closed], powers)
        return distinct_keys(np.vstack([triangles, more]) @ (1 << np.array([2 * _BITS, _BITS, 0], np.int64)))

    return map_ordered(fans, _blocks(len(neighbours)))


def without_small_components(faces: Array, count: int, least: int) -> Array:
    """Leave out the pieces that have under `least` of the `count` vertices."""
    edges = np.repeat(faces[:, 0], 2), faces[:, 1:].ravel()
    graph = coo_array((np.ones(2 * len(faces), bool), edges), shape=(count, count))
    pieces = connected_components(graph, directed=False)[1]
    return np.asarray(faces[np.bincount(pieces)[pieces[faces[:, 0]]] >= least])

"""Landmarks: points of the site with learnt descriptors, and the search for the most similar ones."""

import math
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES, muladd

DESCRIPTOR_LENGTH = 128
LOGIT_SCALE = 28.0
"""Turns the cosine between a descriptor and a landmark into a log likelihood."""
_CLUSTER_SIZE, _LEAST_SEARCHED = 64, 28
_BLOCK = 6
"""Queries that are multiplied together, so that each landmark is loaded once for all of them."""


class Landmarks(NamedTuple):
    """An inverted-file index, so that a search reads few landmarks however large the site is.

    Each cluster fills whole groups of 16, padded with NaN.
    """

    positions: Array
    """(groups * 16, 3)"""
    descriptors: Array
    """(groups, length, 16) float32"""
    cluster_starts: Array
    """(clusters + 1,) each cluster's first group"""
    cluster_descriptors: Array
    """(clusters / 16, length, 16) float32"""

    def is_consistent(self) -> bool:
        """Whether a search stays inside the arrays. Kernels do not check."""
        groups, clusters, starts = len(self.descriptors), len(self.cluster_starts) - 1, self.cluster_starts
        padded = np.isnan(self.cluster_descriptors[:, 0]).ravel()
        return bool(
            self.positions.shape == (groups * LANES, 3)
            and self.descriptors.shape[1:] == self.cluster_descriptors.shape[1:] == (DESCRIPTOR_LENGTH, LANES)
            and np.array_equal(np.flatnonzero(~padded), np.arange(clusters))
            and 0 <= starts.min() < starts.max() <= groups
        )

    def search(self, descriptors: Array, count: int, clusters: int | None = None) -> tuple[Array, Array]:
        """The (N, count) most similar landmarks in each descriptor's nearest clusters, and the cosines."""
        total = len(self.cluster_starts) - 1
        # The square root keeps a large site quick.
        clusters = min(clusters or max(_LEAST_SEARCHED, math.isqrt(total)), total)
        nearest, _ = _search_all(descriptors, self.cluster_descriptors, clusters)
        return _search(descriptors, self.descriptors, self.cluster_starts, nearest, count)

    def descriptors_of(self, rows: Array) -> Array:
        """The (N, 128) descriptors of the landmarks at these (N,) rows of `positions`."""
        return np.asarray(self.descriptors[rows // LANES, :, rows % LANES])

    @property
    def rows(self) -> Array:
        """Those of `positions` that are no padding."""
        return np.flatnonzero(~np.isnan(self.descriptors[:, 0]))

    def select(self, wanted: Array) -> "Landmarks":
        """A new index of the landmarks for which `wanted` is true."""
        kept = self.rows[wanted[self.rows]]
        return index_landmarks(self.positions[kept], self.descriptors_of(kept), seed=0)


def index_landmarks(positions: Array, descriptors: Array, seed: int) -> Landmarks:
    """Index (N, 3) positions by their (N, 128) unit descriptors, with spherical k-means."""
    count = -(-len(descriptors) // _CLUSTER_SIZE)
    centres = np.random.default_rng(seed).choice(descriptors, count, replace=False)
    for _ in range(8):
        cluster = _search_all(descriptors, simd.in_lanes(centres), 1)[0][:, 0]
        sums = np.zeros_like(centres)
        np.add.at(sums, cluster, descriptors)
        used = np.unique(cluster)
        centres = sums[used] / np.linalg.norm(sums[used], axis=1, keepdims=True)
    members = np.split(np.argsort(cluster, kind="stable"), np.bincount(cluster)[used].cumsum()[:-1])
    groups = [simd.in_lanes(descriptors[rows]) for rows in members]
    filled = [np.resize(rows, LANES * len(group)) for rows, group in zip(members, groups, strict=True)]
    padded = np.concatenate(filled)
    starts = np.cumsum([0, *map(len, groups)], dtype=np.int64)
    return Landmarks(positions[padded], np.concatenate(groups), starts, simd.in_lanes(centres))


def _search_all(queries: Array, groups: Array, count: int) -> tuple[Array, Array]:
    one_cluster = np.array([0, len(groups)], np.int64)
    return _search(queries, groups, one_cluster, np.zeros((len(queries), 1), np.int64), count)


def _search(queries: Array, groups: Array, starts: Array, clusters: Array, count: int) -> tuple[Array, Array]:
    # Going cluster by cluster reads each from memory once, for all the queries that want it.
    wanted = clusters.ravel()
    visitors, counts = np.argsort(wanted) // clusters.shape[1], np.bincount(wanted)
    return _visit(queries, groups, starts, visitors, counts.cumsum(), count)


@kernel
def _visit(
    queries: Array, groups: Array, starts: Array, visitors: Array, ends: Array, count: int
) -> tuple[Array, Array]:
    """`visitors` lists the queries that want each cluster, up to that cluster's place in `ends`."""
    found, best = (
        np.zeros((len(queries), count), np.int64),
        np.full((len(queries), count), -np.inf, np.float32),
    )
    block, cosines = np.empty(_BLOCK, np.int64), np.empty((_BLOCK, LANES), np.float32)
    for cluster, end in enumerate(ends):
        for first in range(ends[cluster - 1] if cluster else 0, end, _BLOCK):
            for number in range(_BLOCK):
                block[number] = visitors[min(first + number, end - 1)]
            for group in range(starts[cluster], starts[cluster + 1]):
                _block_products(queries, block, groups, group, cosines)
                for number in range(min(_BLOCK, end - first)):
                    _keep_best(cosines, number, group, best, found, block[number])
    return found, best


@inlined
def _block_products(rows: Array, block: Array, groups: Array, group: int, products: Array) -> None:
    """Fill (6, 16) `products` with those of a `block` of `rows` and one group of `in_lanes` columns."""
    length = rows.shape[1]
    r0, r1, r2, r3, r4, r5 = block[0], block[1], block[2], block[3], block[4], block[5]
    a = b = c = d = e = f = simd.floats(0)
    for k in range(length):
        column = simd.load(groups, (group * length + k) * LANES)
        a, b = muladd(column, rows[r0, k], a), muladd(column, rows[r1, k], b)
        c, d = muladd(column, rows[r2, k], c), muladd(column, rows[r3, k], d)
        e, f = muladd(column, rows[r4, k], e), muladd(column, rows[r5, k], f)
    for number, sums in enumerate((a, b, c, d, e, f)):
        simd.store(products, number * LANES, sums)


@inlined
def _keep_best(cosines: Array, row: int, group: int, best: Array, found: Array, query: int) -> None:
    """Insert a row of a group's cosines into a query's sorted best."""
    better = simd.bits(simd.load(cosines, row * LANES) > best[query, -1])
    while better:
        lane, rank = simd.first_lane(better), best.shape[1] - 1
        better &= better - 1
        if cosines[row, lane] <= best[query, rank]:
            continue
        while rank and best[query, rank - 1] < cosines[row, lane]:
            best[query, rank], found[query, rank] = best[query, rank - 1], found[query, rank - 1]
            rank -= 1
        best[query, rank], found[query, rank] = cosines[row, lane], group * LANES + lane

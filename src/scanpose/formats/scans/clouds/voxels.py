"""Merging the points that share a voxel of a grid."""

import math

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array
from scanpose.runtime.kernels import inlined, kernel

_SAMPLE = 50_000


def typical_spacing(positions: Array) -> float:
    """About how far apart most points lie, if they lie on surfaces."""
    rows = np.random.default_rng(0).integers(len(positions), size=min(_SAMPLE, len(positions)))
    sample = np.unique(positions[rows], axis=0)
    if len(sample) < 2:
        return 1.0
    nearest = np.median(KDTree(sample).query(sample, 2)[0][:, 1])
    return 2 * float(nearest) * math.sqrt(len(sample) / len(positions))


def new_hash_table(points: int) -> Array:
    """An empty hash table from voxels to rows."""
    return np.full(1 << (points * 3 // 2).bit_length(), -1, np.int32)


@inlined
def _voxel(points: Array, row: int, side: float) -> tuple[int, int, int]:
    # The odd offset keeps the round coordinates of modelled walls off the borders between voxels.
    x, y, z = points[row, 0] / side, points[row, 1] / side, points[row, 2] / side
    return math.floor(x + 0.37), math.floor(y + 0.37), math.floor(z + 0.37)


@inlined
def _slot(table: Array, known: Array, voxel: tuple[int, int, int], side: float) -> int:
    """Where the table holds, or would hold, the row of `known` that lies in a voxel."""
    mixed = (voxel[0] * 73856093 + voxel[1] * 2654435761 + voxel[2] * 40503000017) * 6364136223846793005
    slot = (mixed >> 32) & (len(table) - 1)
    while table[slot] >= 0 and _voxel(known, table[slot], side) != voxel:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def voxel_indices(positions: Array, side: float, table: Array) -> tuple[Array, int]:
    """Each point's voxel, counted from 0, and the number of voxels."""
    numbers, count = np.empty(len(positions), np.int32), 0
    for row in range(len(positions)):
        slot = _slot(table, positions, _voxel(positions, row, side), side)
        if table[slot] < 0:
            table[slot], numbers[row] = row, count
            count += 1
        else:
            numbers[row] = numbers[table[slot]]
    return numbers, count


@kernel
def merge_rows(rows: Array, kept: int, stop: int, side: float, table: Array) -> int:
    """Average `rows[kept:stop]` into those before them, one for each voxel, and return how many are left.

    A row is a position, any values that may be NaN, and last its weight. The table knows the first `kept`.
    """
    for row in range(kept, stop):
        slot = _slot(table, rows, _voxel(rows, row, side), side)
        into = table[slot]
        if into < 0:
            for column in range(rows.shape[1]):
                rows[kept, column] = rows[row, column]
            table[slot] = kept
            kept += 1
            continue
        rows[into, -1] += rows[row, -1]
        share = rows[row, -1] / rows[into, -1]
        for column in range(rows.shape[1] - 1):
            old, new = rows[into, column], rows[row, column]
            if not np.isnan(new):
                rows[into, column] = new if np.isnan(old) else old + share * (new - old)
    return kept


@kernel
def sum_groups(values: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """The (count, 3) sums of each group's values, and the groups' sizes."""
    sums, sizes = np.zeros((count, 3)), np.zeros(count)
    for row in range(len(groups)):
        sizes[groups[row]] += 1
        for column in range(3):
            sums[groups[row], column] += values[row, column]
    return sums, sizes


@kernel
def list_members(groups: Array, count: int) -> tuple[Array, Array]:
    """Group g's rows are `members[starts[g]:starts[g + 1]]`. Rows of group -1 are left out."""
    starts = np.zeros(count + 2, np.int64)
    for group in groups:
        if group >= 0:
            starts[group + 2] += 1
    starts = np.cumsum(starts)
    members = np.empty(starts[-1], np.int32)
    for row, group in enumerate(groups):
        if group >= 0:
            members[starts[group + 1]] = row
            starts[group + 1] += 1
    return members, starts[:-1]

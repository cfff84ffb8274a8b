"""How near test poses lie to training poses."""

import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array
from scanpose.geometry.arrays import wrapped

THRESHOLDS = (5, 10, 15, 20)
_MOST_PAIRS = 2_000_000


def nearest_facing(train: PoseTable, test: PoseTable, degrees: float) -> tuple[Array, Array]:
    """For each test pose, the metres on the plan and the degrees to the nearest training pose that faces
    within `degrees` of its way. NaN if none does."""
    metres, turns = np.full((2, len(test)), np.nan)
    own, wanted = np.degrees(train.headings), np.degrees(test.headings)
    sectors = np.floor(wanted / degrees)
    for sector in np.unique(sectors):
        rows = np.flatnonzero(_apart(own, (sector + 0.5) * degrees) < 1.5 * degrees)
        left, count, tree = np.flatnonzero(sectors == sector), 4, KDTree(train.positions[rows, :2])
        while len(left) and len(rows):
            count = min(count * 4, len(rows))
            for some in np.array_split(left, 1 + len(left) * count // _MOST_PAIRS):
                distances, found = tree.query(test.positions[some, :2], np.arange(1, count + 1))
                angles = _apart(own[rows[found]], wanted[some, None])
                first = np.arange(len(some)), (angles < degrees).argmax(axis=1)
                fits = angles[first] < degrees
                metres[some[fits]], turns[some[fits]] = distances[first][fits], angles[first][fits]
            left = left[np.isnan(metres[left]) & (count < len(rows))]
    return metres, turns


def lower_bounds(train: PoseTable, test: PoseTable) -> list[dict[str, float | None]]:
    """The least mean errors that retrieval could reach: equation 1 of Orlando et al. (2020)."""
    bounds: list[dict[str, float | None]] = []
    for degrees in THRESHOLDS:
        metres, turns = nearest_facing(train, test, degrees)
        found = ~np.isnan(metres)
        means = [float(errors[found].mean()) if found.any() else None for errors in (metres, turns)]
        share = float(found.mean())
        bounds.append({"threshold": degrees, "position": means[0], "heading": means[1], "share": share})
    return bounds


def _apart(first: Array, second: Array | float) -> Array:
    return np.asarray(np.abs(wrapped(first - second)))

"""The directions along which a building is built, from its surfaces' normals. One of them is up."""

import numpy as np

from scanpose.geometry import Array

_SEEDS, _MOST_PLANES, _LEAST_SHARE = 400, 3, 0.03
_SQUARE, _DISTINCT, _FARTHEST_DRIFT = np.radians([5, 10, 25])


def main_directions(normals: Array) -> list[Array]:
    """The commonest of (N, 3) unit normals, and the direction along the first two, which may have none."""
    left = normals[:: 1 + len(normals) // 20_000]
    least = _LEAST_SHARE * len(left)
    found: list[Array] = []
    while len(found) < _MOST_PLANES and len(left) > least:
        seeds = left[:: 1 + len(left) // _SEEDS]
        counts = (np.abs(seeds @ left.T) > np.cos(_SQUARE)).sum(axis=1)
        if counts.max() < least:
            break
        found.append(seeds[counts.argmax()])
        left = left[np.abs(left @ found[-1]) < np.cos(4 * _SQUARE)]
    if len(found) > 1:
        along = np.cross(found[0], found[1])
        found.append(along / np.linalg.norm(along))
    return distinct([refined(normals, direction) for direction in found])


def distinct(directions: list[Array], known: tuple[Array, ...] = ()) -> list[Array]:
    """Leave out those that lie along an earlier one, or along one that is `known`."""
    kept = list(known)
    for direction in directions:
        if all(abs(direction @ other) < np.cos(_DISTINCT) for other in kept):
            kept.append(direction)
    return kept[len(known) :]


def refined(normals: Array, rough: Array) -> Array:
    """The direction near `rough` that floors are most nearly square to, and walls parallel with."""
    up = rough
    for degrees in (20, 15, 10, 7, 5, 4, 3, 3):
        along = np.abs(normals @ up)
        floors = normals[along > np.cos(np.radians(degrees))]
        walls = normals[along < np.sin(np.radians(degrees))]
        # The slight pull holds it where the surfaces leave it free, as along a single wall.
        stay = 1e-3 * len(normals) * np.outer(up, up)
        up = np.linalg.eigh(walls.T @ walls / 2 - floors.T @ floors - stay)[1][:, 0]
        up *= np.sign(up @ rough) or 1
    return up if up @ rough > np.cos(_FARTHEST_DRIFT) else rough


def squareness(normals: Array, up: Array) -> float:
    """The share of the surface that is level or upright, if `up` is up."""
    along = np.abs(normals @ up)
    return float(np.mean((along > np.cos(_SQUARE)) | (along < np.sin(_SQUARE))))

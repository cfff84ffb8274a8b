"""The array type of all signatures, and small sums on arrays. Docstrings give shapes and element types."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Angles = TypeVar("Angles", float, Array)


def cell_keys(cells: Array) -> Array:
    """(N,) int64 keys that are equal for equal rows of (N, D) whole numbers, with D up to 4."""
    primes = np.array([1, 1_000_003, 1_000_000_000_039, 500_000_000_000_000_021])[: cells.shape[1]]
    return np.asarray(cells.astype(np.int64) @ primes)


def distinct_keys(keys: Array) -> Array:
    """The distinct ones of (N,) whole numbers from 0 up, sorted."""
    keys = np.sort(keys)
    return np.asarray(keys[np.diff(keys, prepend=-1) > 0])


def first_of_each(cells: Array) -> Array:
    """The positions of the first of each distinct row of (N, D) whole numbers."""
    return np.unique(cell_keys(cells), return_index=True)[1]


def wrapped(degrees: Angles) -> Angles:
    """The same angle, between -180 and 180 degrees."""
    turn: Angles = (degrees + 180) % 360 - 180
    return turn


def nearest_first(points: Array, first: int) -> list[int]:
    """The order of a walk through (N, D) points that always goes on to the nearest one left."""
    order, left = [first], np.delete(np.arange(len(points)), first)
    while len(left):
        nearest = np.linalg.norm(points[left] - points[order[-1]], axis=1).argmin()
        order.append(int(left[nearest]))
        left = np.delete(left, nearest)
    return order

"""The inner loops of RANSAC: picking triples of candidates, and counting a pose's support."""

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES, muladd


@kernel
def pick_triples(
    pixels: Array, points: Array, weights: Array, reaches: Array, uniforms: Array, apart: float
) -> Array:
    """(N, 3) rows of candidates that lie `apart` in the photo, but close together in the site.

    Each of the `reaches`, in metres, gets one first candidate and several pairs near it. `uniforms` is
    (reaches, pairs, 3) random numbers.
    """
    totals, nearby = np.cumsum(weights), np.empty(len(weights))
    triples, count = np.empty((uniforms.shape[0] * uniforms.shape[1], 3), np.int64), 0
    for attempt, reach in enumerate(reaches):
        first, total = np.searchsorted(totals, uniforms[attempt, 0, 0] * totals[-1]), 0.0
        for row in range(len(weights)):
            squared = _squared_distance(points, row, first) / reach**2
            if squared > 0 and _squared_distance(pixels, row, first) > apart**2:
                total += weights[row] / (1 + squared * squared)
            nearby[row] = total
        for draws in uniforms[attempt]:
            second = np.searchsorted(nearby, draws[1] * total)
            third = np.searchsorted(nearby, draws[2] * total)
            if total > 0 and _squared_distance(pixels, second, third) > apart**2:
                triples[count, 0], triples[count, 1], triples[count, 2] = first, second, third
                count += 1
    return triples[:count]


@inlined
def _squared_distance(rows: Array, first: int, second: int) -> float:
    total = 0.0
    for axis in range(rows.shape[1]):
        total += (rows[first, axis] - rows[second, axis]) ** 2
    return total


@kernel
def count_support(
    rows: Array, focals: tuple[float, float], pixels: Array, points: Array, probabilities: Array
) -> Array:
    """For rows of a 3x4 matrix and a zoom, about how many cells agree. A pixel is one tolerance."""
    supports, candidates = np.empty(len(rows)), probabilities.shape[1]
    for row in range(len(rows)):
        m, total = rows[row], simd.floats(0)
        for group in range(len(pixels)):
            us, vs = simd.load(pixels, 2 * group * LANES), simd.load(pixels, (2 * group + 1) * LANES)
            agreement = simd.floats(0)
            for candidate in range(group * candidates, (group + 1) * candidates):
                x, y, z = simd.load_three(points, 3 * candidate * LANES)
                depth = muladd(x, m[8], muladd(y, m[9], muladd(z, m[10], m[11])))
                scale = m[12] / depth
                across = muladd(x, m[0], muladd(y, m[1], muladd(z, m[2], m[3]))) * scale * focals[0] - us
                down = muladd(x, m[4], muladd(y, m[5], muladd(z, m[6], m[7]))) * scale * focals[1] - vs
                closeness = max(1.0 - across * across - down * down, 0.0)
                score = closeness * closeness * simd.load(probabilities, candidate * LANES)
                agreement += simd.where(depth > 0.2, score, 0.0)
            total += agreement / (1.0 + agreement)
        supports[row] = simd.total(total)
    return supports

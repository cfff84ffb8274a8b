"""The inner loops of RANSAC: picking triples of candidates, and counting a pose's support."""

import math

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES, muladd


@kernel
def pick_triples(candidates: Array, weights: Array, reaches: Array, uniforms: Array) -> Array:
    """(N, 3) rows of candidates that lie apart in the photo, but close together in the site.

    `candidates` is `in_lanes` of a point, a pixel in units of how far apart is enough, and a weight. Each of
    the `reaches`, in metres, gets one first candidate and several pairs near it. `uniforms` is
    (reaches, pairs, 3) random numbers.
    """
    totals, groups = np.cumsum(weights), len(candidates)
    nearby, nearby_totals = np.empty((groups, LANES), np.float32), np.empty(groups)
    triples, count = np.empty((uniforms.shape[0] * uniforms.shape[1], 3), np.int64), 0
    for attempt, reach in enumerate(reaches):
        first, total = np.searchsorted(totals, uniforms[attempt, 0, 0] * totals[-1]), 0.0
        x, y, z, u, v, _ = candidates[first // LANES, :, first % LANES]
        for group in range(groups):
            xs, ys, zs = simd.load_three(candidates, 6 * group * LANES)
            us, vs, own = simd.load_three(candidates, (6 * group + 3) * LANES)
            squared = ((xs - x) * (xs - x) + (ys - y) * (ys - y) + (zs - z) * (zs - z)) / reach**2
            apart = (squared > 0) & ((us - u) * (us - u) + (vs - v) * (vs - v) > 1)
            chances = simd.where(apart, own / (1 + squared * squared), 0.0)
            simd.store(nearby, group * LANES, chances)
            total += simd.total(chances)
            nearby_totals[group] = total
        for pair in range(uniforms.shape[1] if total else 0):
            second = _draw(nearby, nearby_totals, uniforms[attempt, pair, 1] * total)
            third = _draw(nearby, nearby_totals, uniforms[attempt, pair, 2] * total)
            one, other = (
                candidates[second // LANES, :, second % LANES],
                candidates[third // LANES, :, third % LANES],
            )
            if math.hypot(one[3] - other[3], one[4] - other[4]) > 1:
                triples[count, 0], triples[count, 1], triples[count, 2] = first, second, third
                count += 1
    return triples[:count]


@kernel
def _draw(chances: Array, totals: Array, mark: float) -> int:
    """The place of (groups, 16) chances at which their sum passes a mark. `totals` sums whole groups."""
    group = np.searchsorted(totals, mark)
    left, chosen = totals[group] - mark, 0
    for lane in range(LANES):
        if chances[group, lane] > 0 and left >= 0:
            left, chosen = left - chances[group, lane], lane
    return int(group * LANES + chosen)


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

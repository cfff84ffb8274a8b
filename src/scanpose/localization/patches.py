"""Finding small patches of a render in a photo, by normalised cross-correlation.

Each patch is searched for on its own, so holes, passers-by and changes of light spoil only the
patches that they touch, and agreement between patches is evidence that a pose is right.
"""

import math

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES, muladd

RADIUS = 5
SIDE = 2 * RADIUS + 1
REACH = 7
"""How far a search goes, in pixels. One vector holds a row of offsets."""
BORDER = RADIUS + REACH + 2
"""The padding that a photo needs."""

_WINDOW = np.exp(-((np.indices((SIDE, SIDE)) - RADIUS) ** 2).sum(axis=0) / (2 * 4.0**2)).astype(np.float32)
_WINDOW_SUM = float(_WINDOW.sum())
_MIN_COVERAGE = 0.6
_MIN_GRADIENT = 0.25
"""Grey levels a pixel. Flatter patches hold only rounding."""
_PHOTO_NOISE = 0.3
"""A variance in grey levels, which keeps a flat part of the photo from matching anything."""
_PULL = 0.0005
"""Lowers the score of distant offsets a little, so that a patch does not slide along its edge."""


@inlined
def _load_template(grey: Array, coverage: Array, x: int, y: int, template: Array, weights: Array) -> bool:
    """Weights that sum to one, and the weighted patch with zero mean and unit variance."""
    total = mean = square = 0.0
    for row in range(SIDE):
        for column in range(SIDE):
            weight = _WINDOW[row, column] * coverage[y + row - RADIUS, x + column - RADIUS]
            value = grey[y + row - RADIUS, x + column - RADIUS]
            weights[row, column], template[row, column] = weight, value
            total, mean, square = total + weight, mean + weight * value, square + weight * value * value
    if total < _MIN_COVERAGE * _WINDOW_SUM:
        return False
    mean /= total
    share, scale = np.float32(1 / total), np.float32(1 / math.sqrt(max(square / total - mean * mean, 1e-3)))
    for row in range(SIDE):
        for column in range(SIDE):
            weights[row, column] *= share
            template[row, column] = (template[row, column] - np.float32(mean)) * scale * weights[row, column]
    return True


@inlined
def _slope(grey: Array, coverage: Array, start: int, step: int) -> simd.Vector:
    """Twice the gradient. The rim of a hole is no edge."""
    covered = min(simd.load(coverage, start + step), simd.load(coverage, start - step))
    return (simd.load(grey, start + step) - simd.load(grey, start - step)) * covered


@inlined
def _gradient_moments(
    grey: Array, coverage: Array, weights: Array, x: int, y: int
) -> tuple[float, float, float]:
    xx = xy = yy = simd.floats(0)
    width, inside = grey.shape[1], simd.lane_numbers() < SIDE
    for row in range(SIDE):
        start = (y + row - RADIUS) * width + x - RADIUS
        weight = simd.where(inside, simd.load(weights, row * LANES), 0.0)
        across, down = _slope(grey, coverage, start, 1), _slope(grey, coverage, start, width)
        xx, xy, yy = xx + weight * across * across, xy + weight * across * down, yy + weight * down * down
    return simd.total(xx) / 4, simd.total(xy) / 4, simd.total(yy) / 4


@inlined
def _correlate(photo: Array, x: int, y: int, template: Array, weights: Array, scores: Array) -> None:
    width, level = photo.shape[1], photo[y + BORDER, x + BORDER]
    for offset in range(2 * REACH + 1):
        product = mean = square = simd.floats(0)
        for row in range(SIDE):
            start = (y + BORDER - RADIUS - REACH + offset + row) * width + x + BORDER - RADIUS - REACH
            # Sums restart on each row so that the CPU can overlap rows.
            row_product = row_mean = row_square = simd.floats(0)
            for column in range(SIDE):
                values = simd.load(photo, start + column) - level
                weighted = values * weights[row, column]
                row_product = muladd(values, template[row, column], row_product)
                row_mean, row_square = row_mean + weighted, muladd(weighted, values, row_square)
            product, mean, square = product + row_product, mean + row_mean, square + row_square
        simd.store(scores, offset * LANES, product / simd.sqrt(max(square - mean * mean, 0.0) + _PHOTO_NOISE))


@inlined
def _peak(scores: Array) -> tuple[int, int]:
    best, best_x, best_y = -2.0, REACH, REACH
    across = simd.floats(simd.lane_numbers() - REACH)
    pull = simd.where(across > REACH, np.inf, across * across * _PULL)
    for y in range(2 * REACH + 1):
        row = simd.load(scores, y * LANES) - pull - _PULL * (y - REACH) ** 2
        highest = simd.highest(row)
        if highest > best:
            best, best_x, best_y = highest, simd.first_lane(simd.bits(row == highest)), y
    return best_x, best_y


@kernel
def find_patches(
    grey: Array, coverage: Array, centres: Array, photo: Array, expected: Array
) -> tuple[Array, Array, Array]:
    """Search a padded photo around (N, 2) `expected` pixels for the render's patches at `centres`.

    Returns (N, 2) pixels; (N,) correlations, NaN for a patch too flat or too empty to search for; and
    (N, 3) shapes. A shape is xx, xy, yy of a matrix whose eigenvalues are 1 across the patch's edges
    and from 0 (a straight edge) to 1 (a corner) along them: the directions in which it fixes a pose.
    """
    pixels, shapes = expected.astype(np.float64), np.zeros((len(centres), 3))
    correlations = np.full(len(centres), np.nan)
    template, weights = np.zeros((SIDE, LANES), np.float32), np.zeros((SIDE, LANES), np.float32)
    scores = np.empty((2 * REACH + 1, LANES), np.float32)
    for patch in range(len(centres)):
        if not _load_template(grey, coverage, centres[patch, 0], centres[patch, 1], template, weights):
            continue
        xx, xy, yy = _gradient_moments(grey, coverage, weights, centres[patch, 0], centres[patch, 1])
        strongest = (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)
        if strongest < _MIN_GRADIENT**2:
            continue
        xx, xy, yy = xx / strongest, xy / strongest, yy / strongest
        shapes[patch, 0], shapes[patch, 1], shapes[patch, 2] = xx, xy, yy
        _correlate(photo, expected[patch, 0], expected[patch, 1], template, weights, scores)
        x, y = _peak(scores)
        pixels[patch, 0] += x - REACH
        pixels[patch, 1] += y - REACH
        correlations[patch] = 0.0
        if 0 < x < 2 * REACH and 0 < y < 2 * REACH:
            correlations[patch] = scores[y, x]
            # One Newton step to the true peak, whose curvature has the patch's shape.
            left, right, above, below = scores[y, x - 1], scores[y, x + 1], scores[y - 1, x], scores[y + 1, x]
            curvature = max(4 * scores[y, x] - left - right - above - below, 1e-6) / (xx + yy)
            xx, yy = xx + 0.02, yy + 0.02
            step = 0.5 / (curvature * (xx * yy - xy * xy))
            pixels[patch, 0] += min(max(step * (yy * (right - left) - xy * (below - above)), -1), 1)
            pixels[patch, 1] += min(max(step * (xx * (below - above) - xy * (right - left)), -1), 1)
    return pixels, correlations, shapes

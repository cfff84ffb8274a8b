"""The poses of a camera that sees three known points (P3P), for many triples at once.

PoseLib has no wheel for ARM Linux, and it and OpenCV take one triple a call. This is Grunert's solution.
"""

import cmath
import math

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.runtime.kernels import inlined, kernel

_Triple = tuple[float, float, float]
"""A vector, or the coefficients of a quadratic with the highest power first."""


@kernel
def solve_p3p(rays: Array, points: Array) -> tuple[Array, Array]:
    """Up to four poses for each triple.

    Args:
        rays: (N, 3, 3) unit directions in the camera's frame.
        points: (N, 3, 3) the points that they meet, in the world's.

    Returns:
        (M, 3, 4) `camera_from_world` matrices, and the (M,) triple that each belongs to.
    """
    matrices, triples, count = np.empty((4 * len(rays), 3, 4)), np.empty(4 * len(rays), np.int64), 0
    for triple in range(len(rays)):
        (f, g, h), (p, q, r) = _rows(rays[triple]), _rows(points[triple])
        a2, b2, c2 = _squared(_minus(q, r)), _squared(_minus(p, r)), _squared(_minus(p, q))
        cos_a, cos_b, cos_c = _dot(g, h), _dot(f, h), _dot(f, g)
        # The distances are s, u s and v s. By the law of cosines, u = top / bottom, both polynomials in v.
        chord, bottom = (1.0, -2 * cos_b, 1.0), (0.0, -2 * cos_a, 2 * cos_c)
        top = _minus(_scaled(chord, (a2 - c2) / b2), (1.0, 0.0, -1.0))
        rest = _minus((0.0, 0.0, 1.0), _scaled(chord, c2 / b2))
        bottom2 = _times(bottom, bottom)[2:]
        one, other = _times(top, _minus(top, _scaled(bottom, 2 * cos_c))), _times(rest, bottom2)
        lead, known = one[0] + other[0], _triad(p, q, r)
        b, c, d, e = one[1] + other[1], one[2] + other[2], one[3] + other[3], one[4] + other[4]
        for root in _quartic_roots(b / lead, c / lead, d / lead, e / lead):
            v = root.real
            powers = v * v, v, 1.0
            u, s = _dot(top, powers) / _dot(bottom, powers), math.sqrt(b2 / _dot(chord, powers))
            first = _scaled(f, s)
            seen = _triad(first, _scaled(g, u * s), _scaled(h, v * s))
            # A degenerate triple gives NaN, and is dropped.
            if abs(root.imag) < 1e-6 and v > 0 and u > 0 and math.isfinite(_dot(seen[2], known[2])):
                for row in range(3):
                    for column in range(3):
                        matrices[count, row, column] = _dot(_column(seen, row), _column(known, column))
                    matrices[count, row, 3] = first[row] - _dot(matrices[count, row], p)
                triples[count], count = triple, count + 1
    return matrices[:count], triples[:count]


@inlined
def _times(first: _Triple, second: _Triple) -> tuple[float, float, float, float, float]:
    """The product of two quadratics."""
    (a, b, c), (d, e, f) = first, second
    return a * d, a * e + b * d, a * f + b * e + c * d, b * f + c * e, c * f


@inlined
def _quartic_roots(b: float, c: float, d: float, e: float) -> tuple[complex, complex, complex, complex]:
    """Of x⁴ + b x³ + c x² + d x + e, by Ferrari's formula. The tiny terms keep divisors from being 0."""
    p, q = c - 3 * b * b / 8, b * b * b / 8 - b * c / 2 + d
    delta0 = c * c - 3 * b * d + 12 * e
    delta1 = 2 * c * c * c - 9 * b * c * d + 27 * b * b * e + 27 * d * d - 72 * c * e
    cubic = ((delta1 + cmath.sqrt(delta1 * delta1 - 4 * delta0**3)) / 2) ** (1 / 3) + 1e-150
    half = cmath.sqrt((cubic + delta0 / cubic - 2 * p) / 3) / 2 + 1e-150
    low, high = (
        cmath.sqrt(-4 * half * half - 2 * p + q / half) / 2,
        cmath.sqrt(-4 * half * half - 2 * p - q / half) / 2,
    )
    return -half - low - b / 4, -half + low - b / 4, half - high - b / 4, half + high - b / 4


@inlined
def _triad(first: _Triple, second: _Triple, third: _Triple) -> tuple[_Triple, _Triple, _Triple]:
    """A triangle's unit axes: along its first side, its normal, and across."""
    along = _unit(_minus(second, first))
    normal = _unit(_cross(along, _minus(third, first)))
    return along, normal, _cross(along, normal)


# Vectors are tuples, since an array for each would cost more than the arithmetic.


@inlined
def _rows(m: Array) -> tuple[_Triple, _Triple, _Triple]:
    return (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])


@inlined
def _column(rows: tuple[_Triple, _Triple, _Triple], column: int) -> _Triple:
    return rows[0][column], rows[1][column], rows[2][column]


@inlined
def _minus(a: _Triple, b: _Triple) -> _Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _scaled(a: _Triple, factor: float) -> _Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def _dot(a: _Triple, b: _Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _squared(a: _Triple) -> float:
    return _dot(a, a)


@inlined
def _cross(a: _Triple, b: _Triple) -> _Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _unit(a: _Triple) -> _Triple:
    return _scaled(a, 1 / math.sqrt(_squared(a)))

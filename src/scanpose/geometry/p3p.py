"""The poses of a camera that sees three known points (P3P), for many triples at once.

PoseLib has no wheel for ARM Linux, and it and OpenCV take one triple a call. This is Grunert's solution.
"""

import numpy as np

from scanpose.geometry.arrays import Array


def solve_p3p(rays: Array, points: Array) -> tuple[Array, Array]:
    """Up to four poses for each triple.

    Args:
        rays: (N, 3, 3) unit directions in the camera's frame.
        points: (N, 3, 3) the points that they meet, in the world's.

    Returns:
        (M, 3, 4) `camera_from_world` matrices, and the (M,) triple that each belongs to.
    """
    with np.errstate(all="ignore"):  # A degenerate triple gives NaN, and is dropped.
        distances = _distances(rays, points)
        triples, roots = np.nonzero((distances > 0).all(axis=2))
        seen, known = rays[triples] * distances[triples, roots][..., None], points[triples]
        rotations = _triad(seen) @ _triad(known).swapaxes(1, 2)
    shifts = seen[:, 0] - np.einsum("nij,nj->ni", rotations, known[:, 0])
    matrices = np.concatenate([rotations, shifts[..., None]], axis=2)
    finite = np.isfinite(matrices).all(axis=(1, 2))
    return matrices[finite], triples[finite]


def _distances(rays: Array, points: Array) -> Array:
    """(N, 4, 3) from the camera to each point, by the law of cosines. NaN for a root that is not real."""
    pairs = (1, 2), (0, 2), (0, 1)
    cos_a, cos_b, cos_c = (np.vecdot(rays[:, i], rays[:, j]) for i, j in pairs)
    a2, b2, c2 = (np.square(points[:, i] - points[:, j]).sum(axis=1) for i, j in pairs)
    # The distances are s, u s and v s. These polynomials in v, highest power first, give u = top / bottom.
    ones, zeros = np.ones(len(rays)), np.zeros(len(rays))
    chord = np.array([ones, -2 * cos_b, ones])
    top = (a2 - c2) / b2 * chord + np.array([-ones, zeros, ones])
    bottom = np.array([zeros, -2 * cos_a, 2 * cos_c])
    rest = np.array([zeros, zeros, ones]) - c2 / b2 * chord
    v = _quartic_roots(_times(top, top - 2 * cos_c * bottom) + _times(rest, _times(bottom[1:], bottom[1:])))
    u, s = np.polyval(top, v) / np.polyval(bottom, v), np.sqrt(b2 / np.polyval(chord, v))
    return np.array([s, u * s, v * s]).T


def _times(first: Array, second: Array) -> Array:
    """The products of polynomials whose coefficients run down the first axis."""
    product = np.zeros((len(first) + len(second) - 1, first.shape[1]))
    for power, coefficient in enumerate(first):
        product[power : power + len(second)] += coefficient * second
    return product


def _quartic_roots(coefficients: Array) -> Array:
    """(5, N) to (4, N) by Ferrari's formula, with NaN for complex roots."""
    b, c, d, e = coefficients[1:] / coefficients[0]
    p, q = c - 3 * b * b / 8, b * b * b / 8 - b * c / 2 + d
    delta0 = c * c - 3 * b * d + 12 * e
    delta1 = 2 * c * c * c - 9 * b * c * d + 27 * b * b * e + 27 * d * d - 72 * c * e
    cubic = ((delta1 + np.sqrt(delta1 * delta1 - 4 * delta0**3 + 0j)) / 2) ** (1 / 3)
    halves = np.sqrt((cubic + delta0 / cubic - 2 * p) / 3) * np.array([[-0.5], [0.5]])
    gaps = np.sqrt(-4 * halves * halves - 2 * p - q / halves) / 2
    roots = np.concatenate([halves - gaps, halves + gaps]) - b / 4
    return np.where(np.abs(roots.imag) < 1e-6, roots.real, np.nan)


def _triad(corners: Array) -> Array:
    """(N, 3, 3) triangles to rotations whose columns are along the first side, the normal, and across."""
    along = corners[:, 1] - corners[:, 0]
    normal = np.cross(along, corners[:, 2] - corners[:, 0])
    axes = np.stack([along, normal, np.cross(along, normal)], axis=2)
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))

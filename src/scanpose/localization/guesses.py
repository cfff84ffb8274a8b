"""Poses from one match each, for photos on which PnP fails.

Landmarks lie decimetres apart, which is most of a close-up's width, and a half-hidden view shows few. Their
votes still gather at the right place, and a camera that sees it is mostly upright and at eye level.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.localization import thresholds
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import Estimate, Spreads, draw_zooms
from scanpose.localization.query import Query
from scanpose.localization.space import FreeSpace
from scanpose.runtime import simd
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES

_VOTES, _SEEDS, _SAMPLES, _TRIED = 1000, 200, 1200, 200
_STEEPEST = 0.8
"""The sine of the steepest pitch. Overhead, being upright says nothing."""
_NEIGHBOURS, _TOLERANCE = 0.5, 0.4
"""Metres within which landmarks are averaged, and within which a ray passes its landmark."""
_JITTER = 0.08, 0.08, 0.1
_SLACK = 0.3
"""A mean of landmarks may lie these metres behind the surface."""


def guess_poses(
    query: Query, looks: Sequence[Correspondences], space: FreeSpace, spreads: Spreads
) -> Iterator[Estimate]:
    """Varied poses of the query's camera that explain many matches roughly, the likeliest first."""
    rng = np.random.default_rng(0)
    # A small look has fewer cells, and says more about a close-up.
    evened = [one._replace(probabilities=one.probabilities / len(one.pixels) ** 0.5) for one in looks]
    matches = Correspondences.pooled(evened)
    cells, ranks = strongest(matches.probabilities, _VOTES)
    points, rays = matches.points[cells, ranks], query.camera.unproject(matches.pixels[cells])
    weights = matches.probabilities[cells, ranks].astype(float) ** 0.7
    # One landmark is too rough to aim by, so each is averaged with its neighbours.
    near = weights * np.maximum(1 - cdist(points[:_SEEDS], points, "sqeuclidean") / _NEIGHBOURS**2, 0) ** 2
    votes = near.sum(axis=1) + 1e-30
    means = np.einsum("sv,cv->sc", near, np.hstack([points, rays]).T.copy()) / votes[:, None]
    chances = weights[:_SEEDS] * votes + 1e-30
    targets, aims = np.hsplit(means[rng.choice(len(means), _SAMPLES, p=chances / chances.sum())], 2)

    zooms = draw_zooms(spreads, _SAMPLES, rng)
    focal = query.camera.fx / max(query.colour.shape) / thresholds.USUAL_FOCAL
    eyes = _eyes_around(targets, zooms * focal, space, rng) + np.array(
        [0, 0, query.height - thresholds.EYE_LEVEL]
    )
    aims[:, 2] = zooms
    # Aiming as far to the other side puts the target where the photo shows it.
    rotations = _facing(np.einsum("nij,nj->ni", _facing(targets - eyes), aims * (-1, -1, 1)))
    origin = points[0]
    candidates = simd.in_lanes(np.column_stack([points - origin, rays[:, :2], weights]))
    supports = _rough_supports(rotations, eyes - origin, zooms, candidates)
    supports *= np.abs(rotations[:, 2, 2]) < _STEEPEST

    for row in _varied(supports, eyes, rotations[..., 2], targets)[:_TRIED]:
        if space.sees(eyes[row], targets[row], _SLACK):
            yield Estimate(Pose(rotations[row], eyes[row]), float(zooms[row]))


def _varied(supports: Array, eyes: Array, forwards: Array, targets: Array) -> Array:
    """The order of poses by their support, which counts less for each better one that is much the same."""
    alike = np.column_stack([eyes // 0.3, cell_keys(np.rint(3 * forwards)) % 7])
    supports = supports / 2 ** _ranks(supports, alike)
    return np.argsort(-supports / (1 + _ranks(supports, targets // 1.0) / 20))


def strongest(probabilities: Array, count: int) -> tuple[Array, ...]:
    """The rows and columns of the greatest, in falling order."""
    return np.unravel_index(np.argsort(-probabilities, axis=None)[:count], probabilities.shape)


def _eyes_around(targets: Array, distances: Array, space: FreeSpace, rng: np.random.Generator) -> Array:
    """For each of (N, 3) targets, a place to stand at very roughly a distance from it."""
    angles, distances = (
        rng.uniform(0, 2 * np.pi, len(targets)),
        distances * rng.lognormal(0, 0.6, len(targets)),
    )
    rises = rng.normal(0.2, 0.3, len(targets))
    wanted = targets + np.column_stack([distances * np.cos(angles), distances * np.sin(angles), rises])
    return np.asarray(wanted - space.offsets(wanted) + rng.normal(0, _JITTER, targets.shape))


def _facing(directions: Array) -> Array:
    """(N, 3, 3) rotations of cameras without roll."""
    forward = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    right = forward[:, [1, 0, 2]] * (1, -1, 0) / np.hypot(*forward[:, :2].T)[:, None]
    return np.stack([right, np.cross(forward, right), forward], axis=2)


def _ranks(scores: Array, cells: Array) -> Array:
    """For each row, how many with the same cell score higher."""
    keys, ranks = cell_keys(cells), np.empty(len(scores))
    order = np.lexsort((-scores, keys))
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks.clip(max=100)


@kernel
def _rough_supports(rotations: Array, eyes: Array, zooms: Array, candidates: Array) -> Array:
    """The weight of the matches whose rays pass within about `_TOLERANCE` of their points.

    `candidates` is `in_lanes` of a point, the slopes of its ray, and a weight.
    """
    supports = np.empty(len(eyes))
    for row in range(len(eyes)):
        axes, total = rotations[row], simd.floats(0)
        for group in range(len(candidates)):
            x, y, z = simd.load_three(candidates, 6 * group * LANES)
            across, down, weights = simd.load_three(candidates, (6 * group + 3) * LANES)
            x, y, z = x - eyes[row, 0], y - eyes[row, 1], z - eyes[row, 2]
            depth = x * axes[0, 2] + y * axes[1, 2] + z * axes[2, 2]
            across = x * axes[0, 0] + y * axes[1, 0] + z * axes[2, 0] - across * depth / zooms[row]
            down = x * axes[0, 1] + y * axes[1, 1] + z * axes[2, 1] - down * depth / zooms[row]
            closeness = max(
                1.0 - (across * across + down * down) / (_TOLERANCE**2 + 0.01 * depth * depth), 0.0
            )
            total += simd.where(depth > 0.2, closeness * closeness * weights, 0.0)
        supports[row] = simd.total(total)
    return supports

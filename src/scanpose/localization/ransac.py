"""PnP: rough poses from 2D-3D correspondences, by RANSAC over P3P with soft inlier counts."""

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.geometry.p3p import solve_p3p
from scanpose.localization import thresholds
from scanpose.localization.consensus import count_support, pick_triples
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import PARAMETERS, Estimate, Matches, Spreads, fit_pose
from scanpose.localization.query import Query
from scanpose.localization.space import FreeSpace
from scanpose.runtime import simd

_GAIN = 6.0
"""A cell counts half once the matches that agree have a chance of one in this many."""
_PAIRS = 4
_REACHES = 1.0, 2.0, 4.0, 8.0
"""Metres. The points of a triple lie about this close, for rooms of every size."""
_POOL = 100
_SAMPLES_A_REFINEMENT = 150


class Ransac:
    """Hands out one pose after another, each explaining matches that the earlier ones did not."""

    def __init__(
        self, query: Query, matches: Correspondences, space: FreeSpace, spreads: Spreads, tolerance: float
    ) -> None:
        """`tolerance` is the error at which a match stops counting, as a share of the longer side."""
        self._camera, self._space, self._spreads = query.camera, space, (spreads[0], 0.0)
        self._pixels, self._points = matches.pixels, matches.points
        self._probabilities = matches.probabilities.copy()
        self._tolerance = tolerance * max(self._camera.width, self._camera.height)
        self._above_eye_level = query.height - thresholds.EYE_LEVEL
        self._rng = np.random.default_rng(0)
        # Relative to a point of the site, so that float32 is enough.
        self._origin = matches.points[0, 0]
        self._local_points = simd.in_lanes((matches.points - self._origin).reshape(len(matches.points), -1))
        self._local_pixels = simd.in_lanes(matches.pixels - (self._camera.cx, self._camera.cy))
        self._pool = np.empty((0, 13))
        """rows of camera_from_local as a 3x4 matrix, then the zoom"""

    def next_pose(self, samples: int, at_least: float) -> Estimate | None:
        """The best supported pose of new samples and the best earlier ones, refined on all matches."""
        rows = np.vstack([self._pool, self._sample(samples)])
        supports = self._supports(rows) * _uprightness(rows)
        best = np.argsort(-supports)[: 2 * _POOL]
        supports = supports[best] * self._nearness(rows[best])
        # Refining seldom doubles a sample's support.
        rows = rows[best[np.argsort(-supports)[: min(_POOL, (supports > at_least / 2).sum())]]]
        count = 2 + samples // _SAMPLES_A_REFINEMENT
        refined, self._pool = [self._refine(self._to_estimate(row)) for row in rows[:count]], rows[count:]
        if not refined:
            return None
        rows = np.array([self._to_row(estimate) for estimate in refined])
        supports = self._supports(rows) * _uprightness(rows) * self._nearness(rows)
        self._pool = np.vstack([self._pool, np.delete(rows, supports.argmax(), axis=0)])
        return refined[supports.argmax()] if supports.max() > at_least else None

    def support(self, estimate: Estimate) -> float:
        """About how many cells a pose explains."""
        return float(self._supports(self._to_row(estimate)[None])[0])

    def exclude(self, estimate: Estimate) -> None:
        """Drop every match that a pose could explain."""
        self._probabilities[self._errors(estimate) < 1.5 * self._tolerance] = 0

    def downweight(self, estimate: Estimate) -> None:
        """Halve the matches that a pose explains well, which leaves a chance to others near it."""
        self._probabilities[self._errors(estimate) < 0.7 * self._tolerance] /= 2

    def _errors(self, estimate: Estimate) -> Array:
        local = estimate.site_from_body.inverse().apply(self._points)
        projected = estimate.corrected(self._camera).project(local)
        return np.asarray(np.linalg.norm(projected - self._pixels[:, None], axis=-1))

    def _supports(self, rows: Array) -> Array:
        focals = self._camera.fx / self._tolerance, self._camera.fy / self._tolerance
        probabilities = simd.in_lanes(_GAIN * self._probabilities)
        pixels = self._local_pixels / np.float32(self._tolerance)
        return count_support(rows, focals, pixels, self._local_points, probabilities)

    def _sample(self, count: int) -> Array:
        """The poses that fit random triples of matches."""
        cells, ranks = np.nonzero(self._probabilities > thresholds.MIN_PROBABILITY)
        if len(cells) < 3:
            return self._pool[:0]
        pixels, points = self._pixels[cells], self._points[cells, ranks] - self._origin
        probabilities = self._probabilities[cells, ranks].astype(float)
        # Right matches crowd together in the site, while wrong ones scatter.
        cubes = np.unique(cell_keys(points // 1.5), return_inverse=True)[1]
        weights = probabilities**2 * np.bincount(cubes, probabilities)[cubes]
        uniforms = self._rng.random((count // _PAIRS, _PAIRS, 3))
        reaches = np.resize(_REACHES, len(uniforms))
        triples = pick_triples(pixels, points, weights, reaches, uniforms, 2 * self._tolerance)

        zooms = np.exp((self._spreads[0] * self._rng.standard_t(3, len(triples))).clip(-1, 1.2))
        rays = self._camera.unproject(pixels[triples])
        rays[..., 2] = zooms[:, None]
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        matrices, solved = solve_p3p(rays, points[triples])
        rows = np.column_stack([matrices.reshape(-1, 12), zooms[solved]])
        return np.asarray(rows[_uprightness(rows) > 0.1])

    def _nearness(self, rows: Array) -> Array:
        """From 0 to 1: cameras are mostly near where someone can stand."""
        matrices = _matrices(rows)
        positions = self._origin - np.einsum("nji,nj->ni", matrices[..., :3], matrices[..., 3])
        offsets = self._space.offsets(positions - (0, 0, self._above_eye_level))
        return np.asarray(1 / (1 + np.vecdot(offsets, offsets) / 2.0**2))

    def _refine(self, estimate: Estimate) -> Estimate:
        cells, ranks = np.nonzero(self._probabilities > thresholds.MIN_PROBABILITY)
        # Neighbouring cells err together, so each counts for less than its precision suggests.
        weights = self._probabilities[cells, ranks] / (0.5 * self._tolerance) ** 2
        isotropic = np.tile([1.0, 0, 1], (len(cells), 1))
        points, pixels = self._points[cells, ranks], self._pixels[cells]
        matches = Matches(Pose.identity(), self._camera, points, pixels, isotropic, weights)
        position = estimate.site_from_body.position
        usual_height = position[2] - self._space.offsets(position - (0, 0, self._above_eye_level))[2]

        def upright(estimate: Estimate) -> tuple[Array, Array]:
            right, height = estimate.site_from_body.rotation[:, 0], estimate.site_from_body.position[2]
            jacobian = np.zeros((2, PARAMETERS))
            jacobian[0, :2], jacobian[1, 5] = (right[1], -right[0]), 1
            scales = 1 / np.array([0.08, 0.35])
            return jacobian * scales[:, None], np.array([-right[2], usual_height - height]) * scales

        tolerances = self._tolerance * np.array([1, 0.8, 0.6, 0.6])
        return fit_pose(estimate, [matches], tolerances, self._spreads, upright, damping=0.1).estimate

    def _to_row(self, estimate: Estimate) -> Array:
        pose = estimate.site_from_body
        camera_from_local = Pose(pose.rotation, pose.position - self._origin).inverse()
        return np.append(camera_from_local.matrix[:3], estimate.zoom)

    def _to_estimate(self, row: Array) -> Estimate:
        matrix = _matrices(row)[0]
        pose = Pose(matrix[:, :3], matrix[:, 3]).inverse()
        site_from_camera = Pose(np.ascontiguousarray(pose.rotation), pose.position + self._origin)
        return Estimate(site_from_camera, float(row[-1]))


def _matrices(rows: Array) -> Array:
    return rows[..., :12].reshape(-1, 3, 4)


def _uprightness(rows: Array) -> Array:
    """From 0 to 1: a camera's x axis is mostly level, and its y axis seldom points up."""
    up = _matrices(rows)[:, :, 2]
    tilts = np.maximum(np.abs(up[:, 0]), 2 * up[:, 1])
    return np.asarray(1 / (1 + (tilts / 0.4) ** 4))

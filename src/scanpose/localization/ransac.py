"""PnP: rough poses from 2D-3D correspondences, by RANSAC over P3P with soft inlier counts."""

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.geometry.p3p import solve_p3p
from scanpose.localization import thresholds
from scanpose.localization.consensus import count_support, pick_triples
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import Estimate, Matches, Spreads, draw_zooms, fit_pose
from scanpose.localization.query import Query
from scanpose.localization.space import FreeSpace
from scanpose.runtime import simd

_GAIN = 6.0
"""A cell counts half once the matches that agree have a chance of one in this many."""
_PAIRS = 4
_REACHES = 1.0, 2.0, 4.0, 8.0
"""Metres. The points of a triple lie about this close, for rooms of every size."""
_POOL = 50
_ROW = 13
"""Poses are handled in bulk as rows: `camera_from_local` as a 3x4 matrix, then the zoom."""
_SAMPLES_A_REFINEMENT = 150


class Ransac:
    """Hands out one pose after another, each explaining matches that the earlier ones did not."""

    def __init__(self, query: Query, matches: Correspondences, space: FreeSpace, spreads: Spreads) -> None:
        self._camera, self._space, self._spreads = query.camera, space, (spreads[0], 0.0)
        self._pixels, self._points = matches.pixels, matches.points
        self.cells = len(matches.pixels)
        self._probabilities = matches.probabilities.copy()
        self._tolerance = thresholds.LANDMARK_TOLERANCE * max(self._camera.width, self._camera.height)
        self._above_eye_level = query.height - thresholds.EYE_LEVEL
        self._rng = np.random.default_rng(0)
        # Relative to a point of the site, so that float32 is enough.
        self._origin = matches.points[0, 0]
        self._local_points = simd.in_lanes((matches.points - self._origin).reshape(len(matches.points), -1))
        self._local_pixels = simd.in_lanes(matches.pixels - (self._camera.cx, self._camera.cy))
        self._pool = np.empty((0, _ROW))

    def next_pose(self, samples: int, at_least: float) -> Estimate | None:
        """The best supported pose of new samples and the best earlier ones, refined on all matches."""
        cells, ranks = np.nonzero(self._probabilities > thresholds.MIN_PROBABILITY)
        if len(cells) < 3:
            return None
        # Neighbouring cells err together, so each counts for less than its precision suggests.
        weights = self._probabilities[cells, ranks].astype(float) / (0.5 * self._tolerance) ** 2
        points, isotropic = self._points[cells, ranks], np.tile([1.0, 0, 1], (len(cells), 1))
        likely = Matches(Pose.identity(), self._camera, points, self._pixels[cells], isotropic, weights)
        rows = np.vstack([self._pool, self._sample(likely, samples)])
        # Refining seldom doubles a sample's support.
        rows, _, heights = self._ranked(rows, at_least / 2)
        count = 2 + samples // _SAMPLES_A_REFINEMENT
        refined = [self._refine(likely, *start) for start in zip(rows[:count], heights, strict=False)]
        best, supports, _ = self._ranked(np.reshape(refined, (-1, _ROW)), 0)
        self._pool = np.vstack([rows[count:], best[1:]])
        return self._to_estimate(best[0]) if len(best) and supports[0] > at_least else None

    def several_poses(self, samples: int, count: int) -> list[Estimate]:
        """The best pose, and the next best samples."""
        best = self.next_pose(samples, 0)
        return [best, *map(self._to_estimate, self._ranked(self._pool, 0)[0][: count - 1])] if best else []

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

    def _sample(self, likely: Matches, count: int) -> Array:
        """The poses that fit random triples of matches."""
        points = likely.points - self._origin
        # Right matches crowd together in the site, while wrong ones scatter.
        cubes = np.unique(cell_keys(points // 1.5), return_inverse=True)[1]
        weights = likely.weights**2 * np.bincount(cubes, likely.weights)[cubes]
        weights /= weights.max()
        uniforms = self._rng.random((count // _PAIRS, _PAIRS, 3))
        candidates = simd.in_lanes(np.column_stack([points, likely.pixels / (2 * self._tolerance), weights]))
        triples = pick_triples(candidates, weights, np.resize(_REACHES, len(uniforms)), uniforms)

        zooms = draw_zooms(self._spreads, len(triples), self._rng)
        rays = self._camera.unproject(likely.pixels[triples])
        rays[..., 2] = zooms[:, None]
        rays /= np.sqrt(np.vecdot(rays, rays))[..., None]
        matrices, solved = solve_p3p(rays, points[triples])
        rows = np.column_stack([matrices.reshape(-1, 12), zooms[solved]])
        return np.asarray(rows[_uprightness(rows) > 0.1])

    def _ranked(self, rows: Array, at_least: float) -> tuple[Array, Array, Array]:
        """The best rows, their support as likely poses, and the z at which a camera there usually is."""
        supports = self._supports(rows) * _uprightness(rows)
        best = np.argsort(-supports)[: min(2 * _POOL, (supports > at_least).sum())]
        matrices = _matrices(rows[best])
        positions = self._origin - np.einsum("nji,nj->ni", matrices[..., :3], matrices[..., 3])
        # Cameras are mostly near where someone can stand.
        offsets = self._space.offsets(positions - (0, 0, self._above_eye_level))
        supports = supports[best] / (1 + np.vecdot(offsets, offsets) / 2.0**2)
        order = np.argsort(-supports)[: min(_POOL, (supports > at_least).sum())]
        return rows[best[order]], supports[order], (positions - offsets)[order, 2]

    def _refine(self, likely: Matches, row: Array, usual_height: float) -> Array:
        tolerances = self._tolerance * np.array([1, 0.8, 0.6, 0.6])
        fit = fit_pose(self._to_estimate(row), [likely], tolerances, self._spreads, usual_height, damping=0.1)
        return self._to_row(fit.estimate)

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

"""Rough poses from the landmarks that a photo's cells resemble."""

from typing import NamedTuple

import numpy as np
import poselib

from scanpose.geometry import Array, Pose
from scanpose.localization.fitting import PARAMETERS, Estimate, Matches, fit_pose
from scanpose.localization.maps import Map
from scanpose.localization.network import SHARPNESS, cell_centres
from scanpose.localization.query import Query
from scanpose.localization.space import FreeSpace
from scanpose.runtime import simd
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES, muladd

GUESSES = 8
"""Landmarks kept for each cell."""
CLUSTERS = 24
UNKNOWN_COSINE = 0.6
"""A cell that is no more like any landmark than this probably shows something that was not scanned."""
SOFTNESS = 0.7
GAIN = 6.0
PRIOR = 1.0
POLISHED = 3


class Guesses(NamedTuple):
    """What each cell of a photo may show."""

    pixels: Array
    """(cells, 2)"""
    points: Array
    """(cells, GUESSES, 3)"""
    chances: Array
    """(cells, GUESSES)"""


def guess_landmarks(site_map: Map, query: Query, side: int) -> Guesses:
    """Look at the photo with its longer side scaled to `side` pixels."""
    picture, camera = query.scaled(side)
    found, cosines = site_map.landmarks.search(site_map.network.describe(picture), GUESSES, CLUSTERS)
    odds = np.exp(SOFTNESS * SHARPNESS * (cosines - UNKNOWN_COSINE))
    pixels = query.camera.project(camera.unproject(cell_centres(camera.width, camera.height)))
    return Guesses(pixels, site_map.landmarks.positions[found], odds / (1 + odds.sum(axis=1, keepdims=True)))


class Hypotheses:
    """RANSAC that hands out one pose after another, each explaining guesses that the earlier ones did not."""

    def __init__(
        self, query: Query, guesses: Guesses, space: FreeSpace, zoom_spread: float, tolerance: float
    ) -> None:
        """`tolerance` is the error at which a guess stops counting, as a share of the longer side."""
        self._camera, self._space, self._zoom_spread = query.camera, space, zoom_spread
        self._pixels, self._points, self._chances = guesses.pixels, guesses.points, guesses.chances.copy()
        self._tolerance = tolerance * max(self._camera.width, self._camera.height)
        self._rng = np.random.default_rng(0)
        # Relative to a point of the site, so that float32 is enough.
        self._origin = guesses.points[0, 0]
        self._local_points = simd.in_lanes((guesses.points - self._origin).reshape(len(guesses.points), -1))
        self._local_pixels = simd.in_lanes(guesses.pixels - (self._camera.cx, self._camera.cy))
        self._pool = np.empty((0, 13))
        """rows of camera_from_local as a 3x4 matrix, then the zoom"""
        self._priors = np.empty(0)

    def draw(self, samples: int) -> None:
        """Add the poses that fit random triples of guesses."""
        if not self._chances.any():
            return
        cells, guesses = _pick_triples(
            self._pixels, self._points, self._chances, self._rng.random((samples, 12, 2)), 2 * self._tolerance
        )
        zooms = np.exp(self._rng.normal(0, self._zoom_spread, len(cells)))
        rays = self._camera.unproject(self._pixels[cells])
        rays[..., 2] = zooms[:, None]
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        solutions = [
            poselib.p3p(*triple)
            for triple in zip(rays, self._points[cells, guesses] - self._origin, strict=True)
        ]
        matrices = np.array([pose.Rt for poses in solutions for pose in poses]).reshape(-1, 12)
        rows = np.column_stack([matrices, np.repeat(zooms, list(map(len, solutions)))])
        rows = rows[np.isfinite(rows).all(axis=1)]
        priors = self._prior(rows)
        self._pool = np.vstack([self._pool, rows[priors > 0.01]])
        self._priors = np.concatenate([self._priors, priors[priors > 0.01]])

    def take(self, at_least: float) -> Estimate | None:
        """The best supported pose left, polished on all guesses."""
        supports = self._supports(self._pool) * self._priors
        # Polishing seldom doubles a sample's support.
        best = [row for row in np.argsort(-supports)[:POLISHED] if supports[row] > at_least / 2]
        if not best:
            return None
        polished = [self._polish(self._to_estimate(self._pool[row])) for row in best]
        rows = np.array([self._to_row(estimate) for estimate in polished])
        supports = self._supports(rows) * self._prior(rows)
        winner = int(supports.argmax())
        self._priors[best[winner]] = 0
        return polished[winner] if supports[winner] > at_least else None

    def support(self, estimate: Estimate) -> float:
        return float(self._supports(self._to_row(estimate)[None])[0])

    def discount(self, estimate: Estimate, keep: float) -> None:
        """Scale the chances of the guesses that a pose explains."""
        local = estimate.site_from_body.inverse().apply(self._points)
        errors = np.linalg.norm(estimate.zoomed(self._camera).project(local) - self._pixels[:, None], axis=-1)
        self._chances[errors < (1.5 if keep == 0 else 0.7) * self._tolerance] *= keep

    def _supports(self, rows: Array) -> Array:
        focals = self._camera.fx / self._tolerance, self._camera.fy / self._tolerance
        chances = simd.in_lanes(GAIN * self._chances)
        return _count_support(
            rows, focals, self._local_pixels / np.float32(self._tolerance), self._local_points, chances
        )

    def _prior(self, rows: Array) -> Array:
        """Cameras are mostly upright, and near where someone can stand."""
        matrices = rows[:, :12].reshape(-1, 3, 4)
        positions = self._origin - np.einsum("nji,nj->ni", matrices[..., :3], matrices[..., 3])
        tilts = np.maximum(np.abs(matrices[:, 0, 2]), 2 * matrices[:, 1, 2])
        away = np.linalg.norm(self._space.offsets(positions), axis=1)
        return np.asarray(1 / (1 + (tilts / 0.4) ** 4) / (1 + (away / 2) ** 2))

    def _polish(self, estimate: Estimate) -> Estimate:
        cells, guesses = np.nonzero(self._chances > 0.02)
        # Neighbouring cells err together, so each counts for less than its precision suggests.
        weights = self._chances[cells, guesses] / (0.5 * self._tolerance) ** 2
        observed = (
            self._points[cells, guesses],
            self._pixels[cells],
            np.tile([1.0, 0, 1], (len(cells), 1)),
            weights,
        )
        matches = Matches(Pose.identity(), self._camera, *observed)
        eye_level = (
            estimate.site_from_body.position[2] - self._space.offsets(estimate.site_from_body.position)[2]
        )

        def upright(estimate: Estimate) -> tuple[Array, Array]:
            right, height = estimate.site_from_body.rotation[:, 0], estimate.site_from_body.position[2]
            jacobian = np.zeros((2, PARAMETERS))
            jacobian[0, :2], jacobian[1, 5] = (right[1], -right[0]), 1
            scales = PRIOR / np.array([0.08, 0.35])
            return jacobian * scales[:, None], np.array([-right[2], eye_level - height]) * scales

        tolerances = self._tolerance * np.array([1, 0.8, 0.6, 0.6])
        return fit_pose(estimate, [matches], tolerances, self._zoom_spread, upright, damping=0.1).estimate

    def _to_row(self, estimate: Estimate) -> Array:
        pose = estimate.site_from_body
        return np.append(
            Pose(pose.rotation, pose.position - self._origin).inverse().matrix[:3], estimate.zoom
        )

    def _to_estimate(self, row: Array) -> Estimate:
        matrix = row[:12].reshape(3, 4)
        pose = Pose(matrix[:, :3], matrix[:, 3]).inverse()
        return Estimate(
            Pose(np.ascontiguousarray(pose.rotation), pose.position + self._origin), float(row[12])
        )


@kernel
def _pick_triples(
    pixels: Array, points: Array, chances: Array, dice: Array, apart: float
) -> tuple[Array, Array]:
    """Triples of likely guesses that lie apart in the photo but, mostly, close together in the site."""
    totals = np.cumsum(chances.astype(np.float64))
    cells, guesses = np.empty((len(dice), 3), np.int64), np.empty((len(dice), 3), np.int64)
    triple = 0
    for throws in dice:
        picked = 0
        for throw in range(len(throws)):
            cell, guess = divmod(np.searchsorted(totals, throws[throw, 0] * totals[-1]), chances.shape[1])
            accept = 1.0
            for earlier in range(picked):
                other, squared = cells[triple, earlier], 0.0
                for axis in range(3):
                    squared += (
                        points[cell, guess, axis] - points[other, guesses[triple, earlier], axis]
                    ) ** 2
                spread = np.hypot(pixels[cell, 0] - pixels[other, 0], pixels[cell, 1] - pixels[other, 1])
                accept *= (spread > apart) * (squared > 0) / (1 + squared / 6.0**2)
            if throws[throw, 1] < accept:
                cells[triple, picked], guesses[triple, picked] = cell, guess
                picked += 1
                if picked == 3:
                    triple += 1
                    break
    return cells[:triple], guesses[:triple]


@kernel
def _count_support(
    rows: Array, focals: tuple[float, float], pixels: Array, points: Array, chances: Array
) -> Array:
    """Pixels and focal lengths are in tolerances. A cell counts for at most 1, however many guesses agree."""
    supports, guesses = np.empty(len(rows)), chances.shape[1]
    for row in range(len(rows)):
        m, total = rows[row], simd.floats(0)
        for group in range(len(pixels)):
            us, vs = simd.load(pixels, 2 * group * LANES), simd.load(pixels, (2 * group + 1) * LANES)
            agreement = simd.floats(0)
            for guess in range(group * guesses, (group + 1) * guesses):
                x, y, z = simd.load_three(points, 3 * guess * LANES)
                depth = muladd(x, m[8], muladd(y, m[9], muladd(z, m[10], m[11])))
                scale = m[12] / depth
                across = muladd(x, m[0], muladd(y, m[1], muladd(z, m[2], m[3]))) * scale * focals[0] - us
                down = muladd(x, m[4], muladd(y, m[5], muladd(z, m[6], m[7]))) * scale * focals[1] - vs
                closeness = max(1.0 - across * across - down * down, 0.0)
                agreement += simd.where(
                    depth > 0.2, closeness * closeness * simd.load(chances, guess * LANES), 0.0
                )
            total += agreement / (1.0 + agreement)
        supports[row] = simd.total(total)
    return supports

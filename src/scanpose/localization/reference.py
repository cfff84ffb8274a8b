"""A render at an estimated pose, whose patches are looked for in the photo."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from scanpose.geometry import Array
from scanpose.localization import thresholds
from scanpose.localization.detail import measure_detail
from scanpose.localization.edges import best_likeness
from scanpose.localization.fitting import Estimate, Matches
from scanpose.localization.patches import BORDER, RADIUS, SIDE, find_patches
from scanpose.localization.query import LEVELS, Query, halve, smooth, to_grey
from scanpose.photos.shots import WORKING_SIDE
from scanpose.rendering import Renderer

_MIN_STEP = 3
_DITHER = np.random.default_rng(0).random((WORKING_SIDE // _MIN_STEP,) * 2)
_INDEPENDENT_STEP = 8
"""Patches closer than this, in pixels, overlap so much that they repeat each other."""


class FoundPatches(NamedTuple):
    """The outcome of looking for a render's patches in a photo."""

    matches: Matches
    correlations: Array
    """(N,)"""
    corners: Array
    """(N,) the share of a separate corner that each is worth. A straight edge fits many wrong poses too"""

    def agree(self, errors: Array) -> Array:
        """Which were found in their place, given a fit's errors in pixels."""
        in_place = errors < thresholds.MAX_PATCH_ERROR
        return np.asarray(in_place & (self.correlations > thresholds.MIN_CORRELATION))


class Reference:
    """Serves pyramid levels from `level` up, and stays usable while the estimate moves a little."""

    def __init__(self, renderer: Renderer, query: Query, estimate: Estimate, level: int) -> None:
        self.query, self.level = query, level
        self.site_from_camera = estimate.site_from_body @ query.body_from_camera
        self.camera = estimate.corrected(query.camera_at(level))
        frame = renderer.render(self.site_from_camera, self.camera, mask=False)
        self.colour, self.depth = frame.colour, frame.depth
        self._pyramid = {level: (to_grey(frame.colour), (frame.depth > 0).astype(np.float32))}
        for coarser in range(level + 1, LEVELS):
            grey, coverage = self._pyramid[coarser - 1]
            self._pyramid[coarser] = halve(grey), halve(coverage)

    def match(self, estimate: Estimate, level: int, budget: int) -> FoundPatches:
        """Search for about `budget` patches where `estimate` expects them."""
        grey, coverage = self._smoothed(level)
        # Patches go where the detail is, and lie closer together when there is little of it.
        detail = measure_detail(grey, coverage, SIDE - 2)
        step = max(_MIN_STEP, round(math.sqrt(float(detail.sum()) / budget)))
        centres, points = self._grid(level, step, detail)

        camera = self.query.camera_at(level)
        expected = np.rint(self._project(points, estimate, level))
        size = np.array([camera.width, camera.height])
        inside = ((expected >= RADIUS) & (expected < size - RADIUS)).all(axis=1)
        photo, starts = self.query.pyramid[level], expected[inside].astype(np.int64)
        pixels, correlations, shapes = find_patches(grey, coverage * coverage, centres[inside], photo, starts)
        searched = ~np.isnan(correlations)
        correlations = correlations[searched].clip(0, 1)
        independence = min(1.0, (step / _INDEPENDENT_STEP) ** 2)
        weights = independence * correlations**2 / (1.1 - correlations**2)
        points, shapes = points[inside][searched], shapes[searched]
        corners = independence * (shapes[:, 0] + shapes[:, 2] - 1)
        matches = Matches(self.query.body_from_camera, camera, points, pixels[searched], shapes, weights)
        return FoundPatches(matches, correlations, corners)

    def unexplained(self, level: int) -> float:
        """The share of the photo's clear detail that lies where the render shows a blank surface.

        Patches ask only whether the render is in the photo, which one bare corner of a room often is.
        """
        grey, coverage = self._smoothed(level)
        photo = self.query.pyramid[level][BORDER:-BORDER, BORDER:-BORDER]
        exposure = np.clip((grey * coverage).sum() / max((photo * coverage).sum(), 1), 0.5, 2)
        clear = measure_detail(photo * np.float32(0.6 * exposure), coverage, SIDE - 2)
        blank = coverage - measure_detail(grey * 1.5, coverage, SIDE - 2)
        return float((clear * blank).sum() / (clear.sum() + SIDE**2 / 2))

    def likeness(self, level: int) -> float:
        camera = self.query.camera_at(level)
        return best_likeness(self.query.colour, self.colour, self.depth, (camera.width, camera.height))

    def drift(self, estimate: Estimate) -> float:
        """About how far, in this render's pixels, a render at `estimate` would differ from it."""
        centres, points = self._grid(self.level, self.camera.width // 8 + 1)
        moved = self._project(points, estimate, self.level) - centres
        return float(np.linalg.norm(moved, axis=1).mean()) if len(moved) else 0.0

    def _smoothed(self, level: int) -> tuple[Array, Array]:
        """The grey image, not darkened by its holes, and the share of each pixel that shows the scan."""
        grey, coverage = (smooth(image) for image in self._pyramid[level])
        return cv2.divide(grey, coverage + 1e-6), coverage

    def _project(self, points: Array, estimate: Estimate, level: int) -> Array:
        local = (estimate.site_from_body @ self.query.body_from_camera).inverse().apply(points)
        return estimate.corrected(self.query.camera_at(level)).project(local)

    def _grid(self, level: int, step: int, shares: Array | None = None) -> tuple[Array, Array]:
        """Evenly spaced pixels of a level that show the scan, and the points that they show.

        `shares` is an image of the share of pixels to keep.
        """
        margin, scale = RADIUS + 2, 1 << (level - self.level)
        xs, ys = (np.arange(margin, side - margin, step) for side in self._pyramid[level][0].shape[::-1])
        depth = self.depth[np.ix_(ys * scale + scale // 2, xs * scale + scale // 2)]
        kept = depth > 0
        if shares is not None:
            kept &= shares[np.ix_(ys, xs)] > _DITHER[: len(ys), : len(xs)]
        rows, columns = np.nonzero(kept)
        centres = np.column_stack([xs[columns], ys[rows]])
        local = self.camera.unproject((centres + 0.5) * scale - 0.5, depth[rows, columns])
        return centres, self.site_from_camera.apply(local)

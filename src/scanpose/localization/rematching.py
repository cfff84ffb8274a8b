"""Matching a photo to a render of a rough pose, for poses too far off for patches to be found.

In a close-up, a few decimetres change the whole view, and landmarks lie no closer than that.
"""

from functools import partial

import numpy as np

from scanpose.features.extractor import FINE_STRIDE, FeatureExtractor, cell_centres
from scanpose.geometry import Array, Camera
from scanpose.localization import thresholds
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.space import FreeSpace
from scanpose.rendering import Renderer
from scanpose.rendering.holes import inpaint_holes
from scanpose.runtime import simd
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES, muladd

_LOGIT_SCALE = 20.0


class Rematcher:
    """Dense matching of one photo to renders, by a dual softmax over the backbone's features."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        renderer: Renderer,
        space: FreeSpace,
        query: Query,
        spreads: Spreads,
    ) -> None:
        self._extractor, self._renderer = extractor, renderer
        self._ransac = partial(
            Ransac, query, space=space, spreads=spreads, tolerance=thresholds.REMATCH_TOLERANCE
        )
        image, self._camera = query.scaled(thresholds.REMATCH_SIDE)
        self._features = _LOGIT_SCALE * extractor.dense_features(image)
        centres = cell_centres(self._camera.width, self._camera.height, FINE_STRIDE)
        self._pixels = query.camera.project(self._camera.unproject(centres))

    def improve(self, estimate: Estimate) -> Estimate | None:
        """A pose that patches can take over from, or None if the photo is not of what `estimate` faces."""
        for support in thresholds.REMATCH_SUPPORTS:
            if not (matches := self._match(estimate)):
                return None
            if not (better := self._ransac(matches).next_pose(150, support * len(matches.pixels))):
                return None
            estimate = better
        return estimate

    def _match(self, estimate: Estimate) -> Correspondences | None:
        """For each cell of the photo, the two most alike cells of the render at a camera's pose."""
        camera, margin = estimate.corrected(self._camera), thresholds.REMATCH_MARGIN
        size = camera.width + 2 * margin, camera.height + 2 * margin
        camera = Camera(*size, camera.fx, camera.fy, camera.cx + margin, camera.cy + margin)
        frame = self._renderer.render(estimate.site_from_body, camera, mask=False)
        centres = cell_centres(*size, FINE_STRIDE)
        depths = frame.depth[centres[:, 1], centres[:, 0]]
        drawn = np.flatnonzero(depths)
        if len(drawn) < 20:
            return None
        features = self._extractor.dense_features(inpaint_holes(frame.colour, frame.depth > 0))[drawn]
        logits = _dot_products(self._features, simd.in_lanes(features))[:, : len(drawn)]
        best, probabilities = _mutual_best(np.exp(logits))
        points = estimate.site_from_body.apply(camera.unproject(centres[drawn], depths[drawn]))
        return Correspondences(self._pixels, points[best], probabilities)


@kernel
def _dot_products(rows: Array, groups: Array) -> Array:
    """Each row with each column of `in_lanes`. BLAS's threads would spin on the cores of other photos."""
    length, last = rows.shape[1], len(rows) - 1
    products = np.empty((len(rows), len(groups) * LANES), np.float32)
    for group in range(len(groups)):
        for first in range(0, len(rows), 6):
            block = np.minimum(np.arange(first, first + 6), last)
            r0, r1, r2, r3, r4, r5 = block
            a = b = c = d = e = f = simd.floats(0)
            for k in range(length):
                column = simd.load(groups, (group * length + k) * LANES)
                a, b = muladd(column, rows[r0, k], a), muladd(column, rows[r1, k], b)
                c, d = muladd(column, rows[r2, k], c), muladd(column, rows[r3, k], d)
                e, f = muladd(column, rows[r4, k], e), muladd(column, rows[r5, k], f)
            for number, sums in enumerate((a, b, c, d, e, f)):
                simd.store(products, (block[number] * len(groups) + group) * LANES, sums)
    return products


def _mutual_best(odds: Array) -> tuple[Array, Array]:
    """Each row's two best columns, and the geometric mean of how much each of a pair prefers the other."""
    rows, totals = np.arange(len(odds)), odds.sum(axis=1, keepdims=True)
    odds /= np.sqrt(odds.sum(axis=0))
    columns, scores = [], []
    for _ in range(2):
        columns.append(odds.argmax(axis=1))
        scores.append(odds[rows, columns[-1]])
        odds[rows, columns[-1]] = 0
    return np.column_stack(columns), np.column_stack(scores) / np.sqrt(totals)

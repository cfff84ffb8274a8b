"""Matching a photo to a render of a rough pose, for poses too far off for patches to be found.

In a close-up, a few decimetres change the whole view, and landmarks lie no closer than that.
"""

import numpy as np

from scanpose.features.extractor import FINE_STRIDE, IMAGE_SIDE, FeatureExtractor, cell_centres
from scanpose.geometry import Array, Camera
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import Estimate
from scanpose.localization.query import Query
from scanpose.rendering import Renderer
from scanpose.rendering.holes import inpaint_holes

_LOGIT_SCALE = 20.0
_MARGIN = 48
"""Pixels rendered around the photo's view."""


class Rematcher:
    """Dense matching of one photo to renders, by a dual softmax over the backbone's features."""

    def __init__(self, extractor: FeatureExtractor, renderer: Renderer, query: Query) -> None:
        self._extractor, self._renderer = extractor, renderer
        image, self._camera = query.scaled(IMAGE_SIDE)
        self._features = _LOGIT_SCALE * extractor.dense_features(image)
        centres = cell_centres(self._camera.width, self._camera.height, FINE_STRIDE)
        self._pixels = query.camera.project(self._camera.unproject(centres))

    def match(self, estimate: Estimate) -> Correspondences | None:
        """For each cell of the photo, the two most alike cells of the render at a camera's pose."""
        camera = estimate.zoomed(self._camera)
        size = camera.width + 2 * _MARGIN, camera.height + 2 * _MARGIN
        camera = Camera(*size, camera.fx, camera.fy, camera.cx + _MARGIN, camera.cy + _MARGIN)
        frame = self._renderer.render(estimate.site_from_body, camera, mask=False)
        centres = cell_centres(*size, FINE_STRIDE)
        depths = frame.depth[centres[:, 1], centres[:, 0]]
        drawn = np.flatnonzero(depths)
        if len(drawn) < 20:
            return None
        features = self._extractor.dense_features(inpaint_holes(frame.colour, frame.depth > 0))[drawn]
        best, probabilities = _mutual_best(np.exp(self._features @ features.T))
        points = estimate.site_from_body.apply(camera.unproject(centres[drawn], depths[drawn]))
        return Correspondences(self._pixels, points[best], probabilities)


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

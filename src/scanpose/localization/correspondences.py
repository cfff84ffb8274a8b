"""2D-3D correspondences, by scene-coordinate classification: which landmark each cell of a photo shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scanpose.features.extractor import cell_centres
from scanpose.geometry import Array
from scanpose.localization import thresholds
from scanpose.localization.detail import cell_detail
from scanpose.localization.landmarks import LOGIT_SCALE
from scanpose.localization.maps import Map
from scanpose.localization.query import Query


class Correspondences(NamedTuple):
    """Several candidate points of the site for each cell of a photo."""

    pixels: Array
    """(cells, 2)"""
    points: Array
    """(cells, candidates, 3)"""
    probabilities: Array
    """(cells, candidates)"""

    @classmethod
    def pooled(cls, parts: "Sequence[Correspondences]") -> "Correspondences":
        """The cells of all parts together."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _network_side(query: Query, side: int) -> int:
    """The longer side at which things look as large as through a usual lens at `side` pixels."""
    nearer = thresholds.USUAL_FOCAL * max(query.colour.shape) / query.camera.fx
    # A wide view is enlarged only in part, since the map knows some as wide, and large pictures are slow.
    nearer = min(nearer, nearer**0.5)
    return side if 0.75 < nearer < 1.25 else int(np.clip(side * nearer, 96, 448))


def match_landmarks(site_map: Map, query: Query, look: thresholds.Look) -> Correspondences:
    """Classify the cells of the photo."""
    side = _network_side(query, look.side)
    image, camera = query.softened(side, look.blur) if look.blur else query.scaled(side)
    found, cosines = site_map.landmarks.search(site_map.describe(image), thresholds.LANDMARKS_A_CELL)
    odds = np.exp(LOGIT_SCALE * (cosines - thresholds.UNKNOWN_COSINE))
    weights = np.interp(cell_detail(image), (0, 1), (thresholds.BLANK_CELL_WEIGHT, 1))
    probabilities = weights[:, None] * odds / (1 + odds.sum(axis=1, keepdims=True))
    pixels = query.camera.project(camera.unproject(cell_centres(camera.width, camera.height)))
    return Correspondences(pixels, site_map.landmarks.positions[found], probabilities.astype(np.float32))

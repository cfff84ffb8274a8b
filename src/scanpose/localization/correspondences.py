"""What each cell of a photo may show."""

from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.localization.detail import cell_detail
from scanpose.localization.maps import Map
from scanpose.localization.network import SHARPNESS, cell_centres
from scanpose.localization.query import Query

_GUESSES = 8
_CLUSTERS = 32
_UNKNOWN_COSINE = 0.5
"""A cell that is no more like any landmark than this probably shows something that was not scanned."""
_BLANK = 0.3
"""How much a cell with no detail counts."""


class Correspondences(NamedTuple):
    pixels: Array
    """(cells, 2)"""
    points: Array
    """(cells, guesses, 3)"""
    chances: Array
    """(cells, guesses)"""


def match_landmarks(site_map: Map, query: Query, side: int) -> Correspondences:
    """Look at the photo with its longer side scaled to `side` pixels."""
    picture, camera = query.scaled(side)
    found, cosines = site_map.landmarks.search(site_map.network.describe(picture), _GUESSES, _CLUSTERS)
    odds = np.exp(SHARPNESS * (cosines - _UNKNOWN_COSINE))
    chances = (
        odds / (1 + odds.sum(axis=1, keepdims=True)) * (_BLANK + (1 - _BLANK) * cell_detail(picture)[:, None])
    )
    pixels = query.camera.project(camera.unproject(cell_centres(camera.width, camera.height)))
    return Correspondences(pixels, site_map.landmarks.positions[found], chances)

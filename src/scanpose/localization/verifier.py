"""Whether an aligned pose is right: a logistic regression on five cues from its last render."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.localization.reference import FoundPatches


class Cues(NamedTuple):
    """They are taken from coarse patches, which a blurry scan still shares with a sharp photo."""

    log_regions: float
    """of how many of 4x4 regions hold corners that agree. A person hides some, while chance fills few"""
    edge_share: float
    """the share of all patches that agree, with edges counting as much as corners"""
    log_error: float
    """of the metres to which the patches would fix the position, if each erred by itself"""
    log_depth: float
    """of the median metres to the surface, which that error grows with"""
    likeness: float
    """how well the edges of small copies correlate, in the best third of the view"""

    @classmethod
    def of(
        cls,
        found: Sequence[FoundPatches],
        errors: Sequence[Array],
        error: float,
        depth: float,
        likeness: float,
    ) -> "Cues":
        """From each view's patches, and their `errors` in pixels."""
        regions, agreeing, searched = np.zeros(16), 0.0, 0.0
        for patches, own in zip(found, errors, strict=True):
            agree, camera = patches.agree(own), patches.matches.camera
            cells = (4 * patches.matches.pixels / (camera.width, camera.height)).astype(int).clip(0, 3)
            regions += np.bincount(cells @ (1, 4), patches.corners * agree, 16)
            agreeing += patches.independence * agree.sum()
            searched += patches.independence * len(agree)
        filled = (regions / (regions + 0.3)).sum()
        return cls(
            math.log(filled + 0.3),
            agreeing / (searched + 1),
            math.log(error),
            math.log(depth),
            likeness,
        )

    @property
    def log_odds(self) -> float:
        """Of the pose being within 25 cm and 5°."""
        return float(np.dot(self, WEIGHTS)) + BIAS


WEIGHTS, BIAS = Cues(2.03, 2.26, -1.24, 1.37, 11.87), -19.76
"""Fitted on the development cases. benchmarks/fit_verifier.py fits them, also with each case left out."""

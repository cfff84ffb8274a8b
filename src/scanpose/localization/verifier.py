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
    share: float
    """of the corners that agree"""
    log_error: float
    """of the metres to which the patches would fix the position, if each erred by itself"""
    log_depth: float
    """of the median metres to the surface, which that error grows with"""
    likeness: float
    """how well the edges of small copies correlate, in the best third of the render"""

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
        regions, searched = np.zeros(16), 0.0
        for patches, own in zip(found, errors, strict=True):
            agree, camera = patches.agree(own), patches.matches.camera
            cells = (4 * patches.matches.pixels / (camera.width, camera.height)).astype(int).clip(0, 3)
            regions += np.bincount(cells @ (1, 4), patches.corners * agree, 16)
            searched += patches.corners.sum()
        filled, share = (regions / (regions + 0.3)).sum(), regions.sum() / (searched + 1)
        return cls(math.log(filled + 0.3), share, math.log(error), math.log(depth), likeness)

    @property
    def log_odds(self) -> float:
        """Of the pose being within 25 cm and 5°."""
        return float(np.dot(self, WEIGHTS)) + BIAS


WEIGHTS, BIAS = Cues(0.96, 8.47, -1.48, 1.07, 10.81), -19.32
"""Fitted on the development cases. benchmarks/fit_verifier.py fits them, also with each case left out."""

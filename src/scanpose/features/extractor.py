"""The feature extractor that mapping and locating share."""

from dataclasses import dataclass

import numpy as np

from scanpose.features.networks import OnnxNetwork
from scanpose.geometry import Array
from scanpose.geometry.camera import pixel_grid

IMAGE_SIDE = 320
"""Pixels along the longer side of the images that a map learns from."""
STRIDE, FINE_STRIDE = 16, 8
"""Pixels between features. The cell in column i and row j is centred on pixel (16 i, 16 j)."""


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """A backbone, as the map stores it.

    Its network takes what `standardise` gives. It returns `fine` at a stride of 8, `coarse` at 16, and
    `cells`, which is both at 16. All have their channels last.
    """

    name: str
    network: OnnxNetwork

    def cell_features(self, images: Array) -> Array:
        """(N, H, W, 3) uint8 RGB to (N, cells, channels) float32, in the order of `cell_centres`."""
        (cells,) = self.network.run(standardise(images), "cells")
        return cells.reshape(len(images), -1, cells.shape[-1])

    def dense_features(self, image: Array) -> Array:
        """(H, W, 3) uint8 RGB to a unit vector for each fine cell, less what the whole image shares."""
        fine, coarse = self.network.run(standardise(image[None]), "fine", "coarse")
        rows, columns = (-(-side // FINE_STRIDE) for side in image.shape[:2])
        stages = []
        for stage in fine[0], _doubled(_doubled(coarse[0]).swapaxes(0, 1)).swapaxes(0, 1):
            features = stage[:rows, :columns].reshape(rows * columns, -1)
            features = features - features.mean(axis=0)
            stages.append(features / np.sqrt(2 * np.vecdot(features, features) + 1e-12)[:, None])
        return np.hstack(stages)


def standardise(images: Array) -> Array:
    """(N, H, W, 3) uint8 to float32 with each image's exposure taken out, padded to whole cells."""
    count, height, width, _ = images.shape
    padded = np.zeros((count, height + -height % STRIDE, width + -width % STRIDE, 3), np.float32)
    for image, target in zip(images, padded[:, :height, :width], strict=True):
        sample = image[::4, ::4].astype(np.float32)
        np.subtract(image, sample.mean(), out=target)
        target /= sample.std() + 10  # The 10 grey levels keep a blank image's noise small.
    return padded


def cell_centres(width: int, height: int, stride: int = STRIDE) -> Array:
    """(cells, 2) pixels, row by row."""
    return pixel_grid(width, height, stride).reshape(-1, 2)


def _doubled(rows: Array) -> Array:
    """Twice as many rows: each, followed by its mean with the next."""
    doubled = rows.repeat(2, axis=0)
    doubled[1:-1:2] = (rows[:-1] + rows[1:]) / 2
    return doubled

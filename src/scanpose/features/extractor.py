"""The feature extractor that mapping and locating share."""

from dataclasses import dataclass

import numpy as np

from scanpose.features.networks import OnnxNetwork
from scanpose.geometry import Array
from scanpose.geometry.camera import pixel_grid

IMAGE_SIDE, SMALL_IMAGE_SIDE = 288, 160
"""Pixels along the longer side of the images that a map learns from. In the small ones, a photo from nearby
is as blurred as the scan."""
STRIDE, FINE_STRIDE = 16, 8
"""Pixels between features. The cell in column i and row j is centred on pixel (16 i, 16 j)."""


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """A backbone, as the map stores it.

    Its network takes what `standardise` gives. It returns `cells`: the features at strides of 8 and 16,
    both at 16, with their channels last.
    """

    name: str
    network: OnnxNetwork

    def cell_features(self, images: Array) -> Array:
        """(N, H, W, 3) uint8 RGB to (N, cells, channels) float32, in the order of `cell_centres`."""
        (cells,) = self.network.run(standardise(images), "cells")
        return cells.reshape(len(images), -1, cells.shape[-1])


def standardise(images: Array) -> Array:
    """(N, H, W, 3) uint8 to float32 with each image's exposure taken out, padded to whole cells."""
    count, height, width, _ = images.shape
    padded = np.zeros((count, height + -height % STRIDE, width + -width % STRIDE, 3), np.float32)
    for image, target in zip(images, padded[:, :height, :width], strict=True):
        sample = image[::4, ::4].astype(np.float32)
        np.subtract(image, sample.mean(), out=target)
        target /= sample.std() + 10  # The 10 grey levels keep a blank image's noise small.
    return padded


def cell_centres(width: int, height: int) -> Array:
    """(cells, 2) pixels, row by row."""
    return pixel_grid(width, height, STRIDE).reshape(-1, 2)

"""Where a picture has detail. Blank walls say nothing about a pose, however much of a view they fill."""

import cv2
import numpy as np

from scanpose.features.extractor import STRIDE
from scanpose.geometry import Array
from scanpose.localization import thresholds
from scanpose.localization.query import to_grey


def measure_detail(grey: Array, coverage: Array, window: int) -> Array:
    """From 0 to 1, how clearly the window around each pixel shows something. The rim of a hole does not."""
    across, down = (cv2.Sobel(grey, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    inside = cv2.erode(coverage, np.ones((3, 3)))
    energy = cv2.blur((across * across + down * down) * inside, (window, window))
    energy = np.square(energy)
    return np.asarray(coverage * energy / (energy + thresholds.FAINT_GRADIENT**4))


def cell_detail(picture: Array, known: Array | None = None) -> Array:
    """The detail around each cell that the network describes, in the order of `cell_centres`."""
    grey = cv2.pyrDown(to_grey(picture))
    coverage = np.ones_like(grey) if known is None else known[::2, ::2].astype(np.float32)
    return measure_detail(grey, coverage, STRIDE + 1)[:: STRIDE // 2, :: STRIDE // 2].ravel()

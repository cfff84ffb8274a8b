"""Filling the parts of a render that show no surface."""

import cv2
import numpy as np

from scanpose.geometry import Array


def inpaint_holes(colour: Array, known: Array) -> Array:
    """Continue the colours around each hole smoothly across it. Holes must be black."""
    weighted = cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA)
    weighted[..., 3] = known * np.uint8(255)
    levels: list[Array] = [cv2.pyrDown(weighted.astype(np.float32))]
    while min(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    # Each level outweighs the coarser ones wherever it has any colour of its own.
    blend = levels.pop()
    for level in reversed(levels):
        blend = cv2.scaleAdd(cv2.resize(blend, level.shape[1::-1]), 0.05, level)
    weight = cv2.cvtColor(blend[..., 3] + 1e-12, cv2.COLOR_GRAY2RGB)
    smooth = cv2.divide(cv2.cvtColor(blend, cv2.COLOR_RGBA2RGB), weight, scale=255, dtype=cv2.CV_8U)
    return cv2.copyTo(colour, known.view(np.uint8), cv2.resize(smooth, colour.shape[1::-1]))

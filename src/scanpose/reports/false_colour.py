"""Depth maps and masks, coloured for people to look at."""

import base64
import io

import cv2
import numpy as np
from PIL import Image

from scanpose.formats.overlays import mask_colour
from scanpose.geometry import Array


def colour_depth(depth: Array, farthest: float) -> Array:
    """(H, W, 3) RGB: bright is near, dark is `farthest` metres away or more, and black is no surface."""
    nearness = (255 * (1 - np.clip(depth / farthest, 0, 1))).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(nearness, cv2.COLORMAP_MAGMA)[..., ::-1] * (depth > 0)[..., None])


def colour_mask(colour: Array, mask: Array) -> Array:
    """(H, W, 3) RGB: each exhibit in its own colour, over the dimmed frame."""
    grey = colour.mean(axis=2, keepdims=True)
    palette = np.array([mask_colour(value) for value in range(int(mask.max()) + 1)])
    shown = np.where(mask[..., None] > 0, 0.8 * palette[mask] + 0.2 * grey, 14 + 0.3 * grey)
    return np.asarray(shown, np.uint8)


def data_uri(pixels: Array) -> str:
    """A picture that a page can hold inside itself."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", quality=90, method=2)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()

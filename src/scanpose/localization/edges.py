"""The directions of a picture's edges, which change little with the light."""

import cv2
import numpy as np

from scanpose.geometry import Array
from scanpose.runtime.kernels import kernel

_LOG_GREY = np.log(np.arange(256, dtype=np.float32) + 15)
_FAINT = 0.012
"""An edge that changes the log brightness by less than this a pixel counts less."""
_REGIONS, _BLANK = (6, 5), 0.03
"""A view is judged in so many regions. One with a lower share of edges shows nothing."""


def edge_directions(colour: Array, depth: Array | None = None) -> Array:
    """(H, 2, W) gradients of (H, W, 3) uint8 RGB, of nearly unit length where they are clear.

    The rim of a hole, where the (H, W) float32 `depth` is 0, has none.
    """
    grey = cv2.GaussianBlur(cv2.LUT(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), _LOG_GREY), (3, 3), 0.7)
    return _directions(grey, grey if depth is None else depth)


def best_likeness(photo: Array, render: Array, depth: Array, size: tuple[int, int]) -> float:
    """How well edges correlate at a small `size`, in the best third of the render. People hide more."""
    photo, render, known = (
        cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in (photo, render, np.sign(depth))
    )
    render = (render / (known[..., None] + 1e-3)).astype(np.uint8)
    seen, wanted = (edge_directions(image, np.floor(known + 0.3)) for image in (photo, render))
    both, first, second = (
        cv2.resize(product.sum(axis=1), _REGIONS, interpolation=cv2.INTER_AREA).ravel()
        for product in (seen * wanted, seen * seen, wanted * wanted)
    )
    correlations = np.sort(both / np.sqrt(first * second + 0.003))
    return float(correlations[-max(3, round((second > _BLANK).sum() / 3)) :].mean())


@kernel
def _directions(grey: Array, depth: Array) -> Array:
    edges = np.zeros((len(grey), 2, grey.shape[1]), np.float32)
    for y in range(1, len(grey) - 1):
        for x in range(1, grey.shape[1] - 1):
            rising, falling = grey[y - 1, x + 1] - grey[y + 1, x - 1], grey[y + 1, x + 1] - grey[y - 1, x - 1]
            across = 2 * (grey[y, x + 1] - grey[y, x - 1]) + falling + rising
            down = 2 * (grey[y + 1, x] - grey[y - 1, x]) + falling - rising
            if min(depth[y - 1, x - 1], depth[y - 1, x + 1], depth[y + 1, x - 1], depth[y + 1, x + 1]) > 0:
                length = np.sqrt(across * across + down * down + (8 * _FAINT) ** 2)
                edges[y, 0, x], edges[y, 1, x] = across / length, down / length
    return edges

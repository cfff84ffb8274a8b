"""Images as flat arrays of 32-bit pixels, with room for the last row's last vector to run over."""

import cv2
import numpy as np
from numpy.typing import DTypeLike

from scanpose.geometry import Array
from scanpose.runtime.simd import LANES


def flat(image: Array, dtype: DTypeLike) -> Array:
    padded = np.empty(image.size + LANES, dtype)
    padded[: image.size], padded[image.size :] = image.ravel(), 0
    return padded


def pack(colour: Array) -> Array:
    packed = np.empty(colour.size // 3 + LANES, np.int32)
    cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA, packed[:-LANES].view(np.uint8).reshape(*colour.shape[:2], 4))
    return packed


def unpack(packed: Array, shape: tuple[int, ...]) -> Array:
    return cv2.cvtColor(packed[:-LANES].view(np.uint8).reshape(*shape, 4), cv2.COLOR_RGBA2RGB)

"""Materials, and the generated textures of walls."""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator

from scanpose.geometry import Array

Colour: TypeAlias = tuple[float, float, float]
"""sRGB, 0 to 255"""


@dataclass(frozen=True)
class Material:
    colour: Colour = (255, 255, 255)
    texture: bytes | None = None
    tile: float | None = None
    """Metres between the texture's repeats. Without it, the texture is stretched over the shape."""
    gloss: float = 0.0
    """0 to 1: how much of the surroundings shows as highlights."""
    mottle: float = 0.0
    """The strength of patches in the colour. Unlike a tiled texture, they never repeat."""
    glows: bool = False


def encode(pixels: Array) -> bytes:
    """Encode (H, W, 3) RGB values of 0 to 255 as a JPEG texture."""
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(np.clip(pixels, 0, 255), np.uint8), quality=90))


def shade(colour: Colour, factor: float) -> Colour:
    red, green, blue = (min(255.0, channel * factor) for channel in colour)
    return red, green, blue


def vary(colour: Colour, rng: Generator, spread: float) -> Colour:
    red, green, blue = np.clip(rng.normal(colour, spread), 0, 255).tolist()
    return red, green, blue


def clouds(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int], octaves: int = 5) -> Array:
    """(H, W) fractal noise within about ±1, with (down, across) `cells` at its coarsest."""
    total = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        rows, columns = (count * 2**octave + 1 for count in cells)
        detail = rng.standard_normal((rows, columns), np.float32) * (0.4 * 0.58**octave)
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC) + detail
    return cv2.resize(total, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


@cache
def wall_texture(finish: str) -> bytes:
    """A near-white tile of `plaster`, `linen`, `stripes` or `damask`, to be tinted by a material's colour."""
    rng, size = np.random.default_rng(0), 256
    x, y = np.meshgrid(*[np.arange(size) * (4 * np.pi / size)] * 2)
    petals = np.cos(x) + np.cos(y) + 0.55 * np.cos(4 * x) * np.cos(3 * y)
    petals += 0.4 * np.cos(2 * x) * np.cos(7 * y)
    patterns = {
        "plaster": 0.0,
        "linen": rng.normal(0, 2, (size, 1)) + rng.normal(0, 2, size),
        "stripes": 5 * np.tanh(5 * np.sin(2 * x)),
        "damask": 7 * np.tanh(6 * (np.abs(petals) - 0.75)),
    }
    grey = 243 + patterns[finish] + rng.normal(0, 2.2, (size, size))
    return encode(np.dstack([grey] * 3))

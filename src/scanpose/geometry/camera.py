"""Camera intrinsics and lenses."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from scanpose.geometry import lenses
from scanpose.geometry.arrays import Array
from scanpose.runtime.errors import ScanposeError, choose

_OUT_OF_VIEW = -1e9
_COEFFICIENTS = {"pinhole": (0,), "radial": (4, 5, 8), "fisheye": (4,)}


@dataclass(frozen=True)
class Camera:
    """A camera's intrinsics and lens. Its axes are x right, y down and z forward.

    Args:
        width, height: The image's size in pixels.
        fx, fy: The focal length in pixels.
        cx, cy: The principal point. Pixel centres lie on integers.
        lens: `pinhole`, or one of OpenCV's `radial` and `fisheye` models.
        distortion: In OpenCV's order: k1, k2, p1, p2[, k3[, k4, k5, k6]] if radial, and k1 to k4 if fisheye.

    Example:
        >>> Camera.from_fov(640, 480, 90).project((0, 0, 2)).tolist()
        [319.5, 239.5]
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    lens: Literal["pinhole", "radial", "fisheye"] = "pinhole"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(np.ravel(self.distortion).astype(float).tolist()))
        if len(self.distortion) not in choose("lens", self.lens, _COEFFICIENTS):
            raise ScanposeError(
                f"A {self.lens} lens has no {len(self.distortion)} distortion coefficients. "
                "Give 4, 5 or 8 with lens='radial', or 4 with lens='fisheye'."
            )
        finite = all(map(math.isfinite, (self.fx, self.fy, self.cx, self.cy, *self.distortion)))
        if not finite or min(self.width, self.height, self.fx, self.fy) <= 0:
            raise ScanposeError(f"{self} is no camera. Give a positive size and focal length, in pixels.")

    @classmethod
    def from_fov(cls, width: int = 640, height: int = 480, fov: float = 60.0) -> Camera:
        """A centred pinhole camera of `width` x `height` pixels, that sees `fov` degrees across its width."""
        if not 1 <= fov <= 170:
            raise ScanposeError(f"A field of view of {fov:g}° is out of range. Give 1 to 170 degrees.")
        return cls.from_focal(width, height, width / 2 / math.tan(math.radians(fov) / 2))

    @classmethod
    def from_focal(cls, width: int, height: int, focal: float) -> Camera:
        """A centred pinhole camera of `width` x `height` square pixels, with a `focal` length in pixels."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Array:
        """The (3, 3) calibration matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def resized(self, width: int, height: int) -> Camera:
        """The same view at a resolution of `width` x `height` pixels."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Camera(width, height, self.fx * across, self.fy * down, cx, cy, self.lens, self.distortion)

    def quarter_turned(self) -> Camera:
        """The camera of the image after a quarter turn anticlockwise."""
        distortion = self.distortion
        if self.lens == "radial":
            k1, k2, p1, p2, *others = distortion
            distortion = (k1, k2, -p2, p1, *others)
        intrinsics = self.fy, self.fx, self.cy, self.width - 1 - self.cx
        return Camera(self.height, self.width, *intrinsics, self.lens, distortion)

    def through(self, x: float, y: float) -> Camera:
        """A pinhole camera of only the pixel (`x`, `y`). Rendering through it casts one ray."""
        across, down, _ = self.unproject((x, y)).tolist()
        return Camera(1, 1, self.fx, self.fy, -across * self.fx, -down * self.fy)

    def project(self, points: ArrayLike) -> Array:
        """(..., 3) points in the camera's frame to (..., 2) pixels, through the lens.

        A point that the lens cannot show, such as one behind it, lands far outside the image.
        """
        points = np.asarray(points, float)
        if self.lens == "pinhole" or not points.size:
            coordinates = points[..., :2] / np.maximum(points[..., 2:], 1e-9)
            coordinates[points[..., 2] <= 0] = _OUT_OF_VIEW
        else:
            distort = lenses.distort_radial if self.lens == "radial" else lenses.distort_fisheye
            coordinates = distort(points.reshape(-1, 3), self.distortion).reshape(*points.shape[:-1], 2)
            coordinates[np.isnan(coordinates)] = _OUT_OF_VIEW
        return np.asarray(coordinates * (self.fx, self.fy) + (self.cx, self.cy))

    def unproject(self, pixels: ArrayLike, depth: ArrayLike = 1.0) -> Array:
        """(..., 2) pixels to (..., 3) points at `depth` metres along the optical axis, through the lens.

        NaN where the lens shows nothing, and where a fisheye looks backwards: `rays` covers that too.
        """
        points = self._directions(pixels)
        if self.lens == "fisheye":
            points /= np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        return np.asarray(points * np.asarray(depth)[..., None])

    def rays(self, pixels: ArrayLike) -> Array:
        """(..., 2) pixels to (..., 3) unit directions in the camera's frame. NaN outside the lens."""
        directions = self._directions(pixels)
        return np.asarray(directions / np.linalg.norm(directions, axis=-1, keepdims=True))

    @lru_cache(maxsize=16)  # noqa: B019 (a camera is a small value)
    def image_rays(self) -> Array:
        """The (H, W, 3) float32 `rays` of all pixels. The array is shared, so do not change it."""
        return self.rays(pixel_grid(self.width, self.height)).astype(np.float32)

    def _directions(self, pixels: ArrayLike) -> Array:
        coordinates = np.subtract(pixels, (self.cx, self.cy)) / (self.fx, self.fy)
        shape = coordinates.shape[:-1]
        if self.lens == "pinhole" or not coordinates.size:
            return np.concatenate([coordinates, np.ones((*shape, 1))], axis=-1)
        undistort = lenses.undistort_radial if self.lens == "radial" else lenses.undistort_fisheye
        return undistort(coordinates.reshape(-1, 2), self.distortion).reshape(*shape, 3)


ONE_RAY = Camera(1, 1, 500.0, 500.0, 0.0, 0.0)
"""Rendering through this casts a ray along the optical axis."""


def pixel_grid(width: int, height: int, step: int = 1) -> Array:
    """(rows, columns, 2) the x and y of every `step`-th pixel of an image."""
    return np.stack(np.meshgrid(np.arange(0, width, step), np.arange(0, height, step)), axis=-1)


def same_aspect(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one (width, height) is the other at another resolution, to within a pixel's rounding."""
    return abs(size[0] * other[1] - size[1] * other[0]) <= max(*size, *other)

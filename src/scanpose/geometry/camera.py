"""Camera intrinsics."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.runtime.errors import ScanposeError, choose

_COEFFICIENTS = {"pinhole": (0,), "radial": (4, 5, 8), "fisheye": (4,)}


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. Pixel centres lie on integers.

    `distortion` is in OpenCV's order: k1, k2, p1, p2[, k3[, k4, k5, k6]] for a `radial` lens, and
    k1 to k4 for a `fisheye` one.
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
        """A centred pinhole camera that sees `fov` degrees across its width."""
        if not 1 <= fov <= 170:
            raise ScanposeError(f"A field of view of {fov:g}° is out of range. Give 1 to 170 degrees.")
        return cls.from_focal(width, height, width / 2 / math.tan(math.radians(fov) / 2))

    @classmethod
    def from_focal(cls, width: int, height: int, focal: float) -> Camera:
        """A centred pinhole camera with square pixels."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Array:
        """(3, 3)"""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def resized(self, width: int, height: int) -> Camera:
        """The same view at another resolution."""
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def through(self, x: float, y: float) -> Camera:
        """A pinhole camera of only this pixel. Rendering through it casts one ray."""
        return Camera(1, 1, self.fx, self.fy, self.cx - x, self.cy - y)

    def project(self, points: Array) -> Array:
        """(..., 3) points in the camera's frame to (..., 2) undistorted pixels; far outside if behind it."""
        depth = np.maximum(points[..., 2:], 1e-9)
        return np.asarray(points[..., :2] / depth * (self.fx, self.fy) + (self.cx, self.cy))

    def unproject(self, pixels: Array, depth: Array | float = 1.0) -> Array:
        """(..., 2) undistorted pixels to (..., 3) points at that depth along the optical axis."""
        rays = np.ones((*pixels.shape[:-1], 3))
        rays[..., :2] = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.asarray(rays * np.asarray(depth)[..., None])


ONE_RAY = Camera(1, 1, 500.0, 500.0, 0.0, 0.0)
"""Rendering through this casts a ray along the optical axis."""


def same_aspect(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one (width, height) is the other at another resolution, to within a pixel's rounding."""
    return abs(size[0] * other[1] - size[1] * other[0]) <= max(*size, *other)

"""A photo made ready for matching: undistorted, at the working size, and as a grey pyramid."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from scanpose.geometry import Array, Camera, Pose, PosedImage
from scanpose.localization.patches import BORDER
from scanpose.localization.space import EYE_LEVEL

WORKING_SIDE = 640
LEVELS = 4
_MULTIPLE = 2 ** (LEVELS - 1)
_WIDEST = 1.3
"""The tangent of half the widest view kept from a distorted lens, about 105° in all."""


@dataclass(frozen=True, eq=False)
class Query:
    colour: Array
    """(H, W, 3) uint8, with sides that halve exactly down the pyramid"""
    camera: Camera
    body_from_camera: Pose
    height: float
    """how far above the floor the camera probably is"""

    @classmethod
    def from_photo(cls, pixels: Array, camera: Camera, mount: Pose | None) -> "Query":
        """`camera` may describe the same picture at another resolution."""
        shrink = min(1.0, WORKING_SIDE / max(pixels.shape[:2]))
        height, width = (max(round(side * shrink), _MULTIPLE) for side in pixels.shape[:2])
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        camera = camera.resized(width, height)
        if camera.lens != "pinhole":
            camera, sources, fractions = _undistortion(camera)
            pixels = cv2.remap(pixels, sources, fractions, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if mount:  # The map knows only upright views.
            upright = PosedImage(pixels, camera, mount).upright()
            pixels, camera, mount = upright.pixels, upright.camera, upright.pose
        height, width = (side - side % _MULTIPLE for side in pixels.shape[:2])
        above_floor = mount.position[2] if mount and mount.position[2] > 0.1 else EYE_LEVEL
        camera = replace(camera, width=width, height=height)
        return cls(pixels[:height, :width], camera, mount or Pose.identity(), above_floor)

    def scaled(self, side: int) -> tuple[Array, Camera]:
        """The picture with a longer side of `side` pixels, and its camera."""
        size = self.camera.width, self.camera.height
        width, height = (max(round(length * side / max(size)), 1) for length in size)
        picture = cv2.resize(self.colour, (width, height), interpolation=cv2.INTER_AREA)
        return picture, self.camera.resized(width, height)

    def camera_at(self, level: int) -> Camera:
        return self.camera.resized(self.camera.width >> level, self.camera.height >> level)

    @cached_property
    def pyramid(self) -> list[Array]:
        """Smoothed and padded grey images, from the working size down."""
        levels = [to_grey(self.colour)]
        while len(levels) < LEVELS:
            levels.append(halve(levels[-1]))
        return [cv2.copyMakeBorder(smooth(grey), *(BORDER,) * 4, cv2.BORDER_REPLICATE) for grey in levels]


def to_grey(colour: Array) -> Array:
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def smooth(image: Array) -> Array:
    """Takes out the sensor's noise and the render's jagged edges."""
    return cv2.GaussianBlur(image, (3, 3), 0.7)


@lru_cache(maxsize=32)
def _undistortion(camera: Camera) -> tuple[Camera, Array, Array]:
    """A pinhole camera that sees only what the lens does, and where each of its pixels comes from."""
    size, distortion = (camera.width, camera.height), np.array(camera.distortion)
    sides = np.array([[0, camera.cy], [size[0] - 1, camera.cy], [camera.cx, 0], [camera.cx, size[1] - 1]])
    model = cv2.fisheye if camera.lens == "fisheye" else cv2
    reach = np.abs(model.undistortPoints(sides[None], camera.matrix, distortion)).reshape(4, 2).max(axis=1)
    reach = np.minimum(reach, _WIDEST)
    focal = max(size[0] / 2 / reach[:2].min(), size[1] / 2 / reach[2:].min())
    pinhole = Camera.from_focal(*size, focal)
    sources, fractions = model.initUndistortRectifyMap(
        camera.matrix, distortion, np.eye(3), pinhole.matrix, size, cv2.CV_16SC2
    )
    return pinhole, sources, fractions

"""A photo made ready for matching: undistorted, at the working size, and as a grey pyramid."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from scanpose.geometry import Array, Camera, Pose, PosedImage
from scanpose.geometry.camera import pixel_grid
from scanpose.localization import thresholds
from scanpose.localization.patches import BORDER
from scanpose.photos.shots import WORKING_SIDE

LEVELS = 4
_MULTIPLE = 2 ** (LEVELS - 1)


@dataclass(frozen=True, eq=False)
class Query:
    """One camera's photo, through a pinhole camera."""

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
            camera, sources = _undistortion(camera)
            pixels = cv2.remap(pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if mount:  # The map knows only upright views.
            upright = PosedImage(pixels, camera, mount).upright()
            pixels, camera, mount = upright.pixels, upright.camera, upright.pose
        height, width = (side - side % _MULTIPLE for side in pixels.shape[:2])
        above_floor = mount.position[2] if mount and mount.position[2] > 0.1 else thresholds.EYE_LEVEL
        camera = replace(camera, width=width, height=height)
        return cls(pixels[:height, :width], camera, mount or Pose.identity(), above_floor)

    def scaled(self, side: int) -> tuple[Array, Camera]:
        """The picture with a longer side of `side` pixels, and its camera."""
        size = self.camera.width, self.camera.height
        width, height = (max(round(length * side / max(size)), 1) for length in size)
        picture = cv2.resize(self.colour, (width, height), interpolation=cv2.INTER_AREA)
        return picture, self.camera.resized(width, height)

    def camera_at(self, level: int) -> Camera:
        """The camera of a pyramid level."""
        return self.camera.resized(self.camera.width >> level, self.camera.height >> level)

    @cached_property
    def pyramid(self) -> list[Array]:
        """Smoothed and padded grey images, from the working size down."""
        levels = [to_grey(self.colour)]
        while len(levels) < LEVELS:
            levels.append(halve(levels[-1]))
        return [cv2.copyMakeBorder(smooth(grey), *(BORDER,) * 4, cv2.BORDER_REPLICATE) for grey in levels]


def to_grey(colour: Array) -> Array:
    """(H, W, 3) uint8 RGB to (H, W) float32 grey levels."""
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def smooth(image: Array) -> Array:
    """Takes out the sensor's noise and the render's jagged edges."""
    return cv2.GaussianBlur(image, (3, 3), 0.7)


@lru_cache(maxsize=32)
def _undistortion(camera: Camera) -> tuple[Camera, Array]:
    """A pinhole camera that sees only what the lens does, and where each of its pixels comes from."""
    width, height = camera.width, camera.height
    sides = [(0, camera.cy), (width - 1, camera.cy), (camera.cx, 0), (camera.cx, height - 1)]
    slopes = np.fmin(np.abs(camera.unproject(sides)[:, :2]).max(axis=1), thresholds.WIDEST_SLOPE)
    pinhole = Camera.from_focal(width, height, max(width / slopes[:2].min(), height / slopes[2:].min()) / 2)
    sources = camera.project(pinhole.unproject(pixel_grid(width, height))).astype(np.float32)
    return pinhole, sources

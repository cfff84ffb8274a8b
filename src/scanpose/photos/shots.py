"""One camera's image, as every method takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scanpose.formats.photos import Photo
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.camera import same_aspect
from scanpose.runtime.errors import ScanposeError

WORKING_SIDE = 640
"""Pixels along the longer side to which photos are reduced. Scans hold no finer detail."""
_USUAL_FOV = 66.0
"""Degrees across the longer side of a phone's main camera."""


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera's image, with what is known of that camera.

    Args:
        pixels: (H, W, 3) uint8 RGB.
        camera: The calibration, at any resolution of the same aspect. None has the focal length estimated.
        vehicle_from_camera: The mount, from a vehicle's origin on the floor. Poses are then the vehicle's.
        exact_focal: False takes the camera as a hint: its focal length and centre are fitted to the photo.

    Example:
        >>> localizer.locate([Shot(front, camera, vehicle_from_front), Shot(rear, camera, vehicle_from_rear)])
    """

    pixels: Array
    camera: Camera | None = None
    vehicle_from_camera: Pose | None = None
    exact_focal: bool = True

    @classmethod
    def from_photo(
        cls,
        photo: Photo,
        camera: Camera | None = None,
        *,
        fov: float | None = None,
        mount: Pose | None = None,
        exact_focal: bool = True,
    ) -> "Shot":
        """A decoded photo, whose camera is the first known of `camera`, `fov` and its EXIF focal length.

        `fov` is in degrees across the width. It is seldom exact, so like EXIF it is only a hint.
        `mount` is `vehicle_from_camera`, and `exact_focal` applies to `camera`.
        """
        assert photo.pixels is not None
        if camera:
            return cls(photo.pixels, camera, mount, exact_focal)
        if fov is not None:
            camera = Camera.from_fov(*photo.size, fov)
        elif photo.focal:
            camera = Camera.from_focal(*photo.size, photo.focal)
        return cls(photo.pixels, camera, mount, exact_focal=False)

    @property
    def likely_camera(self) -> Camera:
        """The camera at the size of `pixels`, or a usual phone's if none is known."""
        height, width = self.pixels.shape[:2]
        if self.camera:
            return self.camera.resized(width, height)
        return Camera.from_focal(width, height, Camera.from_fov(max(width, height), fov=_USUAL_FOV).fx)

    @cached_property
    def is_panorama(self) -> bool:
        """Whether it is an equirectangular 360° picture: 2:1, uncalibrated, and closed as a sphere is."""
        if self.pixels.shape[1] != 2 * len(self.pixels) or (self.camera and self.exact_focal):
            return False
        around_seam = self.pixels[:, [-2, -1, 0, 1]].astype(float)
        before, seam, after = np.abs(np.diff(around_seam, axis=1)).mean(axis=(0, 2))
        rows = 0, len(self.pixels) // 2, -1
        zenith, horizon, nadir = (self.pixels[row].std(axis=0).sum() for row in rows)
        # The black bars of a phone's screenshot meet too, but they have no texture.
        return bool(seam < 2 * (before + after) and max(zenith, nadir) < 0.2 * horizon)

    @property
    def body_from_camera(self) -> Pose:
        """The mount, or the identity for a camera that is located by itself."""
        return self.vehicle_from_camera or Pose.identity()


def as_shots(photo: Array | Sequence[Shot], camera: Camera | None) -> Sequence[Shot]:
    """An array of pixels with its camera, or shots, checked and as a list."""
    shots = [Shot(photo, camera)] if isinstance(photo, np.ndarray) else photo
    if not isinstance(shots, Sequence) or not shots or not all(isinstance(shot, Shot) for shot in shots):
        raise ScanposeError(
            "Give a photo as an array of pixels, or a list of Shots. For files, use scanpose.locate."
        )
    for shot in shots:
        pixels = shot.pixels
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ScanposeError(
                f"A photo is a (height, width, 3) uint8 RGB array, not {pixels.shape} {pixels.dtype}."
            )
        height, width = pixels.shape[:2]
        if shot.camera and not same_aspect((width, height), (shot.camera.width, shot.camera.height)):
            raise ScanposeError(
                f"The photo is {width}x{height}, but its camera is {shot.camera.width}x{shot.camera.height}, "
                "another aspect. Give the camera of this crop and orientation."
            )
    if len(shots) > 1 and not all(shot.camera and shot.vehicle_from_camera for shot in shots):
        raise ScanposeError(
            "Each camera of a rig needs its mount and its focal length. "
            "Add fx,fy,cx,cy to the rig table, or give `camera` or `fov`."
        )
    return shots

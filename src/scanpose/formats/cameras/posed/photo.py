"""One posed photo, as a file and decoded."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from scanpose.formats.cameras.calibration import Cameras
from scanpose.formats.files import file_digest
from scanpose.formats.photos import read_still
from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.errors import ScanposeError

OPENGL_AXES = Pose(np.diag([1.0, -1.0, -1.0]), np.zeros(3))
"""Between our camera axes and x right, y up, z backwards. It is its own inverse."""

_QUARTER_TURN = Pose(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), np.zeros(3))
_EXIF_TURNS = {8: 1, 3: 2, 6: 3}
"""Anticlockwise quarter turns from the stored pixels to the upright ones."""


@dataclass(frozen=True, eq=False)
class PosedPicture:
    pixels: Array
    """(H, W, 3) uint8 RGB"""
    camera: Camera
    pose: Pose

    def turned(self, turns: int) -> PosedPicture:
        """The same rays, with the picture turned anticlockwise by quarters."""
        camera, pose = self.camera, self.pose
        for _ in range(turns % 4):
            distortion = camera.distortion
            if camera.lens == "radial":
                distortion = (*distortion[:2], -distortion[3], distortion[2], *distortion[4:])
            intrinsics = camera.fy, camera.fx, camera.cy, camera.width - 1 - camera.cx
            camera = Camera(camera.height, camera.width, *intrinsics, camera.lens, distortion)
            pose = pose @ _QUARTER_TURN
        return PosedPicture(np.ascontiguousarray(np.rot90(self.pixels, turns)), camera, pose)

    def upright(self) -> PosedPicture:
        """Turned so that +Z is at the top. A view straight up or down stays as it is."""
        right, down, _ = self.pose.rotation[2]
        turns = round(np.arctan2(right, -down) / (np.pi / 2)) if np.hypot(right, down) > 0.2 else 0
        return self.turned(turns) if turns else self


@dataclass(frozen=True, eq=False)
class PosedPhoto:
    name: str
    path: Path
    pose: Pose
    """From the camera to the source's frame."""
    cameras: Cameras
    ignores_exif: bool = False
    """Whether the pose and the calibration are for the pixels as they are stored, not as they are shown."""
    time: float | None = None

    def moved(self, pose: Pose) -> PosedPhoto:
        return replace(self, pose=pose)

    def digest(self) -> str:
        return file_digest(self.path)

    def load(self, longest_side: int | None = None) -> PosedPicture:
        """The pixels as a viewer shows them, with the camera and the pose that go with those."""
        still = read_still(self.path, self.name, longest_side)
        if still.pixels is None:
            raise ScanposeError(still.problem)
        turns = self._exif_turns(still.size)
        size = (still.size[1], still.size[0]) if turns % 2 else still.size
        pixels = np.rot90(still.pixels, -turns)
        camera = self.cameras.for_photo(self.name, size).resized(pixels.shape[1], pixels.shape[0])
        return PosedPicture(pixels, camera, self.pose).turned(turns)

    def _exif_turns(self, shown: tuple[int, int]) -> int:
        if not self.ignores_exif:
            return 0
        with Image.open(self.path) as image:
            turns = _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), 0)
        # Some programs that write COLMAP's format do turn the photos first, which the aspect betrays.
        return turns if turns == 2 or self.cameras.calibration(self.name).fits((shown[1], shown[0])) else 0

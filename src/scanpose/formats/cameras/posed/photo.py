"""One posed photo, as a file and decoded."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from scanpose.formats.cameras.calibration import Cameras
from scanpose.formats.files import file_digest
from scanpose.formats.photos import read_still
from scanpose.geometry import Pose, PosedImage
from scanpose.runtime.errors import ScanposeError

OPENGL_AXES = Pose(np.diag([1.0, -1.0, -1.0]), np.zeros(3))
"""Between our camera axes and x right, y up, z backwards. It is its own inverse."""

_EXIF_TURNS = {8: 1, 3: 2, 6: 3}
"""Anticlockwise quarter turns from the stored pixels to the upright ones."""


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

    def load(self, longest_side: int | None = None) -> PosedImage:
        """The pixels as a viewer shows them, with the camera and the pose that go with those."""
        still = read_still(self.path, self.name, longest_side)
        if still.pixels is None:
            raise ScanposeError(still.problem)
        turns = self._exif_turns(still.size)
        size = (still.size[1], still.size[0]) if turns % 2 else still.size
        pixels = np.rot90(still.pixels, -turns)
        camera = self.cameras.for_photo(self.name, size).resized(pixels.shape[1], pixels.shape[0])
        return PosedImage(pixels, camera, self.pose).turned(turns)

    def _exif_turns(self, shown: tuple[int, int]) -> int:
        if not self.ignores_exif:
            return 0
        with Image.open(self.path) as image:
            turns = _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), 0)
        # Some programs that write COLMAP's format do turn the photos first, which the aspect betrays.
        return turns if turns == 2 or self.cameras.calibration(self.name).fits((shown[1], shown[0])) else 0

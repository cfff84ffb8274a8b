"""Rigs: several cameras fixed to one vehicle."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanpose.formats.cameras import Cameras
from scanpose.formats.cameras.table import INTRINSICS, calibration_columns, camera_cells
from scanpose.formats.folders import PathLike
from scanpose.formats.poses import POSITION, QUATERNION, pose_columns
from scanpose.formats.tables import read_table, write_table
from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError


@dataclass(frozen=True)
class Rig:
    path: Path
    mounts: dict[str, Pose]
    """`vehicle_from_camera` by camera, which is the name of the folder that holds its photos."""
    cameras: dict[str, Cameras]
    """Each camera's calibration; empty if the table gives none."""

    def split(self, name: str) -> tuple[str, str]:
        """A photo's camera, and its name without that folder, which simultaneous photos share."""
        *folders, file = name.split("/")
        for depth, folder in reversed(list(enumerate(folders))):
            if folder in self.mounts:
                return folder, "/".join([*folders[:depth], *folders[depth + 1 :], file])
        raise ScanposeError(
            f"'{name}' is in none of the camera folders of {self.path} ({', '.join(self.mounts)}). "
            "Give the folder that holds those."
        )

    def for_photo(self, name: str, size: tuple[int, int]) -> Camera | None:
        """The camera in the pixels of a photo of this (width, height), if the table gives intrinsics."""
        cameras = self.cameras.get(self.split(name)[0])
        return None if cameras is None else cameras.for_photo(name, size)


def read_rig(path: PathLike) -> Rig:
    """Read a table of `camera,x,y,z,qw,qx,qy,qz`, with the camera table's columns if they are known."""
    path = Path(path)
    table = read_table(path, ("camera", *POSITION, *QUATERNION))
    if not len(table):
        raise ScanposeError(f"{path} has a header but no rows. Add a row for each camera.")
    names = [name.rstrip("/") for name in table.paths("camera")]
    table.refuse(np.array([not name or "/" in name for name in names]), "camera must be one folder's name.")
    table.refuse_repeats(names, "the camera")
    mounts = dict(zip(names, map(Pose.from_wxyz, *pose_columns(table)), strict=True))
    if not any(column in table and any(table.texts(column)) for column in INTRINSICS):
        return Rig(path, mounts, {})
    cameras = [Cameras(path, {}, calibration) for calibration in calibration_columns(table)]
    return Rig(path, mounts, dict(zip(names, cameras, strict=True)))


def write_rig(path: Path, mounts: dict[str, Pose], cameras: list[Camera]) -> None:
    header, lenses = camera_cells(cameras)
    rows = (
        [name, *(np.append(mount.position, mount.wxyz).round(9) + 0.0).tolist(), *lens]
        for (name, mount), lens in zip(mounts.items(), lenses, strict=True)
    )
    write_table(path, ["camera", *POSITION, *QUATERNION, *header], rows)

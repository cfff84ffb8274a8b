"""Other projects' pose files, told apart by their contents.

They are tables, which `tables` reads already. evo, the usual reader, is under the GPL.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.formats import numerals
from scanpose.formats.cameras.colmap import MODEL_FILES, find_model, read_colmap_poses
from scanpose.formats.files import read_text
from scanpose.formats.folders import PathLike
from scanpose.formats.poses import POSITION, QUATERNION, PoseTable, are_rotations, parse_poses, pose_columns
from scanpose.formats.tables import MAX_BYTES, Table, parse_table
from scanpose.geometry import Pose
from scanpose.runtime.errors import ScanposeError

CAMBRIDGE_HEADER = "Visual Landmark Dataset V1\nImageFile, Camera Position [X Y Z W P Q R]\n\n"
_LISTED = ("image", *POSITION, *QUATERNION)
_EUROC = ("time", *(f"p_RS_R_{axis}" for axis in "xyz"), *(f"q_RS_{axis}" for axis in "wxyz"))
_KITTI = [f"m{number}" for number in range(12)]


def read_trajectory(path: PathLike) -> PoseTable:
    """A pose table, or a TUM, KITTI, EuRoC, COLMAP, Cambridge Landmarks or Warehouse file."""
    poses = _read(Path(path))
    if not len(poses):
        raise ScanposeError(f"{path} holds no poses. Give a file with at least one.")
    return poses


def _read(path: Path) -> PoseTable:
    if path.is_dir() and (path / "frames.csv").is_file():
        path = path / "frames.csv"
    folder = path if path.is_dir() else path.parent
    if (path.is_dir() or path.name in MODEL_FILES) and (model := find_model(folder)):
        posed = read_colmap_poses(model)
        return PoseTable.from_poses([pose for pose, _ in posed.values()], list(posed))
    text = read_text(path, MAX_BYTES)
    head = text[:4000]
    words = next((line.split() for line in head.splitlines() if line.strip() and line[0] != "#"), [])
    numeric = [bool(numerals.PLAIN.fullmatch(word)) for word in words]
    if "p_RS_R_x" in head:
        return _euroc(parse_table(path, text, _EUROC))
    if header := re.search(r"ImageFile.*", head):
        poses = _listed(path, "\n" * head.count("\n", 0, header.end()) + text[header.end() :])
        # Cambridge's position is the camera's centre, but its quaternion turns the world into the camera.
        return replace(poses, wxyz=poses.wxyz * (1, -1, -1, -1))
    if numeric == [True] * 12:
        return _kitti(parse_table(path, text, _KITTI, _KITTI))
    if numeric == [False] + [True] * 7:
        if not re.search(r"cam\d", words[0]):
            raise ScanposeError(
                f"{path} lists a name and seven numbers with no header, which several formats do. "
                f"Add a first line that names its columns, such as: {' '.join(_LISTED)}"
            )
        return _warehouse(path, text)
    return parse_poses(path, text)


def _listed(path: Path, text: str) -> PoseTable:
    table = parse_table(path, text, _LISTED, _LISTED)
    return PoseTable(*pose_columns(table), table.paths("image"))


def _warehouse(path: Path, text: str) -> PoseTable:
    """The quaternions are level, with z up. The camera is taken to look along their x."""
    poses = _listed(path, text)
    forward = Rotation.from_matrix(Pose.from_angles((0, 0, 0), 0).rotation)
    cameras = Rotation.from_quat(poses.wxyz, scalar_first=True) * forward
    clocks = [re.search(r"-(\d\d)_(\d\d)_(\d\d\.\d+)_", name) for name in poses.images or []]
    times = [np.dot(list(map(float, one.groups())), (3600, 60, 1)) if one else np.nan for one in clocks]
    wxyz = cameras.as_quat(canonical=True, scalar_first=True)
    return PoseTable(poses.positions, wxyz, poses.images, np.array(times) if any(clocks) else None)


def _euroc(table: Table) -> PoseTable:
    ours = dict(zip(map(table.position, _EUROC), ("time", *POSITION, *QUATERNION), strict=True))
    renamed = replace(table, titles=[ours.get(column, "") for column in range(len(table.titles))])
    return PoseTable(*pose_columns(renamed), times=renamed.numbers("time")[:, 0] / 1e9)


def _kitti(table: Table) -> PoseTable:
    """KITTI has neither names nor times, so rows are named by their number."""
    matrices = table.numbers(*_KITTI).reshape(-1, 3, 4)
    table.refuse(~are_rotations(matrices[..., :3]), "this is no pose. Give 3x4 matrices.")
    wxyz = Rotation.from_matrix(matrices[..., :3]).as_quat(canonical=True, scalar_first=True)
    return PoseTable(matrices[..., 3], wxyz, [f"row {row}" for row in range(1, len(table) + 1)])

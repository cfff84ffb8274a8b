"""Finding the frames of other projects' datasets."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpose.formats.files import read_text
from scanpose.formats.names import inner_path
from scanpose.formats.numerals import measurable
from scanpose.formats.photos.inputs import in_natural_order
from scanpose.formats.poses import are_rotations
from scanpose.formats.trajectories import read_trajectory
from scanpose.geometry import Pose
from scanpose.runtime.errors import ScanposeError

_LARGEST_LIST = 500_000_000
_KINECT_FOCAL = 585.0
_NVM_CAMERA = re.compile(r"\S+\.(?:jpg|png)\s+([1-9]\d{0,5}(?:\.\d*)?)\s")


class Frame(NamedTuple):
    image: str
    """relative to the folder"""
    site_from_camera: Pose
    walk: str
    time: float | None = None
    split: str | None = None
    camera: str | None = None
    depth: Path | None = None


Layout = tuple[list[Frame], float | None]
"""A folder's frames, and their focal length in pixels if it is known."""


def seven_scenes(folder: Path) -> Layout:
    splits = {
        int(number): part.lower()
        for part in ("Train", "Test")
        if (file := folder / f"{part}Split.txt").is_file() and file.stat().st_size
        for number in re.findall(r"\d+", read_text(file, _LARGEST_LIST))
    }
    frames = []
    for file in in_natural_order([*folder.glob("seq-*/frame-*.pose.txt"), *folder.glob("frame-*.pose.txt")]):
        stem = file.relative_to(folder).as_posix().removesuffix(".pose.txt")
        depth = folder / f"{stem}.depth.png"
        split = splits.get(int(re.sub(r"\D", "", file.parent.name) or 0))
        frames.append(Frame(f"{stem}.color.png", _matrix(file), file.parent.name, None, split, None, depth))
    return frames, _KINECT_FOCAL


def _matrix(file: Path) -> Pose:
    try:
        matrix = np.array(read_text(file, 10_000).split(), float).reshape(4, 4)
    except ValueError:
        matrix = np.zeros((4, 4))
    if not (measurable(matrix.flat) and are_rotations(matrix[:3, :3])):
        raise ScanposeError(f"{file} is not a 4x4 pose. Copy it again, or remove that frame's files.")
    return Pose(matrix[:3, :3], matrix[:3, 3])


def cambridge(folder: Path) -> Layout:
    lists = [(file, part) for part in ("train", "test") if (file := folder / f"dataset_{part}.txt").is_file()]
    frames = [frame._replace(split=part) for file, part in lists for frame in _listed(folder, file)]
    focals = []
    if (model := folder / "reconstruction.nvm").is_file():
        with model.open(encoding="utf-8", errors="replace") as lines:
            focals = [float(line[1]) for line in map(_NVM_CAMERA.match, lines) if line]
    return frames, float(np.median(focals)) if focals else None


def warehouse(folder: Path) -> Layout:
    """Read Fraunhofer's Warehouse lists. They overlap, so each image is taken once."""
    frames = {}
    for file in in_natural_order(list(folder.rglob("*.txt"))):
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            is_list = re.search(r"cam\d\S*\.jpg(\s+\S+){7}", lines.read(2000), re.IGNORECASE)
        for frame in _listed(folder, file) if is_list else []:
            camera, walk = re.search(r"cam\d+", frame.image), frame.image.partition("/")[0]
            frames[frame.image] = frame._replace(walk=walk, camera=camera[0] if camera else None)
    return list(frames.values()), None


def _listed(folder: Path, file: Path) -> Iterator[Frame]:
    table = read_trajectory(file)
    for row, name in enumerate(table.images or []):
        if not (path := inner_path(name)):
            raise ScanposeError(f"{file} names '{name}', which is outside {folder}. Use relative names.")
        image = next(filter(Path.is_file, (folder / path, file.parent / path)), folder / path)
        time = None if table.times is None else float(table.times[row])
        yield Frame(image.relative_to(folder).as_posix(), table.known_pose(row), path.parent.name, time)

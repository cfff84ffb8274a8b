"""The dataset folder: `dataset.json`, `frames.csv`, and an image, a depth map and a mask for each frame."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
import simplejpeg
from PIL import Image
from pydantic import BaseModel

from scanpose.formats.files import read_bytes
from scanpose.formats.folders import PathLike
from scanpose.formats.png import encode_grey
from scanpose.formats.poses import POSITION, QUATERNION, PoseTable, read_poses
from scanpose.formats.tables import write_table
from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.kernels import kernel

VERSION = 1
MANIFEST, FRAMES = "dataset.json", "frames.csv"
JPEG_QUALITY = 90
_LARGEST_MANIFEST = 100_000_000
_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".heif", ".webp", ".tif", ".tiff", ".bmp"}


class Manifest(BaseModel):
    """`dataset.json`"""

    format: str = "scanpose-dataset"
    version: int = VERSION
    frames: int = 0
    seed: int
    settings: dict[str, Any]
    scan_digest: str
    cameras: list[Camera]
    exhibits: list[dict[str, Any]]
    """in the order of their mask values, from 1"""


@dataclass(frozen=True)
class Record:
    """A frame's row of `frames.csv`."""

    name: str
    time: float | None
    site_from_camera: Pose
    columns: Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A finished dataset folder. Frames are read by their row in `poses`."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: PathLike) -> Dataset:
        file = Path(path, MANIFEST)
        if not file.is_file():
            raise ScanposeError(
                f"{path} is not a finished dataset: it has no {MANIFEST}. Make one with 'scanpose simulate'."
            )
        try:
            stored = json.loads(read_bytes(file, _LARGEST_MANIFEST))
            if stored["version"] > VERSION:
                raise ScanposeError(f"{file} has the newer format {stored['version']}. Upgrade scanpose.")
            return cls(Path(path), Manifest.model_validate(stored))
        except (ValueError, KeyError, TypeError) as error:
            raise ScanposeError(f"{file} is damaged. Restore it, or simulate the dataset again.") from error

    def __len__(self) -> int:
        return self.manifest.frames

    @property
    def camera(self) -> Camera:
        return self.manifest.cameras[0]

    @property
    def exhibits(self) -> list[str]:
        """Ids. A mask's value is 1 + a position in this list."""
        return [exhibit["id"] for exhibit in self.manifest.exhibits]

    @cached_property
    def poses(self) -> PoseTable:
        return read_poses(self.path / FRAMES)

    def files(self, row: int) -> tuple[Path, Path, Path]:
        """A frame's image, depth map and mask."""
        assert self.poses.images is not None
        return _files(self.path, frame_name(self.poses.images[row], self.path / FRAMES))

    def colour(self, row: int) -> Array:
        """(H, W, 3) uint8 RGB"""
        return _read_picture(self.files(row)[0])

    def depth(self, row: int) -> Array:
        """(H, W) float32 metres along the optical axis; 0 is no surface or out of range."""
        return _read_picture(self.files(row)[1]) / np.float32(1000)

    def mask(self, row: int) -> Array:
        """(H, W) uint16"""
        return _read_picture(self.files(row)[2]).astype(np.uint16)


def frame_name(image: str, table: PathLike) -> str:
    """The NAME under which a pose table's image is stored. It cannot lead out of the dataset."""
    path = PurePosixPath(image.replace("\\", "/"))
    unportable = any(character in '<>:"|?*' or character < " " for character in image)
    too_long = any(len(part.encode()) > 250 for part in path.parts)
    # Windows drops trailing dots and spaces, which would turn ".. " into "..".
    dots = any(not part.strip(". ") for part in path.parts)
    if not path.parts or PureWindowsPath(image).anchor or dots or unportable or too_long:
        raise ScanposeError(
            f"{table}: the image name {image!r} cannot name a file inside the dataset. "
            "Use relative names such as hall/001.jpg, or remove the image column."
        )
    name = path.with_suffix("") if path.suffix.lower() in _PICTURE_SUFFIXES else path
    return str(name).removeprefix("images/")


def write_frame(folder: Path, name: str, colour: Array, depth: Array, mask: Array, exhibits: int) -> None:
    """Write a frame's three files. Masks have 16 bits only where there are too many `exhibits` for 8."""
    contents = (
        simplejpeg.encode_jpeg(colour, JPEG_QUALITY, colorsubsampling="420", fastdct=True),
        encode_grey(_millimetres(depth)),
        encode_grey(mask if exhibits > 255 else mask.astype(np.uint8)),
    )
    for path, content in zip(_files(folder, name), contents, strict=True):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def write_index(folder: Path, manifest: Manifest, columns: Sequence[str], records: Iterable[Record]) -> None:
    """Stream the rows to `frames.csv`. `dataset.json` comes last, so only a finished dataset has one."""
    count = 0

    def cells(record: Record) -> list[object]:
        nonlocal count
        count += 1
        pose = record.site_from_camera
        numbers = np.append(pose.position.round(6), pose.wxyz.round(9)) + 0.0
        image = _files(Path(), record.name)[0].as_posix()
        return [image, record.time, *numbers.tolist(), *(record.columns[name] for name in columns)]

    write_table(folder / FRAMES, ["image", "time", *POSITION, *QUATERNION, *columns], map(cells, records))
    finished = manifest.model_copy(update={"frames": count})
    (folder / MANIFEST).write_bytes(finished.model_dump_json(indent=2).encode() + b"\n")


def _files(folder: Path, name: str) -> tuple[Path, Path, Path]:
    return folder / f"images/{name}.jpg", folder / f"depth/{name}.png", folder / f"masks/{name}.png"


def _read_picture(path: Path) -> Array:
    try:
        with Image.open(path) as picture:
            return np.array(picture)
    except OSError as error:
        raise ScanposeError(f"{path} is missing or damaged. Simulate the dataset again.") from error


@kernel
def _millimetres(depth: Array) -> Array:
    stored = np.empty(depth.shape, np.uint16)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            rounded = depth[row, column] * np.float32(1000) + np.float32(0.5)
            stored[row, column] = np.int32(rounded if rounded < np.float32(65_536) else np.float32(0))
    return stored

"""Pictures to hang, and reading the user's own."""

from dataclasses import dataclass
from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.formats.photos import read_photos, read_still, stills
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.samples.kit.materials import encode

MOST_PICTURES = 1500
_LONGEST_SIDE = 768


@dataclass(frozen=True)
class Picture:
    title: str
    texture: bytes
    aspect: float
    """Width over height"""
    medium: str = ""


def read_art(folder: PathLike) -> list[Picture]:
    """Every picture in a folder, upright, and named after its file."""
    if not Path(folder).is_dir():
        raise ScanposeError(f"{folder} is not a folder. Give the folder that holds the pictures to hang.")
    files = [path for path in read_photos(folder).files.values() if path.suffix.lower() in stills.SUFFIXES]
    if not files:
        raise ScanposeError(f"{folder} holds only videos. Give JPEG, PNG, HEIC or WebP pictures.")
    if len(files) > MOST_PICTURES:
        raise ScanposeError(
            f"{folder} holds {len(files):,} pictures, over the limit of {MOST_PICTURES:,}. Give fewer."
        )
    pictures = []
    for path in track(files, "Reading pictures", len(files)):
        photo = read_still(path, path.stem, _LONGEST_SIDE)
        if photo.pixels is None:
            raise ScanposeError(photo.problem)
        width, height = photo.size
        title = path.stem.encode(errors="replace").decode()  # a file's name need not be valid text
        pictures.append(Picture(title, encode(photo.pixels), width / height))
    return pictures

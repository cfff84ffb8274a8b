"""From the files, folders and patterns that a user gives to named photos."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.formats.photos import stills, videos
from scanpose.formats.photos.photo import Photo
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_video

_WILDCARD = re.compile(r"[*?[]")
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


@dataclass(frozen=True)
class Photos:
    """Photos that are decoded one at a time, as they are iterated."""

    files: dict[str, Path]
    """Stills and videos by name, in order."""
    longest_side: int | None = None

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Photo]:
        for name, path in self.files.items():
            if is_video(path):
                yield from videos.read_video(path, name, self.longest_side)
            else:
                yield stills.read_still(path, name, self.longest_side)

    @cached_property
    def _length(self) -> int:
        return sum(videos.count_frames(path) if is_video(path) else 1 for path in self.files.values())


def read_photos(inputs: Sequence[PathLike] | PathLike, longest_side: int | None = None) -> Photos:
    """The photos and video frames in files, folders and glob patterns, reduced to `longest_side` pixels.

    Names are relative to each input, or to the folder that holds them all if two would be the same.
    """
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    if not inputs:
        raise ScanposeError("No photos were given. Give at least one photo, video or folder.")
    names: dict[Path, str] = {}
    for given in inputs:
        base, paths = _expand(Path(given))
        for path in paths:
            names.setdefault(Path(os.path.normpath(path.absolute())), path.relative_to(base).as_posix())
    if video := next(filter(is_video, names), None):
        require_video(f"Reading {video}")
    if len(set(names.values())) < len(names):
        one_drive = len({path.anchor for path in names}) == 1
        common = os.path.commonpath(list(names)) if one_drive else None
        names = {path: (path.relative_to(common) if common else path).as_posix() for path in names}
    # Bytes of a file name that are not text could not be written to a table.
    printable = {name.encode(errors="backslashreplace").decode(): path for path, name in names.items()}
    return Photos(printable, longest_side)


def _expand(given: Path) -> tuple[Path, list[Path]]:
    """The folder that an input's names start from, and its files."""
    if given.is_file():
        return given.parent, [given]
    if given.is_dir():
        base, paths = given, list(_walk(given))
    elif _WILDCARD.search(str(given)):
        base = Path(*itertools.takewhile(lambda part: not _WILDCARD.search(part), given.parts))
        matches = map(Path, glob.glob(str(given), recursive=True))  # noqa: PTH207 (it skips hidden files)
        paths = [path for match in in_natural_order(list(matches)) for path in _walk(match)]
    else:
        raise ScanposeError(f"{given} does not exist. Check the path.")
    if not paths:
        raise ScanposeError(f"{given} holds no photos. Give JPEG, PNG, HEIC or WebP files, or videos.")
    return base, paths


def _walk(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in stills.SUFFIXES or is_video(path):
            yield path
    elif (real := path.resolve()) not in ancestors:  # A link may lead back up.
        try:
            # A dataset's depth maps and masks are pictures too, but no photos.
            children = [path / "images"] if (path / "dataset.json").is_file() else list(path.iterdir())
        except OSError as error:
            raise ScanposeError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error
        for child in in_natural_order(children):
            if not child.name.startswith(".") and child.name not in _SYSTEM_FOLDERS:
                yield from _walk(child, (*ancestors, real))


def in_natural_order(paths: list[Path]) -> list[Path]:
    """Sorted as people count: 2.jpg before 10.jpg."""

    def key(path: Path) -> tuple[list[object], Path]:
        # Digits after a point are a fraction of a second in names like 1305031102.5.png.
        pieces = re.split(r"(\d+(?:\.\d+)?)", path.as_posix().casefold())
        return [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path

    return sorted(paths, key=key)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in videos.SUFFIXES

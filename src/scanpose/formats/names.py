"""File names as other systems and people spell them, and finding a photo's row by its name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from scanpose.runtime.errors import ScanposeError

FRAME_MARK = "#"
"""Joins a video's name and a frame's number: clip.mp4#000012."""


class NameIndex:
    """The rows of distinct image names. `source` names their table in messages."""

    def __init__(self, names: Sequence[str], source: object) -> None:
        self._names = names
        self._source = source
        self._rows = {_composed(name): row for row, name in enumerate(names) if name}

    def exact(self, name: str) -> int | None:
        return self._rows.get(_composed(name))

    def find(self, name: str) -> int | None:
        """The row with this name, or else the one that differs from it only by leading folders."""
        name = _composed(name)
        for tail in (name, *_tails(name)):
            if tail in self._rows:
                return self._rows[tail]
        rows = self._rows_by_tail.get(name, [])
        if len(rows) > 1:
            raise ScanposeError(
                f"'{name}' could be '{self._names[rows[0]]}' or '{self._names[rows[1]]}' in {self._source}. "
                "Name the photos from the same folder on both sides."
            )
        return rows[0] if rows else None

    @cached_property
    def _rows_by_tail(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for name, row in self._rows.items():
            for tail in _tails(name):
                rows.setdefault(tail, []).append(row)
        return rows


def video_of(name: str) -> str | None:
    """The video's name, if this is the name of one of its frames."""
    video, _, number = name.rpartition(FRAME_MARK)
    return video if video and number.isdecimal() else None


def folded(name: str) -> str:
    """The name in a form that is the same for any letter case and either spelling of accents."""
    return _composed(name).casefold()


def is_reserved(name: str) -> bool:
    """Whether Windows keeps this file name for a device."""
    return bool(re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", name, re.IGNORECASE))


def inner_path(name: str) -> PurePosixPath | None:
    """A name from an archive or an upload as a relative path. None if it would lead out of its folder."""
    path = PurePosixPath(name.replace("\\", "/"))
    return None if path.is_absolute() or ".." in path.parts or re.search(r"(^|/)\w:", str(path)) else path


def _composed(name: str) -> str:
    # macOS lists accented file names decomposed, and people type them composed.
    return unicodedata.normalize("NFC", name)


def _tails(name: str) -> Iterator[str]:
    while "/" in name:
        name = name.partition("/")[2]
        yield name

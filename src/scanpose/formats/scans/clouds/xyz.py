"""Points as lines of text: XYZ, PTS and the body of a text PLY.

NumPy parses the numbers. The rest is ours because no standard says which column is which, and because a file
may be larger than the memory.
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpose.formats.files import damaged, decode
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.scan import CHUNK, Chunk, Cloud
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError

_HEAD_BYTES = 1 << 20
_SEPARATORS = bytes.maketrans(b',;"\r', b"    ")
_DECIMAL_COMMAS = bytes.maketrans(b',;"\r', b".   ")
_ROW = re.compile(
    rb"\s*(?:(?:[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|[-+]?nan)(?:\s+|$)){3,}", re.IGNORECASE
)
_COUNT_LINE = re.compile(rb"^[ \t]*(\d{1,18})[ \t]*$", re.MULTILINE)
COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("rf", "gf", "bf"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
_INTENSITY_NAMES = ("intensity", "scalar_intensity", "i", "reflectance")


class Columns(NamedTuple):
    """Which columns of a row hold the position, the colour and the intensity."""

    positions: list[int]
    colours: list[int]
    intensity: int | None

    @classmethod
    def named(cls, names: Sequence[str]) -> "Columns | None":
        places = {name.lower(): place for place, name in enumerate(names)}
        if not {"x", "y", "z"} <= places.keys():
            return None
        colours = next((trio for trio in COLOUR_NAMES if set(trio) <= places.keys()), ())
        intensity = next((places[name] for name in _INTENSITY_NAMES if name in places), None)
        return cls([places[axis] for axis in "xyz"], [places[name] for name in colours], intensity)

    def chunk(self, rows: Array) -> Chunk:
        colours = rows[:, self.colours] if self.colours else None
        intensities = None if self.intensity is None else rows[:, self.intensity]
        return Chunk(rows[:, self.positions], colours, intensities)


def read_xyz(assets: Assets) -> Cloud:
    """Read an XYZ or PTS file."""
    path = assets.scan
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = 3 if head.startswith(b"\xef\xbb\xbf") else 0
    lines = head[start:].split(b"\n")
    skipped = next((n for n, line in enumerate(lines) if _ROW.fullmatch(line.translate(_SEPARATORS))), None)
    if skipped is None:
        raise ScanposeError(
            f"{path} has no lines of 'x y z r g b'. Export the cloud as UTF-8 text, or as E57."
        )
    header = b"\n".join([*lines[:skipped], b""])
    # In '1,5 2,5 0,1' and '1,5;2,5;0,1', something else than the commas parts the numbers.
    first = lines[skipped].strip()
    decimal_commas = b"." not in first and re.search(rb"[\d\"](;|\s+[^\s,])", first)
    table = _DECIMAL_COMMAS if decimal_commas else _SEPARATORS
    estimate = path.stat().st_size * len(lines) // len(head)
    return Cloud(path, estimate, _chunks(path, start + len(header), header, table))


def read_rows(path: Path, start: int, most: int | None = None, table: bytes = _SEPARATORS) -> Iterator[Array]:
    """The numbers of at most `most` lines from byte `start` on. PTS has a count before each station."""
    width = None
    with path.open("rb") as file:
        file.seek(start)
        lines = itertools.islice(iter(lambda: file.readline(_HEAD_BYTES), b""), most)
        while text := b"".join(itertools.islice(lines, CHUNK)).translate(table):
            try:
                rows = _parse(text)
            except ValueError:
                try:
                    rows = _parse(_COUNT_LINE.sub(b"", text))
                except ValueError as error:
                    raise damaged(path, _odd_line(text)) from error
            if rows.shape[1] > 1:
                width = width or rows.shape[1]
                if rows.shape[1] != width:
                    raise damaged(path, "its lines differ in length")
                yield rows


def _parse(text: bytes) -> Array:
    if not text or text.isspace():
        return np.empty((0, 0))
    return np.loadtxt(io.BytesIO(text), ndmin=2, comments="#", encoding="utf-8")


def _odd_line(text: bytes) -> str:
    lines = [line for line in text.splitlines() if line.strip() and not _COUNT_LINE.match(line)]
    width = len(lines[0].split())
    odd = next((line for line in lines if len(line.split()) != width or not _ROW.fullmatch(line)), b"")
    return f"the line {decode(odd[:80]).strip()!r} is not {width} numbers like the others"


def _chunks(path: Path, start: int, header: bytes, table: bytes) -> Iterator[Chunk]:
    header = header.translate(_SEPARATORS)
    # Units are dropped from titles such as 'X [m]', and comment marks from '//X'.
    titles = [re.findall(r"\w+", re.sub(r"[(\[].*?[)\]]", "", line)) for line in decode(header).split("\n")]
    columns, count = None, 0
    for rows in read_rows(path, start, table=table):
        if columns is None:
            fitting = (Columns.named(names) for names in titles if len(names) == rows.shape[1])
            columns = next(filter(None, fitting), None) or _guess_columns(rows)
        count += len(rows)
        yield columns.chunk(rows)
    stated = _COUNT_LINE.findall(header)
    if len(stated) == 1 and count < int(stated[0]):
        raise damaged(path, f"it has {count:,} of its {int(stated[0]):,} points")


def _guess_columns(rows: Array) -> Columns:
    """Tell colours from normals, intensities and a scanner's row and column numbers by their values."""
    width, rows = rows.shape[1], np.nan_to_num(rows[:: len(rows) // 20_000 + 1])
    whole = (rows == np.rint(rows)).all(axis=0)
    first = next((n for n in (1, 2) if width >= n + 3 and whole[:n].all() and not whole[n : n + 3].any()), 0)
    others = list(range(first + 3, width))
    likeness = {}
    for place in others[:-2]:
        trio = rows[:, place : place + 3]
        if np.mean(np.abs(np.linalg.norm(trio, axis=1) - 1) < 0.01) > 0.9:
            others = [other for other in others if not place <= other < place + 3]
    for place in others:
        trio = rows[:, place : place + 3]
        in_range = trio.min() >= 0 and (trio.max() <= 1 or whole[place : place + 3].all())
        if len(rows) > 1 and place + 2 in others and in_range:
            with np.errstate(invalid="ignore", divide="ignore"):
                # Red, green and blue rise and fall together. In doubt, the intensity comes first, as in PTS.
                likeness[place] = np.nan_to_num(np.corrcoef(trio.T), nan=-1).min() + 0.02 * place
    red = max(likeness, key=likeness.__getitem__, default=None)
    colours = [] if red is None else [red, red + 1, red + 2]
    intensity = next((place for place in others if place not in colours), None)
    return Columns([first, first + 1, first + 2], colours, intensity)

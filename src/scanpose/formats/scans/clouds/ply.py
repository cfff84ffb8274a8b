"""The vertices of a PLY file with no faces. Such files may be larger than the memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from scanpose.formats.files import damaged
from scanpose.formats.scans.clouds.cloud import CHUNK, Chunk, Cloud
from scanpose.formats.scans.clouds.xyz import Columns, read_rows
from scanpose.formats.scans.ply_elements import BYTE_ORDERS, HEADER_BYTES, TYPE_CODES
from scanpose.geometry import Array


def read_ply(path: Path) -> Cloud:
    with path.open("rb") as file:
        head = file.read(HEADER_BYTES)
    try:
        start = head.index(b"\n", head.index(b"end_header")) + 1
        lines = [line.split() for line in head[:start].decode("latin-1").splitlines() if line.strip()]
        encoding = next(words[1] for words in lines if words[0] == "format")
        count, row = _vertex_rows(lines, BYTE_ORDERS[encoding])
    except (ValueError, LookupError, TypeError, StopIteration) as error:
        raise damaged(path, "its PLY header does not start with vertices of plain numbers") from error
    columns = Columns.named(row.names or ())
    if columns is None:
        raise damaged(path, "its vertices have no x, y and z")
    binary = encoding != "ascii"
    if binary and start + count * row.itemsize > path.stat().st_size:
        raise damaged(path, f"it is too short for its {count:,} points")
    rows = _binary_rows(path, start, count, row) if binary else read_rows(path, start, count)
    return Cloud(path, count, _chunks(path, rows, columns, (count, len(row.names or ()))))


def _vertex_rows(lines: list[list[str]], order: str) -> tuple[int, np.dtype[np.void]]:
    elements = [place for place, words in enumerate(lines) if words[0] == "element"] + [len(lines)]
    first = next(place for place in elements[:-1] if int(lines[place][2]) or lines[place][1] == "vertex")
    if lines[first][1] != "vertex" or not lines[first][2].isdecimal():
        raise ValueError("another element comes first, or the count is negative")
    properties = [
        words for words in lines[first : elements[elements.index(first) + 1]] if words[0] == "property"
    ]
    fields = [(name, order + TYPE_CODES[kind]) for _, kind, name in properties]
    return int(lines[first][2]), np.dtype(fields)


def _binary_rows(path: Path, start: int, count: int, row: np.dtype[np.void]) -> Iterator[Array]:
    for first in range(0, count, CHUNK):
        rows = np.fromfile(path, row, min(CHUNK, count - first), offset=start + first * row.itemsize)
        yield structured_to_unstructured(rows, np.float64)


def _chunks(path: Path, blocks: Iterator[Array], columns: Columns, shape: tuple[int, int]) -> Iterator[Chunk]:
    count = 0
    for rows in blocks:
        if rows.shape[1] != shape[1]:
            raise damaged(path, "its lines do not match its header")
        count += len(rows)
        yield columns.chunk(rows)
    if count < shape[0]:
        raise damaged(path, f"it has {count:,} of its {shape[0]:,} points")

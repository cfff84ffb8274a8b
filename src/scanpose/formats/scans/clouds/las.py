"""LAS and LAZ, decoded by laspy and lazrs.

Both allocate whatever a file's counts and lengths ask for, so those are first checked against its size.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from scanpose.formats.files import damaged, parsing
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.scan import CHUNK, Chunk, Cloud
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra

_NOISE_CLASSES = (7, 18)
_MODEL_KEY, _GEOGRAPHIC, _LINEAR_UNIT_KEY = 1024, 2, 3076
_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
"""GeoTIFF's codes for the metre, the foot and the US survey foot."""
_WKT_LENGTH = re.compile(r'UNIT\[\s*"[^"]*(?:met|foot|feet)[^"]*"\s*,\s*(\d*\.?\d+)', re.IGNORECASE)
_RECORD_BYTES, _EXTENDED_RECORD_BYTES = 54, 60
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}
"""By point format, how many separately packed parts a LAZ chunk has. Each extra byte adds one."""
_UNCHUNKED = b"\1\0"
"""The packing of LASzip 1."""
_LARGEST_CHUNK = 1_000_000_000


def read_las(assets: Assets) -> Cloud:
    """Read the points, except those that are classified as noise or withheld."""
    with _opened(path := assets.scan) as reader:
        return Cloud(path, reader.header.point_count, _chunks(path), "z", _unit(path, reader.header))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    for module in ("laspy", "lazrs"):
        require_extra("clouds", module, f"Reading {path}")
    import laspy

    with parsing(path, "LAS", laspy.LaspyException), path.open("rb") as file:
        _check_records(file)
        try:
            with laspy.open(path) as reader:
                _check_points(file, reader.header)
                yield reader
        except BaseException as error:
            # A failed assertion in the LAZ decoder is no Exception, and has no class to import.
            if type(error).__name__ != "PanicException":
                raise
            raise ValueError(error) from error


def _chunks(path: Path) -> Iterator[Chunk]:
    with _opened(path) as reader:
        missing = reader.header.point_count
        coloured = "red" in reader.header.point_format.dimension_names
        for points in reader.chunk_iterator(CHUNK):
            missing -= len(points)
            positions = np.column_stack([points.x, points.y, points.z])
            unwanted = np.isin(points.classification, _NOISE_CLASSES) | np.array(points.withheld, bool)
            positions[unwanted] = np.nan
            colours = np.column_stack([points.red, points.green, points.blue]) if coloured else None
            yield Chunk(positions, colours, np.asarray(points.intensity))
    if missing:
        raise damaged(path, f"{missing:,} points are missing")


def _unit(path: Path, header: Any) -> float | None:
    """Metres a unit, if the coordinate system spells it out. A bare EPSG code does not."""
    records = [*header.vlrs, *(header.evlrs or ())]
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    wkt = "".join(getattr(record, "string", "") for record in records)
    in_degrees = re.search(r"GEOGC(S|RS)\[", wkt) and not re.search(r"PROJC(S|RS)\[", wkt)
    if (in_degrees or keys.get(_MODEL_KEY) == _GEOGRAPHIC) and np.ptp([header.mins, header.maxs], 0)[0] < 0.1:
        raise ScanposeError(
            f"{path} holds longitudes and latitudes. Export it in a projected or local coordinate system."
        )
    # The last length of the horizontal system is its axes'. Earlier ones are the ellipsoid's and offsets'.
    lengths = _WKT_LENGTH.findall(re.split(r"VERT_?CR?S\[", wkt)[0])
    return float(lengths[-1]) if lengths else _UNITS.get(keys.get(_LINEAR_UNIT_KEY, 0))


def _check_records(file: BinaryIO) -> None:
    """Raises ValueError if the header lists more than the file holds."""
    size = file.seek(0, os.SEEK_END)
    start, records = _fields(file, 96, "<II")
    _require(records * _RECORD_BYTES <= start <= size, "its header")
    if _fields(file, 25, "B")[0] >= 4:
        start, records = _fields(file, 235, "<QI")
        for _ in range(records):
            start += _EXTENDED_RECORD_BYTES + _fields(file, start + 20, "<Q")[0]
            _require(start <= size, "an extended record")


def _check_points(file: BinaryIO, header: Any) -> None:
    """Raises ValueError if laspy's `header` lists more points or chunks than the file holds."""
    import lazrs

    size, start, layout = file.seek(0, os.SEEK_END), header.offset_to_point_data, header.point_format
    if not header.are_points_compressed or not header.point_count:
        _require(start + header.point_count * layout.size <= size, "its list of points")
        return
    record = header.vlrs.get("LasZipVlr")[0].record_data
    packing = lazrs.LazVlr(record)
    if packing.item_size() != layout.size:
        raise ValueError("it states two sizes for a point")
    if record.startswith(_UNCHUNKED) and layout.id not in _LAYERS:
        return
    # A writer that cannot seek back puts the table's position last.
    table = _fields(file, start, "<q")[0]
    table = table if table > start else _fields(file, size - 8, "<q")[0]
    _require(_fields(file, table + 4, "<I")[0] * layout.size <= size, "its table of chunks")
    file.seek(start)
    start += 8
    for points, length in lazrs.read_chunk_table(file, packing):
        _require(start + length <= size and points * layout.size <= _LARGEST_CHUNK, "a chunk")
        if points and layout.id in _LAYERS:
            count = _LAYERS[layout.id] + layout.num_extra_bytes
            layers = _fields(file, start + layout.size + 4, f"<{count}I")
            _require(sum(layers) <= length, "a chunk")
        start += length


def _fields(file: BinaryIO, offset: int, layout: str) -> tuple[int, ...]:
    _require(0 <= offset <= file.seek(0, os.SEEK_END) - struct.calcsize(layout), "a part")
    file.seek(offset)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _require(fits: bool, part: str) -> None:
    if not fits:
        raise ValueError(f"{part} runs past the end of the file")

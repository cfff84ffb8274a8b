"""LAS and LAZ."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.formats.files import damaged, parsing
from scanpose.formats.scans.clouds.cloud import CHUNK, Chunk, Cloud
from scanpose.formats.scans.clouds.las_layout import check_points, check_records
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra

_NOISE_CLASSES = (7, 18)
_MODEL_KEY, _GEOGRAPHIC, _LINEAR_UNIT_KEY = 1024, 2, 3076
_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
"""GeoTIFF's codes for the metre, the foot and the US survey foot."""
_WKT_LENGTH = re.compile(r'UNIT\[\s*"[^"]*(?:met|foot|feet)[^"]*"\s*,\s*(\d*\.?\d+)', re.IGNORECASE)


def read_las(path: Path) -> Cloud:
    with _opened(path) as reader:
        header = reader.header
        return Cloud(path, header.point_count, _chunks(path), "z", _unit(path, header))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    for module in ("laspy", "lazrs"):
        require_extra("clouds", module, f"Reading {path}")
    import laspy

    with parsing(path, "LAS", laspy.LaspyException), path.open("rb") as file:
        check_records(file)
        try:
            with laspy.open(path) as reader:
                check_points(file, reader.header)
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
            positions[np.isin(points.classification, _NOISE_CLASSES) | np.array(points.withheld, bool)] = (
                np.nan
            )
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

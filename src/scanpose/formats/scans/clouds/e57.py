"""The points of an E57 file: any number of stations, each in its own frame."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.formats.e57 import child, children, number, open_e57, pose_of
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.scan import CHUNK, Chunk, Cloud
from scanpose.geometry import Array

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOURS = ("colorRed", "colorGreen", "colorBlue")
_FLAGS = ("cartesianInvalidState", "sphericalInvalidState", "isColorInvalid", "isIntensityInvalid")


def read_e57(assets: Assets) -> Cloud:
    """Read the points of all stations, in the file's frame."""
    with open_e57(assets.scan) as file:
        stations = children(file.root(), "data3D")
        count = sum(child(station, "points", "CompressedVector").childCount() for station in stations)
    return Cloud(assets.scan, count, _chunks(assets.scan), "z", 1.0)


def _chunks(path: Path) -> Iterator[Chunk]:
    with open_e57(path) as file:
        for station in children(file.root(), "data3D"):
            if station["points"].childCount():
                yield from _station_chunks(file, station)


def _station_chunks(file: Any, station: Any) -> Iterator[Chunk]:
    # The library's own `read_scan` holds a whole station, and takes colours to be bytes.
    from pye57 import libe57

    defined = libe57.StructureNode(station["points"].prototype()).isDefined
    cartesian = defined(_CARTESIAN[0])
    optional = filter(defined, (*_COLOURS, "intensity", *_FLAGS))
    arrays = {name: np.empty(CHUNK) for name in (*(_CARTESIAN if cartesian else _SPHERICAL), *optional)}
    buffers = libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, array, CHUNK, True, True))
    file_from_station = pose_of(station)
    with closing(station["points"].reader(buffers)) as reader:
        while count := reader.read():
            fields = {name: array[:count] for name, array in arrays.items()}
            local = np.column_stack([fields[name] for name in _CARTESIAN]) if cartesian else _rays(fields)
            local[~local.any(axis=1)] = np.nan
            flag = "cartesianInvalidState" if cartesian else "sphericalInvalidState"
            colours = intensities = None
            if all(name in fields for name in _COLOURS):
                channels = [_stretched(station, "colorLimits", name, fields[name]) for name in _COLOURS]
                colours = _valid(np.column_stack(channels), fields.get("isColorInvalid"))
            if "intensity" in fields:
                intensities = _stretched(station, "intensityLimits", "intensity", fields["intensity"])
                intensities = _valid(intensities, fields.get("isIntensityInvalid"))
            yield Chunk(file_from_station.apply(_valid(local, fields.get(flag))), colours, intensities)


def _rays(fields: dict[str, Array]) -> Array:
    distance, azimuth, elevation = (fields[name] for name in _SPHERICAL)
    level = distance * np.cos(elevation)
    return np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), distance * np.sin(elevation)])


def _valid(values: Array, invalid: Array | None) -> Array:
    if invalid is not None:
        values[invalid != 0] = np.nan
    return values


def _stretched(station: Any, limits: str, name: str, values: Array) -> Array:
    """On the 16-bit scale, since stations may differ. Bytes under 16-bit limits still show as such."""
    low, high = (number(station, f"{limits}/{name}{end}", 0) for end in ("Minimum", "Maximum"))
    return (values - low) * (65535 / (high - low)) if high > low else values.copy()

"""What a scan's reader returns: a mesh, or the points of a cloud a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scanpose.geometry import Array, Mesh

CHUNK = 500_000


class Groups(NamedTuple):
    """How the file grouped its faces."""

    names: tuple[str, ...]
    points: Array
    """(N, 3) on the faces"""
    members: Array
    """(N,) each point's position in `names`"""


@dataclass(frozen=True, eq=False)
class Scan:
    """A mesh in its file's own coordinates, and what the file says about them. Files are often wrong."""

    path: Path
    """the file that was read, for messages"""
    mesh: Mesh
    claimed_up: str | None = None
    """x, y, z, -x, -y or -z"""
    claimed_unit: float | None = None
    """metres a unit"""
    baked: bool | None = None
    """whether its colours hold light already, if the file says"""
    expects_lights: bool = False
    """whether the format leaves lighting to the viewer"""
    groups: Groups | None = None


class Chunk(NamedTuple):
    """At most `CHUNK` points of a cloud."""

    positions: Array
    """(N, 3) in the file's coordinates; NaN for a ray that did not return"""
    colours: Array | None = None
    """(N, 3) up to 1, 255 or 65,535, which only the whole file tells; NaN where a point has none"""
    intensities: Array | None = None
    """(N,) on any scale"""


@dataclass(frozen=True)
class Cloud:
    """A point cloud in its file's own coordinates, whose chunks are read on demand."""

    path: Path
    count: int
    """as the file states it, or an estimate"""
    chunks: Iterator[Chunk]
    claimed_up: str | None = None
    claimed_unit: float | None = None

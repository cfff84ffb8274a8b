"""What a scan file holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scanpose.geometry import Array, Mesh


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

"""What a scan file holds."""

from dataclasses import dataclass
from pathlib import Path

from scanpose.geometry import Array, Mesh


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
    baked: bool = True
    """False for a model whose colours hold no light, so that it needs shading"""
    group_names: tuple[str, ...] = ()
    face_groups: Array | None = None
    """(F,) int32 positions in `group_names`, or -1"""

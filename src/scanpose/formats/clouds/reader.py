"""From a point cloud file of any format to a scan."""

from dataclasses import replace
from pathlib import Path

from scanpose.formats.clouds.e57 import read_e57
from scanpose.formats.clouds.las import read_las
from scanpose.formats.clouds.painting import paint
from scanpose.formats.clouds.ply import read_ply
from scanpose.formats.clouds.points import gather
from scanpose.formats.clouds.surface import find_surface
from scanpose.formats.clouds.text import read_text
from scanpose.formats.scans.scan import Scan
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log

_READERS = {".e57": read_e57, ".las": read_las, ".laz": read_las, ".xyz": read_text, ".pts": read_text}
CLOUD_SUFFIXES = tuple(_READERS)
"""A PLY file with no faces is a cloud too."""


def read_cloud_scan(path: Path) -> Scan:
    """Read a cloud, and stretch a textured surface over it, in the file's own coordinates."""
    read = choose("point cloud format", path.suffix.lower(), _READERS | {".ply": read_ply})
    if not path.is_file():
        raise ScanposeError(f"{path} does not exist. Check the path.")
    cloud = read(path)
    points = gather(cloud)
    log.info(f"Finding the surface of {len(points.positions):,} points")
    surface = find_surface(points.positions)
    if surface is None:
        raise ScanposeError(
            f"{path}: its points form no surfaces. Export the scanner's dense cloud, with x, y and z "
            "in one unit."
        )
    mesh = paint(surface, points)
    mesh = replace(mesh, vertices=mesh.vertices + points.origin)
    return Scan(path, mesh, cloud.claimed_up, cloud.claimed_unit, baked=points.shaded)

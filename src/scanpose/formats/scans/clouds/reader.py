"""From a point cloud file of any format to a scan."""

from dataclasses import replace

from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.clouds.e57 import read_e57
from scanpose.formats.scans.clouds.las import read_las
from scanpose.formats.scans.clouds.meshing import find_surface
from scanpose.formats.scans.clouds.painting import paint
from scanpose.formats.scans.clouds.ply import read_ply
from scanpose.formats.scans.clouds.points import gather
from scanpose.formats.scans.clouds.xyz import read_text
from scanpose.formats.scans.scan import Scan
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

_READERS = {".e57": read_e57, ".las": read_las, ".laz": read_las, ".xyz": read_text, ".pts": read_text}
CLOUD_SUFFIXES = tuple(_READERS)
"""A PLY file with no faces is a cloud too."""


def read_cloud(assets: Assets) -> Scan:
    """Read a cloud, and stretch a textured surface over it, in the file's own coordinates."""
    path = assets.scan
    cloud = _READERS.get(path.suffix.lower(), read_ply)(path)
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

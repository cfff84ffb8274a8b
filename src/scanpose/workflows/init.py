"""Importing a scan, and saying what a site holds."""

from dataclasses import asdict, dataclass
from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.formats.scans import read_scan
from scanpose.runtime.progress import log
from scanpose.sites import Site, create_site, open_site
from scanpose.sites.create import check_destination
from scanpose.sites.framing import find_frame


@dataclass(frozen=True)
class SiteInfo:
    """A site in five numbers."""

    triangles: int
    floors: int
    rooms: int
    exhibits: int
    walkable_m2: float

    def summary(self) -> dict[str, float]:
        return asdict(self)


def init(scan: PathLike, site: PathLike, *, up: str | None = None, units: str | None = None) -> Site:
    """Import a scan, find its floors and walkable area, and draw its plans.

    An existing site gets the new scan and keeps its labels.
    """
    check_destination(Path(site))
    log.info("Reading %s", scan)
    read = read_scan(scan)
    frame = find_frame(read, up, units)
    mesh = frame.place(read.mesh)
    log.info("Finding the floors among %s triangles", f"{len(mesh.faces):,}")
    created = create_site(site, mesh, source=str(scan), frame=frame)
    for floor in created.floors:
        message = "Floor %d, at %.2f m: %.1f m² walkable, drawn in %s"
        log.info(message, floor.id, floor.elevation, floor.walkable_m2, created.plan_path(floor.id))
    return created


def info(site: Site | PathLike) -> SiteInfo:
    """Count what a site holds, without loading its mesh."""
    site = open_site(site)
    area = round(sum(floor.walkable_m2 for floor in site.floors), 2)
    return SiteInfo(site.triangles, len(site.floors), len(site.rooms), len(site.exhibits), area)

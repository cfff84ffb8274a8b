"""Saying what a site holds."""

from dataclasses import asdict, dataclass

from scanpose.formats.folders import PathLike
from scanpose.sites import Site, open_site
from scanpose.sites.health import Health, check_health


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


def info(site: Site | PathLike) -> SiteInfo:
    """Count what a site holds, without loading its mesh."""
    site = open_site(site)
    area = round(sum(floor.walkable_m2 for floor in site.floors), 2)
    return SiteInfo(site.triangles, len(site.floors), len(site.rooms), len(site.exhibits), area)


def health(site: Site | PathLike) -> Health:
    """Measure a site's areas, unreachable parts, holes and texture resolution, and say what to rescan."""
    return check_health(open_site(site))

"""Saying what a site holds."""

from dataclasses import asdict, dataclass

from scanpose.formats.folders import PathLike
from scanpose.sites import Site, open_site
from scanpose.sites.health import Health, check_health


@dataclass(frozen=True)
class SiteInfo:
    """How many triangles, floors, rooms and exhibits a site has, and its walkable square metres."""

    triangles: int
    floors: int
    rooms: int
    exhibits: int
    walkable_m2: float

    def summary(self) -> dict[str, float]:
        """Return the fields by name, as the command prints them in JSON."""
        return asdict(self)


def info(site: Site | PathLike) -> SiteInfo:
    """Count what `site`, an open site or its folder, holds. The mesh is not loaded."""
    site = open_site(site)
    area = round(sum(floor.walkable_m2 for floor in site.floors), 2)
    return SiteInfo(site.triangles, len(site.floors), len(site.rooms), len(site.exhibits), area)


def health(site: Site | PathLike) -> Health:
    """Measure the areas, unreachable parts, holes and textures of `site`, and say what to rescan."""
    return check_health(open_site(site))

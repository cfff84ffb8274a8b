"""Write a generated building as a site."""

from pathlib import Path

from scanpose.formats.folders import PathLike, require_empty
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.samples import office, warehouse
from scanpose.samples.museum.building import build_museum
from scanpose.sites import Site
from scanpose.sites.create import create_site

_WORKPLACES = {
    "office": (office.build_office, office.DEFAULT_OFFICES, office.OFFICES),
    "warehouse": (warehouse.build_warehouse, warehouse.DEFAULT_ZONES, warehouse.ZONES),
}


def sample(
    kind: str, site: PathLike, *, art: PathLike | None = None, rooms: int | None = None, seed: int = 0
) -> Site:
    """Generate a labelled building as a site. The same arguments give the same bytes.

    Args:
        kind: "museum", "office" or "warehouse".
        site: A new or empty folder.
        art: A folder of pictures, all of which are hung in a museum. It gets more rooms if they need it.
        rooms: The number of a museum's rooms, an office's offices or a warehouse's zones.
        seed: Another number, from 0, gives another building.

    Returns:
        The open site.
    """
    workplace = choose("sample", kind, {"museum": None, **_WORKPLACES})
    if seed < 0:
        raise ScanposeError(f"The seed {seed} is negative. Give 0 or more.")
    require_empty(Path(site))
    if workplace is None:
        return create_site(site, *build_museum(art=art, rooms=rooms, seed=seed))
    build, usual, allowed = workplace
    if art is not None:
        raise ScanposeError(f"A sample {kind} hangs no pictures. Leave `art` out, or make a museum.")
    if rooms is not None and rooms not in allowed:
        raise ScanposeError(f"A sample {kind} cannot have {rooms} rooms. Give {allowed[0]} to {allowed[-1]}.")
    return create_site(site, *build(rooms or usual, seed))

"""Room outlines from a site's walls and doorways."""

from collections.abc import Sequence
from typing import NamedTuple

from scanpose.geometry import Array
from scanpose.sites import Room, Site


class GroupHints(NamedTuple):
    """How the scan's file grouped its faces."""

    names: Sequence[str]
    centres: Array
    """(N, 3) face centres in the site frame"""
    groups: Array
    """(N,) positions in `names`, or -1"""


def propose_rooms(site: Site, hints: GroupHints | None = None) -> list[Room]:
    """Rooms on every floor, with ids from "1". The site's labels are not looked at."""
    wholes = [site._whole(floor) for floor in site.floors]
    return [Room(id=str(n), floor=one.floor, polygon=one.polygon) for n, one in enumerate(wholes, 1)]

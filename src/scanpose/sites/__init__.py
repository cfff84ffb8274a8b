"""The site folder: floors, walkable area, rooms, labels and plan."""

from scanpose.sites.create import create_site
from scanpose.sites.labels import Exhibit, KeepOut, Labels, Movable, Room
from scanpose.sites.scan_frame import ScanFrame
from scanpose.sites.site import Place, Site, open_site
from scanpose.sites.walkable import Floor, Walkable

__all__ = [
    "Exhibit",
    "Floor",
    "KeepOut",
    "Labels",
    "Movable",
    "Place",
    "Room",
    "ScanFrame",
    "Site",
    "Walkable",
    "create_site",
    "open_site",
]

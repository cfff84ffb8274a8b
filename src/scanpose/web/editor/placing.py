"""Routes that let the user lay a scan on the site's plan, and join it there."""

import threading
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Request, Response

from scanpose.formats.folders import PathLike
from scanpose.formats.scans import read_scans
from scanpose.geometry import Pose
from scanpose.joining.assembly import Assembly
from scanpose.joining.sources import sources_of
from scanpose.labelling.editing.floor_map import map_floor
from scanpose.labelling.editing.session import EditingSession
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.sites import Labels, Site, storage
from scanpose.sites.up_and_units import NOTHING_STATED, find_frame
from scanpose.sites.walkable import find_walkable
from scanpose.web.editor.messages import Message, Metres, Point2, Session
from scanpose.web.editor.plans import layers_of, picture_of
from scanpose.workflows.init import store_grown

routes = APIRouter(prefix="/placing")


class Placing:
    """A scan that stands upright, and the plan of its largest floor."""

    def __init__(self, site: Site, scan: PathLike) -> None:
        self.source, *others = sources_of(read_scans(scan))
        if others:
            raise ScanposeError(f"{scan} holds scans in several frames. Place one at a time.")
        frames = Assembly(site.mesh, site.frame, []).upright_frames(self.source, NOTHING_STATED)
        self.frame = next(frames, None) or find_frame(self.source.scan)
        mesh = self.source.placed(self.frame)
        walkable, floors = find_walkable(mesh)
        part = Site(site.path, storage.SiteManifest(scan_digest="", triangles=0, floors=floors), Labels())
        part.mesh, part.scanned_walkable = mesh, walkable
        self.floor = max(floors, key=lambda floor: floor.walkable_m2)
        self.plan, self.lock = map_floor(part, self.floor.id), threading.Lock()

    def join(self, site: Site, site_from_part: Pose) -> Site:
        assembly = Assembly.of_site(site)
        frame = assembly.settle(self.source, self.frame.moved(site_from_part))
        return store_grown(assembly.joined(self.source, frame), site, str(self.source.scan.path))


class Placement(Message):
    middle: Point2
    """where the middle of the scan's plan lies in the site"""
    degrees: float
    floor: int
    rise: Metres = 0
    """of its floor over that one, as for a new storey"""


def _placing(request: Request) -> Placing:
    placing: Placing | None = request.app.state.placing
    if placing is None:
        raise HTTPException(404, "No scan is waiting to be placed. Give one to 'scanpose label'.")
    return placing


Waiting = Annotated[Placing, Depends(_placing)]


@routes.get("")
def layers(placing: Waiting) -> Response:
    return layers_of(placing.plan)


@routes.get("/picture")
def picture(placing: Waiting) -> Response:
    return picture_of(placing.plan)


@routes.post("")
def join(request: Request, session: Session, placing: Waiting, placement: Placement) -> dict[str, Any]:
    floor = choose("floor", str(placement.floor), {str(one.id): one for one in session.site.floors})
    left, right, bottom, top = placing.plan.picture.extent
    own_middle = np.array([(left + right) / 2, (bottom + top) / 2, placing.floor.elevation])
    turned = Pose.from_z_rotation((*placement.middle, floor.elevation + placement.rise), placement.degrees)
    with placing.lock:
        _placing(request)  # A second click finds it joined already.
        site = placing.join(Site.open(session.site), turned @ Pose(np.eye(3), -own_middle))
        request.app.state.editing, request.app.state.placing = EditingSession(site), None
    return {"walkable_m2": sum(one.walkable_m2 for one in site.floors)}

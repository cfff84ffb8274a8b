"""What a visitor's phone asks for besides its position."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field, StrictBool

from scanpose.analytics.store import id_of
from scanpose.formats.datasets import encode_colour
from scanpose.guiding.captions import caption
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site
from scanpose.sites.plan import SUPERSAMPLING, draw_from_above, floor_and_ground, with_walls
from scanpose.web.service.gate import is_manager
from scanpose.web.service.messages import refusals
from scanpose.web.service.state import Served

routes = APIRouter(prefix="/api", tags=["Guide"], responses=refusals())
_Key = Annotated[str, Header(max_length=100)]
_Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
_PLANS: dict[tuple[str, int], tuple[bytes, tuple[float, ...]]] = {}


class Spot(BaseModel):
    x: _Metres
    y: _Metres
    floor: int


class RouteRequest(BaseModel):
    start: Spot
    exhibit: str


class Route(BaseModel):
    metres: float
    points: list[Spot]


class Progress(BaseModel):
    place: Spot | None = None
    seen: Annotated[list[str], Field(max_length=10_000)] = []


class NewVisit(BaseModel):
    consent: Literal[True]
    vehicle: StrictBool = Field(default=False, description="Needs the admin token")
    simulated: StrictBool = False


def _plan(site: Site, floor: int) -> tuple[bytes, tuple[float, ...]]:
    if (site.scan_digest, floor) not in _PLANS:
        storey, ground = floor_and_ground(site, floor)
        plan = draw_from_above(site, storey, ground)
        _PLANS[site.scan_digest, floor] = (
            encode_colour(np.array(with_walls(plan, site, storey).reduce(SUPERSAMPLING))),
            plan.extent,
        )
    return _PLANS[site.scan_digest, floor]


def draw_plans(site: Site) -> None:
    """Ahead of the first page, which would wait for them."""
    for floor in site.floors:
        _plan(site, floor.id)


@routes.get("/health", tags=["Operations"])
async def health(service: Served) -> dict[str, str]:
    return {"status": "ok", "edition": service.live.edition.stamp}


@routes.get("/site")
def site(
    service: Served, language: Annotated[list[str], Query(max_length=10, default_factory=list)]
) -> dict[str, Any]:
    """Floors with their plans' left, right, bottom and top edges, rooms, and exhibits with their captions."""
    edition = service.live.edition
    site, floors = edition.site, edition.wayfinder.floors
    return {
        "name": site.path.resolve().name,
        "edition": edition.stamp,
        "retention_days": float(service.store.setting("retention_days")),
        "floors": [{"id": floor.id, "extent": _plan(site, floor.id)[1]} for floor in site.floors],
        "rooms": [
            {
                "id": room.id,
                "name": room.title,
                "floor": room.floor,
                "middle": room.shape.representative_point().coords[0],
            }
            for room in site.rooms
        ],
        "exhibits": [
            {
                "id": one.id,
                "x": one.center[0],
                "y": one.center[1],
                "floor": floors[one.id],
                **caption(one, language),
            }
            for one in site.exhibits
        ],
    }


@routes.get(
    "/plans/{floor}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}, **refusals(404)},
)
def plan(service: Served, floor: int) -> Response:
    site = service.live.edition.site
    if floor not in [one.id for one in site.floors]:
        raise HTTPException(404, f"There is no floor {floor}.")
    return Response(_plan(site, floor)[0], media_type="image/jpeg")


@routes.post("/route", responses=refusals(404, 503))
async def route(service: Served, request: RouteRequest) -> Route:
    """The way on foot to where an exhibit is in clear view."""
    edition, start = service.live.edition, request.start
    index = next(
        (n for n, exhibit in enumerate(edition.site.exhibits) if exhibit.id == request.exhibit), None
    )
    if index is None:
        raise HTTPException(404, "There is no such exhibit.")
    try:
        path = await service.work(lambda: edition.wayfinder.route(start.x, start.y, start.floor, index))
    except ScanposeError as error:
        raise HTTPException(404, str(error)) from None
    metres = np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum()
    return Route(
        metres=round(metres, 1), points=[Spot(x=x, y=y, floor=floor) for x, y, floor in path.tolist()]
    )


@routes.post("/suggestion")
def suggestion(service: Served, progress: Progress) -> dict[str, str | None]:
    """An exhibit to see next. Nothing of the request is stored."""
    place = progress.place
    exhibit = service.live.edition.wayfinder.suggest(
        (place.x, place.y, place.floor) if place else None, progress.seen, service.tastes()
    )
    return {"exhibit": exhibit.id if exhibit else None}


@routes.post("/visit", status_code=201, responses=refusals(401))
def begin_visit(service: Served, request: Request, visit: NewVisit) -> dict[str, str]:
    """Places are recorded for photos that come with this secret `key`, for a day."""
    if visit.vehicle and not is_manager(service, request):
        raise HTTPException(401, "A vehicle's visit needs the admin token.", {"WWW-Authenticate": "Bearer"})
    key = service.store.begin(vehicle=visit.vehicle, simulated=visit.simulated)
    return {"key": key, "id": id_of(key)}


@routes.get("/visit")
def own_visit(service: Served, x_visit: _Key) -> list[dict[str, Any]]:
    """All that is stored of the visit."""
    return [fix._asdict() for fix in service.store.fixes(id_of(x_visit))]


@routes.delete("/visit", status_code=204)
def erase_visit(service: Served, x_visit: _Key) -> None:
    service.store.erase(id_of(x_visit))

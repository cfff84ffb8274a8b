"""What a visitor's phone asks for besides its position."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from scanpose.guiding.captions import caption
from scanpose.runtime.errors import ScanposeError
from scanpose.web.service.messages import refusals
from scanpose.web.service.state import Served

routes = APIRouter(prefix="/api", tags=["Guide"], responses=refusals())
_Metres = Annotated[float, Field(ge=-1e8, le=1e8)]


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


@routes.get("/health", tags=["Operations"])
async def health(service: Served) -> dict[str, str]:
    return {"status": "ok", "edition": service.live.snapshot.stamp}


@routes.get("/site")
def site(
    service: Served, language: Annotated[list[str], Query(max_length=10, default_factory=list)]
) -> dict[str, Any]:
    """Floors with their plans' left, right, bottom and top edges, rooms, and exhibits with their captions."""
    snapshot = service.live.snapshot
    site, floors = snapshot.site, snapshot.wayfinder.floors
    return {
        "name": service.title,
        "edition": snapshot.stamp,
        "retention_days": float(service.store.setting("retention_days")),
        "floors": [{"id": floor.id, "extent": snapshot.plans[floor.id].extent} for floor in site.floors],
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
    plans = service.live.snapshot.plans
    if floor not in plans:
        raise HTTPException(404, f"There is no floor {floor}.")
    return Response(plans[floor].jpeg, media_type="image/jpeg")


@routes.post("/route", responses=refusals(404, 503))
async def route(service: Served, request: RouteRequest) -> Route:
    """The way on foot to where an exhibit is in clear view."""
    snapshot, start = service.live.snapshot, request.start
    index = next(
        (n for n, exhibit in enumerate(snapshot.site.exhibits) if exhibit.id == request.exhibit), None
    )
    if index is None:
        raise HTTPException(404, "There is no such exhibit.")
    try:
        path = await service.work(lambda: snapshot.wayfinder.route(start.x, start.y, start.floor, index))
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
    exhibit = service.live.snapshot.wayfinder.suggest(
        (place.x, place.y, place.floor) if place else None, progress.seen, service.popularity()
    )
    return {"exhibit": exhibit.id if exhibit else None}

"""The manager's routes. `AccessControl` asks for the token."""

import io
from typing import Annotated, Any, Literal

import segno
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from scanpose.analytics.store import Selection
from scanpose.analytics.summary import Summary
from scanpose.formats.tables import table_text
from scanpose.web.service.access import cookie_name
from scanpose.web.service.messages import file_route, refusals
from scanpose.web.service.state import ServiceDep

routes = APIRouter(
    tags=["Management"], dependencies=[Depends(HTTPBearer(auto_error=False))], responses=refusals(401)
)
_POINTS_A_PATH = 400
_Selected = Annotated[Selection, Depends(Selection)]


@routes.post("/admin/api/session", status_code=204)
def sign_in(service: ServiceDep, request: Request, response: Response) -> None:
    """Lets this browser open the dashboard and the editor until it is closed."""
    token, secure = service.store.setting("token"), request.url.scheme == "https"
    response.set_cookie(cookie_name(token), token, httponly=True, samesite="strict", secure=secure)


@routes.get("/admin/api/summary")
def summary(service: ServiceDep, selection: _Selected) -> dict[str, Any]:
    """The dashboard's figures, and the latest visits' paths as x, y and floor."""
    store = service.store
    figures = Summary.of(service.live.snapshot.site, store.totals(selection), selection).figures
    walks = store.latest_walks(selection)
    paths = [[fix[1:4] for fix in fixes[:: 1 + len(fixes) // _POINTS_A_PATH]] for fixes in walks if fixes]
    return figures | {"paths": paths, "address": f"{service.address}/"}


@routes.get("/admin/api/export/{table}.csv", **file_route("text/csv"))
def export(
    service: ServiceDep, table: Literal["exhibits", "rooms", "flows", "heat", "paths"], selection: _Selected
) -> Response:
    store = service.store
    if table == "paths":
        text = table_text(*store.paths(selection))
    else:
        figures = Summary.of(service.live.snapshot.site, store.totals(selection), selection)
        text = table_text(*figures.table(table))
    name = f"simulated-{table}" if selection.simulated else table
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(text, media_type="text/csv", headers=headers)


@routes.delete("/admin/api/visits/{visit}", status_code=204, responses=refusals(404))
def erase(service: ServiceDep, visit: str) -> None:
    if not service.store.erase(visit):
        raise HTTPException(404, "There is no such visit.")


@routes.get("/admin/api/qr.svg", **file_route("image/svg+xml"))
def qr_code(service: ServiceDep) -> Response:
    """The visitors' address as a QR code."""
    picture = io.BytesIO()
    segno.make(f"{service.address}/", error="m", micro=False).save(picture, "svg", scale=8, light="white")
    return Response(picture.getvalue(), media_type="image/svg+xml")


@routes.get("/metrics", **file_route("text/plain"))
async def metrics(service: ServiceDep) -> Response:
    """This process's metrics, for Prometheus."""
    return Response(generate_latest(service.registry), media_type=CONTENT_TYPE_LATEST)

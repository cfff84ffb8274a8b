"""Routes for the plan's layers."""

from typing import Any

import numpy as np
import simplejpeg
from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from scanpose.geometry import Array
from scanpose.labelling.editing.floor_map import FloorMap, walkable_rings
from scanpose.labelling.editing.trial_visit import try_visit
from scanpose.sites import Labels
from scanpose.web.editor.messages import LARGEST_LABELS, Session

routes = APIRouter()


@routes.get("/floors/{floor}")
def layers(session: Session, floor: int) -> Response:
    return layers_of(session.floor_map(floor))


@routes.get("/floors/{floor}/picture")
def picture(session: Session, floor: int) -> Response:
    return picture_of(session.floor_map(floor))


@routes.get("/floors/{floor}/walkable")
def walkable(session: Session, floor: int) -> Response:
    area, stairs = walkable_rings(session.site, floor)
    return JSONResponse({"area": _listed(area), "stairs": _listed(stairs)})


def layers_of(drawn: FloorMap) -> Response:
    return JSONResponse({"extent": drawn.picture.extent, "walls": _listed(drawn.walls)})


def picture_of(drawn: FloorMap) -> Response:
    jpeg = simplejpeg.encode_jpeg(drawn.picture.image, 88, colorsubsampling="444")
    return Response(jpeg, media_type="image/jpeg")


@routes.post("/visit", max_body_size=LARGEST_LABELS)
def visit(session: Session, labels: Labels) -> dict[str, Any]:
    tried = try_visit(session.site.with_labels(labels))
    # A point in every cell would make megabytes of a large site's path.
    paths = [np.vstack([path[:-1:4], path[-1]]) for path in tried.paths]
    return {"paths": _listed(paths), "missed": tried.missed}


def _listed(lines: list[Array]) -> list[Any]:
    return [line.round(3).tolist() for line in lines]

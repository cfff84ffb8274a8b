"""Routes for the plan's layers."""

from typing import Any

import simplejpeg
from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from scanpose.labelling.editing.trial_visit import try_visit
from scanpose.sites import Labels
from scanpose.web.editor.messages import LARGEST_LABELS, Session

routes = APIRouter()


@routes.get("/floors/{floor}")
def layers(session: Session, floor: int) -> Response:
    drawn = session.floor_map(floor)
    walls = [line.round(3).tolist() for line in drawn.walls]
    walkable = [ring.round(3).tolist() for ring in drawn.walkable]
    return JSONResponse({"extent": drawn.picture.extent, "walls": walls, "walkable": walkable})


@routes.get("/floors/{floor}/picture")
def picture(session: Session, floor: int) -> Response:
    image = session.floor_map(floor).picture.image
    return Response(simplejpeg.encode_jpeg(image, 88, colorsubsampling="444"), media_type="image/jpeg")


@routes.post("/visit", max_body_size=LARGEST_LABELS)
def visit(session: Session, labels: Labels) -> dict[str, Any]:
    tried = try_visit(session.site.with_labels(labels))
    missed = {"rooms": tried.missed_rooms, "exhibits": tried.missed_exhibits}
    return {"paths": [path.round(2).tolist() for path in tried.paths], "missed": missed}

"""Routes for the plan's layers."""

from typing import Any

import simplejpeg
from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from scanpose.labelling.editing.trial_visit import try_visit
from scanpose.sites import Labels
from scanpose.web.editor.messages import LARGEST_LABELS, Bench

routes = APIRouter()


@routes.get("/floors/{floor}")
def layers(bench: Bench, floor: int) -> Response:
    drawn = bench.floor_map(floor)
    return JSONResponse(
        {
            "extent": drawn.picture.extent,
            "walls": [line.round(3).tolist() for line in drawn.walls],
            "walkable": [ring.round(3).tolist() for ring in drawn.walkable],
        }
    )


@routes.get("/floors/{floor}/picture")
def picture(bench: Bench, floor: int) -> Response:
    image = bench.floor_map(floor).picture.image
    return Response(simplejpeg.encode_jpeg(image, 88, colorsubsampling="444"), media_type="image/jpeg")


@routes.post("/visit", max_body_size=LARGEST_LABELS)
def visit(bench: Bench, labels: Labels) -> dict[str, Any]:
    tried = try_visit(bench.site.with_labels(labels))
    return {
        "paths": [path.round(2).tolist() for path in tried.paths],
        "missed": {"rooms": tried.missed_rooms, "exhibits": tried.missed_exhibits},
    }

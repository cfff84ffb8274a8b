"""Routes that load, save and rework labels."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from scanpose.labelling import propose_rooms
from scanpose.labelling.editing import room_edits
from scanpose.labelling.editing.label_file import ChangedElsewhereError
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Room
from scanpose.sites.label_files import parse_labels
from scanpose.web.editor.messages import LARGEST_LABELS, Bench, Message, Point2

routes = APIRouter(max_body_size=LARGEST_LABELS)


class OnFloor(Message):
    rooms: list[Room]
    floor: int


class Cut(OnFloor):
    start: Point2
    end: Point2


class Pair(Message):
    rooms: list[Room]
    kept: str
    other: str


@routes.get("/site")
def describe(bench: Bench) -> dict[str, Any]:
    stance, target = bench.entrance
    return {
        "name": bench.site.path.resolve().name,
        "key": bench.key,
        "floors": [{"id": floor.id, "elevation": floor.elevation} for floor in bench.site.floors],
        "entrance": stance._asdict() | {"target": target.tolist()},
    }


@routes.get("/labels")
def load(bench: Bench, known: str = "") -> Response:
    """Nothing, if the file is still at the `known` revision."""
    if known == bench.file.tag():
        return Response(status_code=204)
    tag, labels = bench.file.read()
    return Response(labels.model_dump_json(), media_type="application/json", headers={"X-Revision": tag})


@routes.put("/labels")
async def save(bench: Bench, request: Request, x_revision: Annotated[str, Header()]) -> Response:
    try:
        labels = await run_in_threadpool(parse_labels, await request.body(), "The edit")
    except ScanposeError as error:
        raise HTTPException(422, str(error).removesuffix(" Correct it and run again.")) from None
    try:
        tag = await run_in_threadpool(bench.file.save, labels, x_revision)
    except ChangedElsewhereError as error:
        raise HTTPException(409, str(error)) from None
    return Response(status_code=204, headers={"X-Revision": tag})


@routes.post("/rooms/split")
def split(cut: Cut) -> list[Room]:
    return room_edits.split_room(cut.rooms, cut.floor, cut.start, cut.end)


@routes.post("/rooms/merge")
def merge(pair: Pair) -> list[Room]:
    return room_edits.merge_rooms(pair.rooms, pair.kept, pair.other)


@routes.post("/rooms/propose")
def propose(bench: Bench, asked: OnFloor) -> list[Room]:
    return room_edits.adopt_rooms(asked.rooms, propose_rooms(bench.site), asked.floor)

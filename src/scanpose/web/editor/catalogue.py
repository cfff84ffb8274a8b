"""Routes that take a catalogue and its pictures from the browser, and find the works."""

import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse

from scanpose.formats.catalogues import MAX_BYTES, MOST_WORKS
from scanpose.formats.names import inner_path
from scanpose.labelling import match_catalogue
from scanpose.labelling.catalogue import FOLDER, SHEET
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Labels
from scanpose.web.editor.messages import LARGEST_LABELS, Bench, Message

MOST_UPLOADS = 8

routes = APIRouter(prefix="/catalogue")


@dataclass
class Upload:
    scratch: tempfile.TemporaryDirectory[str] = field(
        default_factory=lambda: tempfile.TemporaryDirectory(prefix="scanpose-")
    )
    files: int = 0
    progress: tuple[str, int, int] = ("Reading the catalogue", 0, 1)

    def path(self, name: str) -> Path:
        relative = inner_path(name)
        if relative is None or not relative.name or "\0" in name:
            raise ScanposeError(f"'{name}' is no file name. Rename the file.")
        return Path(self.scratch.name, relative)


class Search(Message):
    table: str
    labels: Labels


def _upload(request: Request, key: str) -> Upload:
    uploads: dict[str, Upload] = request.app.state.uploads
    if key not in uploads:
        raise HTTPException(404, "That upload has ended. Choose the files again.")
    return uploads[key]


Open = Annotated[Upload, Depends(_upload)]


@routes.get("/sheet")
def sheet(bench: Bench) -> FileResponse:
    if not (path := bench.site.path / FOLDER / SHEET).is_file():
        raise HTTPException(404, "No work has been found yet.")
    return FileResponse(path)


@routes.post("")
def begin(request: Request) -> str:
    uploads, key = request.app.state.uploads, secrets.token_hex(8)
    if len(uploads) >= MOST_UPLOADS:
        uploads.pop(next(iter(uploads))).scratch.cleanup()
    uploads[key] = Upload()
    return key


@routes.put("/{key}/file", max_body_size=MAX_BYTES)
async def receive(upload: Open, name: str, request: Request) -> Response:
    upload.files += 1
    if upload.files > 2 * MOST_WORKS:
        raise ScanposeError(f"There are over {2 * MOST_WORKS:,} files. Choose only the works' pictures.")
    path = upload.path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(await request.body())
    return Response(status_code=204)


@routes.get("/{key}")
def progress(upload: Open) -> tuple[str, int, int]:
    return upload.progress


@routes.post("/{key}/search", max_body_size=LARGEST_LABELS)
def search(bench: Bench, upload: Open, asked: Search) -> dict[str, Any]:
    def tell(stage: str, done: int, total: int) -> None:
        upload.progress = stage, done, total

    def as_chosen(message: object) -> str:
        return str(message).replace(str(root / "_")[:-1], "").replace(str(root), "the chosen folder")

    with upload.scratch:
        root, site = Path(upload.scratch.name), bench.site.with_labels(asked.labels)
        try:
            found = match_catalogue(site, upload.path(asked.table), root, tell)
        except ScanposeError as error:
            raise ScanposeError(as_chosen(error)) from error
    return {
        "labels": found.labels,
        "summary": found.summary(),
        "notes": [*(f"Not found: {title}" for title in found.missing), *map(as_chosen, found.problems)],
        "has_sheet": found.sheet is not None,
    }

"""Routes that take a catalogue and its pictures from the browser, and find the works."""

import secrets
import tempfile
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
from scanpose.web.editor.messages import LARGEST_LABELS, Message, Session

MOST_UPLOADS = 8

routes = APIRouter(prefix="/catalogue")


class Upload:
    """The files that one browser has sent, and how far the search in them is."""

    def __init__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="scanpose-")
        self.files = 0
        self.progress = ("Reading the catalogue", 0, 1)

    def path(self, name: str) -> Path:
        relative = inner_path(name)
        if relative is None or not relative.name or "\0" in name:
            raise ScanposeError(f"'{name}' is no file name. Rename the file.")
        return Path(self.scratch.name, relative)


class CatalogueQuery(Message):
    table: str
    labels: Labels


def _upload(request: Request, key: str) -> Upload:
    uploads: dict[str, Upload] = request.app.state.uploads
    if key not in uploads:
        raise HTTPException(404, "That upload has ended. Choose the files again.")
    return uploads[key]


OpenUpload = Annotated[Upload, Depends(_upload)]


@routes.get("/sheet")
def sheet(session: Session) -> FileResponse:
    if not (path := session.site.path / FOLDER / SHEET).is_file():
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
async def receive(upload: OpenUpload, name: str, request: Request) -> Response:
    upload.files += 1
    if upload.files > 2 * MOST_WORKS:
        raise ScanposeError(f"There are over {2 * MOST_WORKS:,} files. Choose only the works' pictures.")
    path = upload.path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(await request.body())
    return Response(status_code=204)


@routes.get("/{key}")
def progress(upload: OpenUpload) -> tuple[str, int, int]:
    return upload.progress


@routes.post("/{key}/search", max_body_size=LARGEST_LABELS)
def search(session: Session, upload: OpenUpload, asked: CatalogueQuery) -> dict[str, Any]:
    def tell(stage: str, done: int, total: int) -> None:
        upload.progress = stage, done, total

    def as_chosen(message: object) -> str:
        return str(message).replace(str(root / "_")[:-1], "").replace(str(root), "the chosen folder")

    with upload.scratch:
        root, site = Path(upload.scratch.name), session.site.with_labels(asked.labels)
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

"""Making a site folder, or giving one a new scan."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image

from scanpose.formats.folders import PathLike, contents, require_empty, require_writable, staged
from scanpose.geometry import Mesh
from scanpose.rendering import drawing_order
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import mesh_files, storage
from scanpose.sites.floors import Floor
from scanpose.sites.label_files import read_labels
from scanpose.sites.labels import Labels
from scanpose.sites.plan import draw_plan
from scanpose.sites.scan_frame import AS_IT_IS, ScanFrame
from scanpose.sites.site import Site
from scanpose.sites.walkable import find_walkable


def check_destination(folder: Path) -> list[Floor]:
    """Refuse a folder that is not new, empty, a site, or only valid labels. Returns its present floors."""
    read_labels(folder / storage.LABELS)
    require_writable(folder / storage.MANIFEST)
    if (folder / storage.MANIFEST).exists() or (folder / storage.INCOMING).exists():
        return storage.read_manifest(folder).floors
    if not folder.is_dir() or contents(folder) != [storage.LABELS]:
        require_empty(folder)
    return []


def create_site(
    path: PathLike,
    mesh: Mesh,
    labels: Labels | None = None,
    *,
    source: str = "",
    frame: ScanFrame = AS_IT_IS,
    propose: Callable[[Site], Labels] | None = None,
) -> Site:
    """Store a mesh as a site. An existing site gets the new scan, and keeps its labels and other files.

    `source` names the mesh's file in messages. `propose` gives the first labels of a site that has none.
    """
    folder = Path(path)
    earlier_floors = check_destination(folder)
    labels_path = folder / storage.LABELS
    if labels is None:
        labels = read_labels(labels_path)
    elif (earlier_floors or labels_path.exists()) and read_labels(labels_path).to_json() != labels.to_json():
        raise ScanposeError(f"{folder} already holds a site with other labels. Give a new or empty folder.")
    try:
        walkable, floors = find_walkable(mesh, earlier_floors)
    except ScanposeError as error:
        raise ScanposeError(f"{source or folder}: {error}") from None
    vanished = {floor.id for floor in earlier_floors} - {floor.id for floor in floors}
    if lost := vanished & {room.floor for room in labels.rooms}:
        raise ScanposeError(
            f"{source or 'The new scan'} lacks floor {min(lost)} of {folder}, which has labelled rooms. "
            "Nothing was changed. Give a scan of the whole site, or a new folder."
        )
    labels.require_floors([floor.id for floor in floors], labels_path)
    manifest = storage.SiteManifest(
        scan_digest=mesh_files.digest(mesh), triangles=len(mesh.faces), floors=floors, frame=frame
    )
    is_new = not earlier_floors and not labels_path.exists()
    with staged(folder if is_new else folder / storage.INCOMING) as draft:
        (draft / storage.MODEL).mkdir(parents=True)
        mesh_files.write_mesh(draft / storage.MODEL, mesh, drawing_order(mesh))
        storage.write_walkable(draft / storage.MODEL, walkable)
        (draft / storage.MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        site = Site(draft, manifest, labels)
        site.mesh, site.walkable = mesh, walkable
        if propose and not labels_path.exists():
            site = site.with_labels(propose(site))
        (draft / storage.LABELS).write_text(site.labels.to_json(), encoding="utf-8")
        (draft / storage.PLANS).mkdir()
        for floor in floors:
            Image.fromarray(draw_plan(site, floor.id).image).save(site.plan_path(floor.id), compress_level=3)
    return Site.open(folder)

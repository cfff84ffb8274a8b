"""The files of a site folder."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from scanpose.geometry import Mesh
from scanpose.geometry.mesh import texture_header
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.surface import Surface
from scanpose.sites.walkable import Floor, Walkable

VERSION = 1
MANIFEST, LABELS, MODEL, PLANS = "site.json", "labels.json", "model", "plans"
_MESH_ARRAYS = ("vertices", "faces", "colours", "uvs", "face_textures")


class Manifest(BaseModel):
    """`site.json`"""

    format: str = "scanpose-site"
    version: int = VERSION
    scan_digest: str
    triangles: int
    floors: list[Floor]


def read_manifest(site: Path) -> Manifest:
    path = site / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if site.exists() else "there is no such folder"
        raise ScanposeError(f"{site} is not a site: {cause}. Make one with 'scanpose init SCAN SITE'.")
    with _reading(path):
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise ScanposeError(f"{path} has the newer format version {stored['version']}. Upgrade scanpose.")
        return Manifest.model_validate(stored)


def plan_path(site: Path, floor: int) -> Path:
    return site / PLANS / f"floor-{floor}.png"


def digest(mesh: Mesh) -> str:
    summary = hashlib.sha256()
    for content in (*(getattr(mesh, name).tobytes() for name in _MESH_ARRAYS), *mesh.textures):
        summary.update(len(content).to_bytes(8))
        summary.update(content)
    return summary.hexdigest()


def write_model(folder: Path, mesh: Mesh, walkable: Walkable) -> None:
    folder.mkdir(parents=True)
    names = []
    for index, texture in enumerate(mesh.textures):
        names.append(f"texture-{index}.{str(texture_header(texture).format).lower()}")
        (folder / names[-1]).write_bytes(texture)
    arrays = {name: getattr(mesh, name) for name in _MESH_ARRAYS}
    np.savez(folder / "mesh.npz", textures=np.array(names, str), **arrays)
    np.savez_compressed(
        folder / "walkable.npz",
        cell=walkable.cell,
        key_steps=np.diff(walkable.surface.keys, prepend=0),
        heights=walkable.surface.heights,
        clearance=walkable.clearance,
        floor=walkable.floor,
    )


def read_mesh(folder: Path) -> Mesh:
    with _reading(folder / "mesh.npz"), np.load(folder / "mesh.npz") as stored:
        textures = tuple((folder / Path(name).name).read_bytes() for name in stored["textures"])
        return Mesh(**{name: stored[name] for name in _MESH_ARRAYS}, textures=textures)


def read_walkable(folder: Path) -> Walkable:
    with _reading(folder / "walkable.npz"), np.load(folder / "walkable.npz") as stored:
        surface = Surface(np.cumsum(stored["key_steps"]), stored["heights"])
        return Walkable(float(stored["cell"]), surface, stored["clearance"], stored["floor"])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        culprit = getattr(error, "filename", None) or path
        raise ScanposeError(
            f"{culprit} is missing or damaged. Restore it, or run 'scanpose init' into a new folder and "
            f"copy {LABELS} there."
        ) from error

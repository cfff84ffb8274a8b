"""A site's mesh on disk."""

import hashlib
from pathlib import Path

import numpy as np

from scanpose.geometry import Mesh
from scanpose.geometry.mesh import texture_header
from scanpose.sites.damage import reading

_ARRAYS = ("vertices", "faces", "colours", "uvs", "face_textures")


def digest(mesh: Mesh) -> str:
    summary = hashlib.sha256()
    for content in (*(getattr(mesh, name).tobytes() for name in _ARRAYS), *mesh.textures):
        summary.update(len(content).to_bytes(8))
        summary.update(content)
    return summary.hexdigest()


def write_mesh(folder: Path, mesh: Mesh) -> None:
    names = []
    for index, texture in enumerate(mesh.textures):
        names.append(f"texture-{index}.{str(texture_header(texture).format).lower()}")
        (folder / names[-1]).write_bytes(texture)
    arrays = {name: getattr(mesh, name) for name in _ARRAYS}
    np.savez(folder / "mesh.npz", textures=np.array(names, str), **arrays)


def read_mesh(folder: Path) -> Mesh:
    with reading(folder / "mesh.npz"), np.load(folder / "mesh.npz") as stored:
        textures = tuple((folder / Path(name).name).read_bytes() for name in stored["textures"])
        return Mesh(**{name: stored[name] for name in _ARRAYS}, textures=textures)

"""A site's mesh on disk."""

import hashlib
from pathlib import Path

import numpy as np

from scanpose.geometry import Array, Mesh
from scanpose.geometry.mesh import texture_header
from scanpose.sites.storage import reading

_ARRAYS = ("vertices", "faces", "colours", "uvs", "face_textures")


def digest(mesh: Mesh) -> str:
    """Return the SHA-256 of a mesh's arrays and textures, which ties a map to its scan."""
    summary = hashlib.sha256()
    for content in (*(getattr(mesh, name).tobytes() for name in _ARRAYS), *mesh.textures):
        summary.update(len(content).to_bytes(8))
        summary.update(content)
    return summary.hexdigest()


def write_mesh(folder: Path, mesh: Mesh, order: Array) -> None:
    names = []
    for index, texture in enumerate(mesh.textures):
        names.append(f"texture-{index}.{texture_header(texture).format}")
        (folder / names[-1]).write_bytes(texture)
    arrays = {name: getattr(mesh, name) for name in _ARRAYS}
    np.savez(folder / "mesh.npz", textures=np.array(names, str), order=order, **arrays)


def read_mesh(folder: Path) -> Mesh:
    with reading(folder / "mesh.npz"), np.load(folder / "mesh.npz") as stored:
        textures = tuple((folder / Path(name).name).read_bytes() for name in stored["textures"])
        arrays = {name: stored[name] for name in _ARRAYS}
        mesh = Mesh(**arrays, textures=textures)
        # Kernels check no bounds.
        _require_within(mesh.faces, 0, min(map(len, (mesh.vertices, mesh.colours, mesh.uvs))))
        _require_within(mesh.face_textures, -1, len(textures))
        return mesh


def read_order(folder: Path, mesh: Mesh) -> Array:
    with reading(folder / "mesh.npz"), np.load(folder / "mesh.npz") as stored:
        order: Array = stored["order"]
        _require_within(order, 0, min(len(mesh.faces), len(mesh.face_textures)))
        return order


def _require_within(indices: Array, least: int, end: int) -> None:
    if indices.min() < least or indices.max() >= end:
        raise ValueError("an index is out of range")

"""A scan file of any format, as a mesh in the site frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scanpose.formats.files import read_bytes
from scanpose.formats.folders import PathLike
from scanpose.formats.scans.assets import MAX_BYTES, Assets
from scanpose.formats.scans.gltf import read_gltf
from scanpose.formats.scans.obj import read_obj
from scanpose.formats.scans.ply import read_ply
from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
UP_AXES = {
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
"""The rotation `site_from_scan` for each axis that can point up."""

_READERS = {
    ".obj": (read_obj, "z"),
    ".ply": (read_ply, "z"),
    ".gltf": (read_gltf, "y"),
    ".glb": (read_gltf, "y"),
}
_UNREAD = {
    "a point cloud": (".e57", ".las", ".laz", ".xyz", ".pts", ".ptx", ".pcd"),
    "a Gaussian splat": (".splat", ".spz", ".ksplat"),
    "an FBX file": (".fbx",),
    "a COLLADA file": (".dae",),
    "a USD file": (".usd", ".usda", ".usdc", ".usdz"),
    "an STL file, which has no colours": (".stl",),
    "an archive": (".zip", ".7z", ".rar", ".tar", ".gz"),
}


def read_scan(path: PathLike, up: str | None = None, units: str | None = None) -> Mesh:
    """Read an OBJ, glTF, GLB or PLY mesh.

    `up` is the file's axis that points up: by default y for glTF and z for the rest. `units` defaults to m.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise _unread(path)
    read, usual_up = _READERS[suffix]
    rotation = np.array(choose("up axis", (up or usual_up).lower().removeprefix("+"), UP_AXES))
    scale = choose("unit", (units or "m").lower(), UNITS)
    assets = Assets(path)
    # Coordinates that are not finite pass through the readers, and are dropped here.
    with np.errstate(invalid="ignore", over="ignore"):
        mesh = _without_unusable(read(read_bytes(path, MAX_BYTES), assets), path)
    assets.check_textures()
    if not mesh.textures and (mesh.colours == mesh.colours[0]).all():
        log.warning(f"{path} has no texture or colours. Locating photos needs a scan that has them.")
    return replace(mesh, vertices=mesh.vertices @ (scale * rotation.T))


def _unread(path: Path) -> ScanposeError:
    if not path.exists():
        return ScanposeError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        return ScanposeError(f"{path} is a folder. Give the OBJ, GLB, glTF or PLY file in it.")
    kind = next((kind for kind, suffixes in _UNREAD.items() if path.suffix.lower() in suffixes), None)
    if kind == "an archive":
        return ScanposeError(
            f"{path} is an archive. Unpack it, and give the OBJ, GLB, glTF or PLY file in it."
        )
    return ScanposeError(
        f"{path} is {kind or 'of an unknown format'}, and cannot be read. "
        "Export the scan as a coloured or textured mesh in OBJ, GLB, glTF or PLY."
    )


def _without_unusable(mesh: Mesh, path: Path) -> Mesh:
    """Drop the triangles that have a corner at NaN or infinity, and the vertices that none uses."""
    kept = np.asarray(np.isfinite(mesh.vertices).all(axis=1))[mesh.faces].all(axis=1)
    if not kept.any():
        raise ScanposeError(f"{path} has no triangles with finite coordinates. Export it again as a mesh.")
    if not kept.all():
        log.warning(f"{path}: left out {np.count_nonzero(~kept):,} triangles whose corners are not numbers.")
    faces = mesh.faces[kept]
    used = np.zeros(len(mesh.vertices), bool)
    used[faces] = True
    return Mesh(
        mesh.vertices[used],
        (np.cumsum(used, dtype=np.int32) - 1)[faces],
        mesh.colours[used],
        np.nan_to_num(mesh.uvs[used], posinf=0, neginf=0),
        mesh.face_textures[kept],
        mesh.textures,
    )

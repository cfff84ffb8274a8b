"""A scan file of any format, in its own coordinates."""

from pathlib import Path

import numpy as np

from scanpose.formats.files import read_bytes
from scanpose.formats.folders import PathLike
from scanpose.formats.scans.assets import MAX_BYTES, Assets
from scanpose.formats.scans.gltf import read_gltf
from scanpose.formats.scans.obj import read_obj
from scanpose.formats.scans.ply import read_ply
from scanpose.formats.scans.scan import Scan
from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

_READERS = {
    ".obj": (read_obj, None),
    ".ply": (read_ply, None),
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


def read_scan(path: PathLike) -> Scan:
    """Read an OBJ, glTF, GLB or PLY mesh."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise _unread(path)
    read, usual_up = _READERS[suffix]
    assets = Assets(path)
    # Coordinates that are not finite pass through the readers, and are dropped here.
    with np.errstate(invalid="ignore", over="ignore"):
        mesh = _without_unusable(read(read_bytes(path, MAX_BYTES), assets), path)
    assets.check_textures()
    if not mesh.textures and (mesh.colours == mesh.colours[0]).all():
        log.warning(f"{path} has no texture or colours. Locating photos needs a scan that has them.")
    return Scan(path, mesh, usual_up)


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

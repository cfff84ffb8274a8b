"""A scan of any format, from a file, a folder or a zip, in its own coordinates."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple

import numpy as np

from scanpose.formats.folders import PathLike
from scanpose.formats.scans.archives import MOST_FILES, open_archive
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.cleaning import without_unusable
from scanpose.formats.scans.clouds.e57 import read_e57
from scanpose.formats.scans.clouds.las import read_las
from scanpose.formats.scans.clouds.meshing import find_surface
from scanpose.formats.scans.clouds.pcd import read_pcd
from scanpose.formats.scans.clouds.points import load_points
from scanpose.formats.scans.clouds.texturing import texture_surface
from scanpose.formats.scans.clouds.xyz import read_xyz
from scanpose.formats.scans.collada import read_collada
from scanpose.formats.scans.gltf import read_gltf
from scanpose.formats.scans.obj import read_obj
from scanpose.formats.scans.ply import HEADER_BYTES, has_faces, is_splat, read_ply
from scanpose.formats.scans.scan import Cloud, Scan
from scanpose.formats.scans.splats.baking import bake
from scanpose.formats.scans.splats.gaussians import Splats
from scanpose.formats.scans.splats.reading import (
    SOG_CHUNK,
    SOG_INDEX,
    read_sog,
    read_sog_folder,
    read_splat,
    read_spz,
)
from scanpose.formats.scans.usd import LAYER_SUFFIXES, read_usd, read_usdz
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import counted, log

_MESH, _SPLAT, _CLOUD = range(3)
"""In order of preference."""


class _Format(NamedTuple):
    read: Callable[[Assets], Scan | Splats | Cloud]
    kind: int = _MESH


# By suffix or name, in order of preference for an export that holds the same scan in several formats.
_FORMATS = {
    ".obj": _Format(read_obj),
    **dict.fromkeys((".glb", ".gltf"), _Format(read_gltf)),
    ".dae": _Format(read_collada),
    ".usdz": _Format(read_usdz),
    **dict.fromkeys(LAYER_SUFFIXES, _Format(read_usd)),
    ".ply": _Format(read_ply),
    ".spz": _Format(read_spz, _SPLAT),
    ".sog": _Format(read_sog, _SPLAT),
    ".splat": _Format(read_splat, _SPLAT),
    **dict.fromkeys((SOG_INDEX, SOG_CHUNK), _Format(read_sog_folder, _SPLAT)),
    ".pcd": _Format(read_pcd, _CLOUD),
    ".e57": _Format(read_e57, _CLOUD),
    **dict.fromkeys((".las", ".laz"), _Format(read_las, _CLOUD)),
    **dict.fromkeys((".xyz", ".pts"), _Format(read_xyz, _CLOUD)),
}
_Opener = Callable[[PurePosixPath], AbstractContextManager[IO[bytes]]]
MOST_SCANS = 2_000
_ZIPS = (".zip", ".kmz", ".zae")
_EXPORT = "Export the scan as a textured mesh (OBJ or GLB) or a coloured point cloud (E57)."
_UNSUPPORTED = {
    (".ksplat", ".lcc"): "a Gaussian splat in a format that cannot be read. Export it as PLY or SPZ.",
    (".fbx",): f"an FBX file, and cannot be read. {_EXPORT}",
    (".stl",): f"an STL file, which has no colours. {_EXPORT}",
    (".ptx", ".rcp", ".rcs"): "a point cloud in a format that cannot be read. Export it as E57.",
    (".7z", ".rar", ".tar", ".gz", ".tgz", *_ZIPS): "an archive. Unpack it, and give its folder.",
}


def read_scan(path: PathLike) -> Scan:
    """Read a mesh, or the surface of a point cloud or a splat. A folder or a zip must hold one scan."""
    first, *others = read_scans(path)
    if others:
        raise ScanposeError(f"{path} holds several scans, such as {others[0].path.name}. Give one of them.")
    return first


def read_scans(path: PathLike) -> list[Scan]:
    """Read a file, or all the scans in a folder or a zip."""
    path = Path(path)
    if not path.exists():
        raise ScanposeError(f"{path} does not exist. Check the path.")
    try:
        if not path.is_dir():
            return _read_zip(path) if path.suffix.lower() in _ZIPS else [_read_file(path, path.parent)]
        names = _visible(_files_in(path))
        zips = [name for name in names if name.suffix.lower() in _ZIPS]
        if zips and not any(map(_format_of, names)):
            return [scan for name in _few(path, sorted(zips)) for scan in _read_zip(_inside(path, name))]
        chosen = _choose(path, names, lambda name: _inside(path, name).open("rb"))
        return [_read_file(_inside(path, name), path) for name in chosen]
    except (PermissionError, FileNotFoundError) as error:
        raise ScanposeError(
            f"{error.filename or path} cannot be read: {error.strerror}. Check its permissions."
        ) from error


def _read_file(path: Path, root: Path) -> Scan:
    if (format := _format_of(path)) is None:
        raise _refusal([path], f"{path} is of an unknown format. {_EXPORT}")
    assets = Assets(path, root)
    # Coordinates that are not finite pass through the readers, and are dropped here.
    with np.errstate(invalid="ignore", over="ignore"):
        found = format.read(assets)
        found = bake(found) if isinstance(found, Splats) else found
        scan = _reconstruct_surface(found) if isinstance(found, Cloud) else found
        mesh = without_unusable(scan.mesh, path)
    assets.check_textures()
    if not mesh.has_colours:
        log.warning(f"{path} has no texture or colours. Locating photos needs a scan that has them.")
    return replace(scan, mesh=mesh)


def _reconstruct_surface(cloud: Cloud) -> Scan:
    points = load_points(cloud)
    log.info(f"Finding the surface of {len(points.positions):,} points")
    surface = find_surface(points.positions)
    if surface is None:
        raise ScanposeError(
            f"{cloud.path}: its points form no surfaces. Export the scanner's dense cloud, with x, y and z "
            "in one unit."
        )
    mesh = texture_surface(surface, points)
    mesh = replace(mesh, vertices=mesh.vertices + points.origin)
    return Scan(cloud.path, mesh, cloud.claimed_up, cloud.claimed_unit, baked=points.shaded)


def _read_zip(path: Path) -> list[Scan]:
    with open_archive(path) as archive:
        chosen = _choose(path, _visible(archive.names), archive.open)
        spare = [".pdf", *_ZIPS, *(suffix for suffix, format in _FORMATS.items() if format.kind == _CLOUD)]
        needed = [name for name in archive.names if name in chosen or name.suffix.lower() not in spare]
        with archive.unpacked(needed) as root:
            scans = {name: _read_file(root / name, root) for name in chosen}
    return [replace(scan, path=path / name if len(scans) > 1 else path) for name, scan in scans.items()]


def _key(path: PurePath) -> str:
    return path.name if path.name in _FORMATS else path.suffix.lower()


def _format_of(path: PurePath) -> _Format | None:
    return _FORMATS.get(_key(path))


def _visible(names: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    return [name for name in names if not any(part.startswith((".", "__MACOSX")) for part in name.parts)]


def _few(container: Path, names: list[PurePosixPath]) -> list[PurePosixPath]:
    if len(names) > MOST_SCANS:
        raise ScanposeError(f"{container} holds over {MOST_SCANS:,} scans. Give those of one building.")
    return names


def _inside(folder: Path, name: PurePosixPath) -> Path:
    if not (file := folder / name).resolve().is_relative_to(folder.resolve()):
        raise ScanposeError(f"{file} is a link that leads out of {folder}. Give the file that it points to.")
    return file


def _files_in(folder: Path) -> list[PurePosixPath]:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    found = [PurePosixPath(file.relative_to(folder).as_posix()) for file in islice(files, MOST_FILES + 1)]
    if len(found) > MOST_FILES:
        raise ScanposeError(f"{folder} holds over {MOST_FILES:,} files. Give the scan's own folder or file.")
    return found


def _choose(container: Path, names: Sequence[PurePosixPath], opener: _Opener) -> list[PurePosixPath]:
    """Meshes before splats and clouds, and files before their parts in the folders below them."""

    def rank(name: PurePosixPath) -> tuple[int, int]:
        kind = _FORMATS[_key(name)].kind
        if _key(name) == ".ply":
            with opener(name) as file:
                head = file.read(HEADER_BYTES)
            kind = _MESH if has_faces(head) else _SPLAT if is_splat(head) else _CLOUD
        return kind, len(name.parts)

    # Other programs write a meta.json too.
    pictured = {name.parent for name in names if name.name.startswith("means") and name.suffix == ".webp"}
    scans = (
        name for name in names if _format_of(name) and (name.name != SOG_CHUNK or name.parent in pictured)
    )
    ranks = {name: rank(name) for name in scans}
    if not ranks:
        raise _refusal([container / name for name in names], f"{container} holds no scan. {_EXPORT}")
    best, by_stem = min(ranks.values()), dict[PurePosixPath, PurePosixPath]()
    for name in sorted(ranks, key=lambda name: list(_FORMATS).index(_key(name))):
        if ranks[name] == best:
            by_stem.setdefault(name.with_name(name.stem.removesuffix(".compressed")), name)
    chosen = _few(container, sorted(by_stem.values()))
    stems, folders = {name.name.partition(".")[0] for name in chosen}, {name.parent for name in chosen}
    # A cloud beside a mesh is of the same place, and a listing's chunks are its own.
    others = [
        name
        for name, (kind, _) in ranks.items()
        if name not in chosen
        and name.name != SOG_CHUNK
        and (name.parent not in folders or (kind != _CLOUD and name.name.partition(".")[0] not in stems))
    ]
    if others:
        log.warning(
            f"{container} also holds {counted(len(others), 'file')} such as {min(others)}. "
            "If they are other rooms, give each to init."
        )
    log.info(f"The scan in it is {chosen[0]}" if len(chosen) == 1 else f"It holds {len(chosen)} scans")
    return chosen


def _refusal(paths: list[Path], otherwise: str) -> ScanposeError:
    for path in paths:
        for suffixes, kind in _UNSUPPORTED.items():
            if path.suffix.lower() in suffixes:
                return ScanposeError(f"{path} is {kind}")
    return ScanposeError(otherwise)

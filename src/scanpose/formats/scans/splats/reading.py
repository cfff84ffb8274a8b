"""Splat files. gsply decodes the packed ones: compressed PLY, SPZ and SOG."""

import gzip
import json
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from scipy.special import logit

from scanpose.formats.files import damaged, read_bytes
from scanpose.formats.names import inner_path
from scanpose.formats.scans.archives import open_archive
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.splats.gaussians import SH_C0, Splats, Stored, limit_gaussians
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra

SOG_INDEX, SOG_CHUNK = "lod-meta.json", "meta.json"
_LARGEST_JSON = 200_000_000
_PLY_FIELDS = (
    "x y z",
    "scale_0 scale_1 scale_2",
    "rot_0 rot_1 rot_2 rot_3",
    "opacity",
    "f_dc_0 f_dc_1 f_dc_2",
)
_SPLAT_ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "u1", 4)])


def from_ply_rows(path: Path, names: tuple[str, ...], chunks: Iterable[Any]) -> Splats:
    """Read a 3DGS PLY file's (N, properties) rows, whose columns have those `names`."""
    if missing := [
        name for fields in _PLY_FIELDS for name in fields.split() if name not in (*names, "scale_2")
    ]:
        raise damaged(path, f"its Gaussians have no {missing[0]}")
    # The discs of 2DGS have no third scale, for which a last column is added.
    columns = [[(*names, "scale_2").index(name) for name in fields.split()] for fields in _PLY_FIELDS]
    padded = (np.pad(rows, ((0, 0), (0, 1)), constant_values=-30) for rows in chunks)
    return _joined(path, [[rows[:, some] for some in columns] for rows in padded])


def read_compressed_ply(path: Path) -> Splats:
    return _joined(path, [_decoded(path, "plyread")])


def read_splat(assets: Assets) -> Splats:
    """The web viewers' format, which has no header."""
    count, rest = divmod(assets.scan.stat().st_size, _SPLAT_ROW.itemsize)
    limit_gaussians(assets.scan, count)
    if rest:
        raise assets.damaged(f"its length is no multiple of {_SPLAT_ROW.itemsize} bytes")
    rows = np.frombuffer(assets.contents(), _SPLAT_ROW)
    shares = rows["rgba"] / np.float32(255)
    with np.errstate(divide="ignore"):
        fields = rows["mean"], np.log(rows["scale"]), rows["wxyz"] - np.float32(128), logit(shares[:, 3])
    return _joined(assets.scan, [[*fields, (shares[:, :3] - 0.5) / SH_C0]])


def read_spz(assets: Assets) -> Splats:
    with _decoding(assets.scan), assets.scan.open("rb") as file:
        # From version 4 the header is not compressed.
        head = file.read(12) if file.peek(4).startswith(b"NGSP") else gzip.GzipFile(fileobj=file).read(12)
        limit_gaussians(assets.scan, struct.unpack("<3I", head)[2])
    return _joined(assets.scan, [_decoded(assets.scan, "read_spz")])


def read_sog(assets: Assets) -> Splats:
    """A bundle, which is a zip of one chunk or of several."""
    with open_archive(assets.scan) as archive, archive.unpacked(archive.names) as root:
        index = SOG_INDEX if PurePosixPath(SOG_INDEX) in archive.names else SOG_CHUNK
        return _joined(assets.scan, list(_sog_parts(root / index)))


def read_sog_folder(assets: Assets) -> Splats:
    """One chunk's `meta.json`, or the finest level of detail that a `lod-meta.json` lists."""
    return _joined(assets.scan, list(_sog_parts(assets.scan)))


def _sog_parts(path: Path) -> Iterator[list[Any]]:
    if path.name.lower() != SOG_INDEX:
        yield _sog_chunk(path)
        return
    with _decoding(path):
        index = json.loads(read_bytes(path, _LARGEST_JSON))
        runs = list(_finest_runs(index["tree"]))
        limit_gaussians(path, sum(run["count"] for run in runs))
        for number in sorted({run["file"] for run in runs}):
            fields = _sog_chunk(_beside(path, index["filenames"][number]))
            wanted = np.zeros(len(fields[0]), bool)
            for run in (run for run in runs if run["file"] == number):
                wanted[run["offset"] : run["offset"] + run["count"]] = True
            yield [field[wanted] for field in fields]


def _finest_runs(node: dict[str, Any]) -> Iterator[dict[str, int]]:
    if levels := node.get("lods"):
        yield levels[min(levels, key=int)]
    for child in node.get("children", ()):
        yield from _finest_runs(child)


def _sog_chunk(path: Path) -> list[Any]:
    with _decoding(path):
        meta = json.loads(read_bytes(path, _LARGEST_JSON))
        limit_gaussians(path, meta["count"] if "count" in meta else meta["means"]["shape"][0])
        for part in meta.values():
            for name in part.get("files", ()) if isinstance(part, dict) else ():
                _beside(path, name)
    return _decoded(path, "sogread")


def _beside(listing: Path, name: str) -> Path:
    """gsply would follow any path that a listing gives."""
    folder = listing.parent.resolve()
    if (
        inner_path(name) is None
        or not (path := folder / name).resolve().is_relative_to(folder)
        or not path.is_file()
    ):
        raise ScanposeError(f"{listing} needs '{name}', which is missing from its folder. Copy it there.")
    return path


def _decoded(path: Path, reader: str) -> list[Any]:
    require_extra("splats", "gsply", f"Reading {path}")
    import gsply

    read: Callable[[Path], Any] = getattr(gsply, reader)
    with _decoding(path):
        data = read(path)
        return [data.means, data.scales, data.quats, data.opacities, data.sh0]


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        EOFError,
        gzip.BadGzipFile,
        struct.error,
        zlib.error,
    ) as error:
        raise damaged(path, "its Gaussians cannot be decoded") from error


def _joined(path: Path, parts: list[list[Any]]) -> Splats:
    if not parts:
        raise ScanposeError(f"{path} holds no Gaussians. Export the splat again.")
    means, scales, rotations, logits, harmonics = map(np.concatenate, zip(*parts, strict=True))
    return Splats.of(path, Stored(means, scales, rotations, logits.ravel(), harmonics))

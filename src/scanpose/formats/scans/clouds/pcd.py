"""The Point Cloud Library's PCD, as text, binary or compressed. pypcd4 reads it whole."""

import struct

import numpy as np

from scanpose.formats.scans.assets import MAX_BYTES, Assets
from scanpose.formats.scans.scan import CHUNK, Chunk, Cloud
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra


def read_pcd(assets: Assets) -> Cloud:
    require_extra("clouds", "pypcd4", f"Reading {assets.scan}")
    from pypcd4 import PointCloud

    if assets.scan.stat().st_size > MAX_BYTES:
        raise ScanposeError(f"{assets.scan} is over {MAX_BYTES:,} bytes. Export it as E57 or PLY.")
    try:
        cloud = PointCloud.from_path(assets.scan)
    except (
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        OverflowError,
        MemoryError,
        struct.error,
    ) as error:
        raise assets.damaged("it cannot be read as PCD") from error
    rows = np.atleast_1d(cloud.pc_data)
    if not {"x", "y", "z"} <= set(rows.dtype.names or ()):
        raise assets.damaged("its points have no x, y and z")
    if len(rows) < cloud.points:
        raise assets.damaged(f"it has {len(rows):,} of its {cloud.points:,} points")
    return Cloud(
        assets.scan, len(rows), (_chunk(rows[first : first + CHUNK]) for first in range(0, len(rows), CHUNK))
    )


def _chunk(rows: Array) -> Chunk:
    names, colours = rows.dtype.names or (), None
    for name in {"rgb", "rgba"}.intersection(names):
        # Four bytes, which the header calls a float or an integer. Text may spell the float as the integer.
        is_whole = ((rows[name] >= 0) & (rows[name] < 1 << 24) & (rows[name] % 1 == 0)).all()
        values = np.ascontiguousarray(
            rows[name], "<f4" if rows.dtype[name].kind == "f" and not is_whole else "<u4"
        )
        colours = values.view(np.uint8).reshape(-1, 4)[:, 2::-1]
    positions = np.column_stack([rows[axis] for axis in "xyz"]).astype(float)
    return Chunk(positions, colours, rows["intensity"] if "intensity" in names else None)

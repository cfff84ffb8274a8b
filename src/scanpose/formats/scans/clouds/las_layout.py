"""The counts and lengths that a LAS file states. Its libraries allocate whatever those ask for."""

import os
import struct
from typing import Any, BinaryIO

_RECORD_BYTES, _EXTENDED_RECORD_BYTES = 54, 60
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}
"""By point format, how many separately packed parts a LAZ chunk has. Each extra byte adds one."""
_UNCHUNKED = b"\1\0"
"""The packing of LASzip 1."""
_LARGEST_CHUNK = 1_000_000_000


def check_records(file: BinaryIO) -> None:
    """Raises ValueError if the header lists more than the file holds."""
    size = file.seek(0, os.SEEK_END)
    start, records = _fields(file, 96, "<II")
    _require(records * _RECORD_BYTES <= start <= size, "its header")
    if _fields(file, 25, "B")[0] >= 4:
        start, records = _fields(file, 235, "<QI")
        for _ in range(records):
            start += _EXTENDED_RECORD_BYTES + _fields(file, start + 20, "<Q")[0]
            _require(start <= size, "an extended record")


def check_points(file: BinaryIO, header: Any) -> None:
    """Likewise for the points. `header` is laspy's."""
    import lazrs

    size, start, layout = file.seek(0, os.SEEK_END), header.offset_to_point_data, header.point_format
    if not header.are_points_compressed or not header.point_count:
        _require(start + header.point_count * layout.size <= size, "its list of points")
        return
    record = header.vlrs.get("LasZipVlr")[0].record_data
    packing = lazrs.LazVlr(record)
    if packing.item_size() != layout.size:
        raise ValueError("it states two sizes for a point")
    if record.startswith(_UNCHUNKED) and layout.id not in _LAYERS:
        return
    # A writer that cannot seek back puts the table's position last.
    table = _fields(file, start, "<q")[0]
    table = table if table > start else _fields(file, size - 8, "<q")[0]
    _require(_fields(file, table + 4, "<I")[0] * layout.size <= size, "its table of chunks")
    file.seek(start)
    start += 8
    for points, length in lazrs.read_chunk_table(file, packing):
        _require(start + length <= size and points * layout.size <= _LARGEST_CHUNK, "a chunk")
        if points and layout.id in _LAYERS:
            layers = _fields(
                file, start + layout.size + 4, f"<{_LAYERS[layout.id] + layout.num_extra_bytes}I"
            )
            _require(sum(layers) <= length, "a chunk")
        start += length


def _fields(file: BinaryIO, offset: int, layout: str) -> tuple[int, ...]:
    _require(0 <= offset <= file.seek(0, os.SEEK_END) - struct.calcsize(layout), "a part")
    file.seek(offset)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _require(fits: bool, part: str) -> None:
    if not fits:
        raise ValueError(f"{part} runs past the end of the file")

"""PNG files of depth and masks, written four times as fast as by libpng and smaller.

Depth and masks change little from row to row, so the Up filter and ISA-L's quick deflate suit them.
"""

import struct

import numpy as np
from isal import isal_zlib

from scanpose.geometry import Array
from scanpose.runtime.kernels import kernel

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER, _TWO_STORED_BYTES = b"\x78\x01", b"\x00\x02\x00\xfd\xff"
_GREY, _RGB, _UP_FILTER = 0, 2, 2


def encode_png(pixels: Array) -> bytes:
    """An (H, W) or (H, W, 3) image of uint8 or uint16 as a PNG file of the same depth."""
    height, width = pixels.shape[:2]
    kind = _GREY if pixels.ndim == 2 else _RGB
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, kind, 0, 0, 0)
    pixels = pixels.reshape(height, -1)
    rows = _filter(pixels.astype(pixels.dtype.newbyteorder(">"), order="C", copy=False).view(np.uint8))
    content = _compress(rows.ravel().data)
    return b"".join([_SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", content), _chunk(b"IEND", b"")])


def _compress(data: memoryview) -> bytes:
    """ISA-L hashes a stream's start by where it lies in memory, so that its bytes would now and then vary.

    Given a dictionary it does not. So the first bytes are stored plainly, and are the dictionary of the rest.
    """
    start = bytes(data[:2])
    packer = isal_zlib.compressobj(1, wbits=-15, zdict=start)
    rest = packer.compress(data[2:]) + packer.flush()
    return b"".join([_ZLIB_HEADER, _TWO_STORED_BYTES, start, rest, isal_zlib.adler32(data).to_bytes(4)])


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join([len(content).to_bytes(4), kind, content, checksum.to_bytes(4)])


@kernel
def _filter(rows: Array) -> Array:
    filtered = np.empty((rows.shape[0], rows.shape[1] + 1), np.uint8)
    filtered[:, 0] = _UP_FILTER
    filtered[0, 1:] = rows[0]
    for row in range(1, len(rows)):
        out, here, above = filtered[row, 1:], rows[row], rows[row - 1]
        for byte in range(len(here)):
            out[byte] = here[byte] - above[byte]
    return filtered

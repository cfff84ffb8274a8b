"""Draco, meshopt and KTX2, through bindings of their makers' own decoders."""

import io
from typing import Any

import numpy as np
import simplejpeg
from PIL import Image

from scanpose.geometry import Array
from scanpose.runtime.extras import require_full_install

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
KTX2 = "KHR_texture_basisu"
_LARGEST_SIDE = 16_384


def decode_draco(data: bytes, attributes: dict[str, int]) -> tuple[Array, dict[str, Array]]:
    """The triangles' corners, and each attribute's values. Raises ValueError for damaged data."""
    import DracoPy

    try:
        mesh = DracoPy.decode(data)
    except DracoPy.FileTypeException as error:
        raise ValueError("its Draco data is damaged") from error
    found = {name: mesh.get_attribute_by_unique_id(number) for name, number in attributes.items()}
    if not isinstance(mesh, DracoPy.DracoMesh) or not all(found.values()):
        raise ValueError("its Draco data lacks triangles or an attribute")
    return np.ravel(mesh.faces), {name: attribute["data"] for name, attribute in found.items()}


def decode_meshopt(data: bytes, layout: dict[str, Any]) -> memoryview:
    import meshopt

    stated = layout.get("filter", "NONE")
    decoding = layout["mode"], None if stated == "NONE" else stated
    rows = meshopt.decode_gltf_buffer(data, layout["count"], layout["byteStride"], *decoding)
    return memoryview(rows.tobytes())


def decode_ktx2(data: bytes) -> bytes:
    """As a JPEG, or as a PNG if it has alpha. Raises ValueError unless it is whole Basis Universal data."""
    require_full_install("opengl_basisu", "Reading a KTX2 texture")
    import opengl_basisu

    texture = opengl_basisu.open(data)
    if max(texture.width, texture.height) > _LARGEST_SIDE:
        raise ValueError(f"it is over {_LARGEST_SIDE} pixels on a side")
    pixels = texture.transcode(opengl_basisu.Target.RGBA8).data.reshape(texture.height, texture.width, 4)
    if not texture.has_alpha:
        return bytes(simplejpeg.encode_jpeg(pixels, 95, "RGBX", "444"))
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()

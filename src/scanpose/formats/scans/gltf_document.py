"""The container of a glTF or GLB file: its JSON, and the arrays and pictures that this points to."""

import base64
import json
import struct
from typing import Any

import numpy as np

from scanpose.formats.files import read_bytes
from scanpose.formats.scans.assets import MAX_BYTES, Assets
from scanpose.formats.scans.gltf_compression import DRACO, MESHOPT, decode_draco, decode_meshopt
from scanpose.formats.scans.gltf_schema import validated
from scanpose.geometry import Array

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_NEEDED_ATTRIBUTES = ("POSITION", "COLOR_0", "TEXCOORD_")
_MOST_GROWTH = 2000
"""meshopt packs constant data about a thousandfold."""


class Document:
    def __init__(self, data: bytes, assets: Assets) -> None:
        self.assets = assets
        self._binary_chunk = memoryview(b"")
        self._buffers: dict[int, memoryview] = {}
        self._decoded_views: dict[int, memoryview] = {}
        self._images: dict[int, bytes] = {}
        if data.startswith(b"glTF"):
            version, length, json_length = struct.unpack_from("<III", data, 4)
            self._require_version(version)
            if len(data) < length:
                raise assets.damaged(f"it holds {len(data):,} of its {length:,} bytes")
            self._binary_chunk = memoryview(data)[28 + json_length : length]
            data = data[20 : 20 + json_length]
        self.json: dict[str, Any] = validated(json.loads(data))
        self._require_version(int(float(str(self.json["asset"]["version"]))))

    def array(self, index: int) -> Array:
        """An accessor's (count, width) values, with normalized integers as floats."""
        accessor = self.json["accessors"][index]
        dtype, shape = _COMPONENTS[accessor["componentType"]], (accessor["count"], _WIDTHS[accessor["type"]])
        self.assets.limit_triangles(accessor["count"] // 3)
        if "bufferView" in accessor:
            values = self._strided(accessor, dtype, shape)
        # No data vouches for a count of zeros, but the other attributes of their rows take room.
        elif shape[0] > sum(view.get("byteLength", 0) for view in self.json.get("bufferViews", ())):
            raise ValueError("an accessor has no data")
        else:
            values = np.zeros(shape, dtype)
        if sparse := accessor.get("sparse"):
            row_type = _COMPONENTS[sparse["indices"]["componentType"]]
            rows = self._strided(sparse["indices"], row_type, (sparse["count"], 1))[:, 0]
            values = values.copy()
            values[rows] = self._strided(sparse["values"], dtype, (sparse["count"], shape[1]))
        return _normalized(values, accessor)

    def geometry(self, primitive: dict[str, Any]) -> tuple[Array, dict[str, Array]]:
        """A primitive's indices, and its positions, colours and texture coordinates."""
        accessors = {n: a for n, a in primitive["attributes"].items() if n.startswith(_NEEDED_ATTRIBUTES)}
        ids: Array | None = None
        packed: dict[str, Array] = {}
        if draco := primitive.get("extensions", {}).get(DRACO):
            wanted = {name: number for name, number in draco["attributes"].items() if name in accessors}
            ids, packed = decode_draco(bytes(self._view(draco["bufferView"])), wanted)
        values = {name: _normalized(packed[name], self.json["accessors"][accessors[name]]) for name in packed}
        values |= {name: self.array(index) for name, index in accessors.items() if name not in packed}
        if ids is None and "indices" in primitive:
            ids = self.array(primitive["indices"])[:, 0]
        return np.arange(len(values["POSITION"])) if ids is None else ids, values

    def image(self, index: int) -> bytes:
        if index not in self._images:
            image = self.json["images"][index]
            uri, name = image.get("uri"), image.get("name", f"image {index}")
            if uri is None:
                self._images[index] = self.assets.texture(bytes(self._view(image["bufferView"])), name)
            elif uri.startswith("data:"):
                self._images[index] = self.assets.texture(_inline(uri), name)
            else:
                self._images[index] = self.assets.texture_file(self.assets.name_in(uri))
        return self._images[index]

    def _require_version(self, version: int) -> None:
        if version != 2:
            raise self.assets.unsupported(f"glTF {version}", "Export it as glTF 2.0.")

    def _strided(self, source: dict[str, Any], dtype: str, shape: tuple[int, int]) -> Array:
        size = np.dtype(dtype).itemsize
        stride = self.json["bufferViews"][source["bufferView"]].get("byteStride") or size * shape[1]
        view, start = self._view(source["bufferView"]), source.get("byteOffset", 0)
        # NumPy's own check passes an empty view, and strides whose product overflows.
        end = start + stride * (shape[0] - 1) + size * shape[1]
        if start < 0 or stride <= 0 or (shape[0] and end > len(view)):
            raise ValueError("an accessor runs past its data")
        return np.ndarray(shape, dtype, view, start, (stride, size))

    def _view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        layout = next(filter(None, map(view.get("extensions", {}).get, MESHOPT)), None)
        if layout is None:
            return self._slice(view)
        if index not in self._decoded_views:
            packed = bytes(self._slice(layout))
            if layout["count"] * layout["byteStride"] > min(MAX_BYTES, _MOST_GROWTH * len(packed)):
                raise ValueError("a view unpacks to too many bytes")
            self._decoded_views[index] = decode_meshopt(packed, layout)
        return self._decoded_views[index]

    def _slice(self, view: dict[str, Any]) -> memoryview:
        start = view.get("byteOffset", 0)
        return self._buffer(view["buffer"])[start : start + view["byteLength"]]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.json["buffers"][index]
            uri, name = buffer.get("uri"), f"buffer {index}"
            if uri is None:
                data = self._binary_chunk
            elif uri.startswith("data:"):
                data = memoryview(_inline(uri))
            else:
                name = self.assets.name_in(uri)
                data = memoryview(read_bytes(self.assets.require("buffer", name), MAX_BYTES))
            if len(data) < buffer["byteLength"]:
                raise self.assets.damaged(f"{name} holds {len(data):,} of its {buffer['byteLength']:,} bytes")
            self._buffers[index] = data
        return self._buffers[index]


def _normalized(values: Array, accessor: dict[str, Any]) -> Array:
    if accessor.get("normalized") and values.dtype.kind != "f":
        return np.asarray(np.maximum(values / np.iinfo(_COMPONENTS[accessor["componentType"]]).max, -1))
    return values


def _inline(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])

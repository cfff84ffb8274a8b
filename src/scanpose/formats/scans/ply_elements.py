"""The container of a PLY file: elements, each a table of numbers and lists of numbers."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from scanpose.formats.files import decode
from scanpose.geometry import Array

HEADER_BYTES = 1_000_000
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_CODES = {
    **{"char": "b", "int8": "b", "byte": "b", "uchar": "B", "uint8": "B", "ubyte": "B", "bool": "B"},
    **{"short": "h", "int16": "h", "ushort": "H", "uint16": "H"},
    **{"int": "i", "int32": "i", "uint": "I", "uint32": "I"},
    **{"long": "q", "int64": "q", "ulong": "Q", "uint64": "Q"},
    **{"half": "e", "float16": "e", "float": "f", "float32": "f", "double": "d", "float64": "d"},
}
"""Codes that mean the same to `struct` and NumPy on every system."""


@dataclass(frozen=True)
class _Property:
    name: str
    code: str
    """The struct code of its values."""
    length_code: str | None
    """The struct code of a list's length, or None for a single value."""


@dataclass
class Element:
    """A table such as the vertices or the faces."""

    count: int
    properties: list[_Property] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)
    """Each property's values, with lists end to end."""
    lengths: dict[str, Array] = field(default_factory=dict)
    """How many values of each property a row has."""


class Header:
    """The header at the start of a file's bytes. Raises ValueError or KeyError if it is damaged."""

    def __init__(self, head: bytes) -> None:
        end = re.search(rb"end_header.*\n", head)
        if head[:3].lower() != b"ply" or end is None:
            raise ValueError("it has no whole header")
        self.text, self.size = decode(head[: end.start()]), end.end()
        self.elements: dict[str, Element] = {}
        self.encoding = ""
        properties = []
        for line in self.text.splitlines():
            match line.split():
                case ["format", encoding, *_]:
                    self.encoding = encoding
                case ["element", name, count]:
                    properties = self.elements.setdefault(name, Element(int(count))).properties
                case ["property", "list", length_kind, kind, name]:
                    properties.append(_Property(name, _TYPE_CODES[kind], _TYPE_CODES[length_kind]))
                case ["property", kind, name] if kind in _TYPE_CODES:
                    properties.append(_Property(name, _TYPE_CODES[kind], None))
                case ["property", *_]:
                    raise ValueError(f"'{line[:80]}' declares neither plain numbers nor a list")
        self.faces = max(self.elements.get("face", Element(0)).count, 0)

    def vertex_rows(self) -> tuple[int, np.dtype[np.void]]:
        """The number of vertices and the type of a row, for a body that is read a few rows at a time."""
        filled = [name for name, element in self.elements.items() if element.count or name == "vertex"]
        vertex = self.elements["vertex"]
        if filled[0] != "vertex" or vertex.count < 0 or any(p.length_code for p in vertex.properties):
            raise ValueError("it does not start with vertices of plain numbers")
        order = _BYTE_ORDERS[self.encoding]
        return vertex.count, np.dtype([(p.name, order + p.code) for p in vertex.properties])


def read_body(header: Header, body: bytes) -> None:
    """Fill in the header's elements. Raises ValueError or struct.error where the body does not match."""
    is_text = header.encoding == "ascii"
    if is_text:
        # Text is read as a binary body of nothing but doubles.
        body = np.fromstring(body, sep=" ").tobytes()
    offset = 0
    for element in header.elements.values():
        if element.count > 0 and element.properties:
            stored = element.properties
            if is_text:
                stored = [_Property(p.name, "d", "d" if p.length_code else None) for p in stored]
            offset = _read_rows(element, stored, _BYTE_ORDERS[header.encoding], body, offset)
            for declared in element.properties:
                if declared.code not in "efd":
                    element.values[declared.name] = element.values[declared.name].astype(np.int64)


def _read_rows(element: Element, properties: list[_Property], order: str, body: bytes, offset: int) -> int:
    """Fill in the element's values, and return where they end."""
    first, row_end = _walk(properties, order, body, offset, 1)
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for p in properties:
        if p.length_code:
            fields.append((f"{p.name} length", order + p.length_code, ()))
        fields.append((p.name, order + p.code, (len(first[p.name][0]),)))
    end = offset + element.count * (row_end - offset)
    # Nearly always, every row is as long as the first, and numpy can read them all at once.
    if end <= len(body):
        rows = np.frombuffer(body, np.dtype(fields), element.count, offset)
        lists = [p.name for p in properties if p.length_code]
        if all((rows[f"{name} length"] == rows[name].shape[1]).all() for name in lists):
            for p in properties:
                element.values[p.name] = rows[p.name].ravel()
                element.lengths[p.name] = np.broadcast_to(rows[p.name].shape[1], element.count)
            return end
    elif not any(p.length_code for p in properties):
        raise ValueError("rows are missing")
    columns, end = _walk(properties, order, body, offset, element.count)
    for name, cells in columns.items():
        element.values[name] = np.array([value for cell in cells for value in cell])
        element.lengths[name] = np.array([len(cell) for cell in cells])
    return end


def _walk(
    properties: list[_Property], order: str, body: bytes, offset: int, count: int
) -> tuple[dict[str, list[tuple[float, ...]]], int]:
    """Read rows one by one."""
    columns: dict[str, list[tuple[float, ...]]] = {p.name: [] for p in properties}
    for _ in range(count):
        for p in properties:
            length = 1
            if p.length_code:
                length = int(struct.unpack_from(order + p.length_code, body, offset)[0])
                offset += struct.calcsize(order + p.length_code)
            layout = f"{order}{length}{p.code}"
            columns[p.name].append(struct.unpack_from(layout, body, offset))
            offset += struct.calcsize(layout)
    return columns, offset

"""The container of a PLY file: elements, each a table of numbers and lists of numbers."""

import struct
from dataclasses import dataclass, field

import numpy as np

from scanpose.geometry import Array

TYPE_CODES = {
    spelling: code
    for code, spellings in {
        "b": "char int8 byte",
        "B": "uchar uint8 ubyte bool",
        "h": "short int16",
        "H": "ushort uint16",
        "i": "int int32",
        "I": "uint uint32",
        "q": "long int64",
        "Q": "ulong uint64",
        "e": "half float16",
        "f": "float float32",
        "d": "double float64",
    }.items()
    for spelling in spellings.split()
}
"""Codes that mean the same to `struct` and NumPy on every system."""
HEADER_BYTES = 1_000_000
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass(frozen=True)
class _Property:
    name: str
    code: str
    """The struct code of its values."""
    length_code: str | None
    """That of a list's length."""


@dataclass
class Element:
    count: int
    properties: list[_Property] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)
    """Each property's values, with lists end to end."""
    lengths: dict[str, Array] = field(default_factory=dict)
    """How many values of each property a row has."""


def read_elements(header: str, body: bytes) -> dict[str, Element]:
    """Raises ValueError, LookupError or struct.error where the body does not match the header."""
    elements: dict[str, Element] = {}
    encoding, properties = "", []
    for line in header.splitlines():
        match line.split():
            case ["format", encoding, _]:
                pass
            case ["element", name, count]:
                properties = elements.setdefault(name, Element(int(count))).properties
            case ["property", "list", length_kind, kind, name]:
                properties.append(_Property(name, TYPE_CODES[kind], TYPE_CODES[length_kind]))
            case ["property", kind, name]:
                properties.append(_Property(name, TYPE_CODES[kind], None))
    is_text = encoding == "ascii"
    if is_text:
        # Text is read as a binary body of nothing but doubles.
        body = np.fromstring(body, sep=" ").tobytes()
    offset = 0
    for element in elements.values():
        if element.count > 0 and element.properties:
            stored = [
                _Property(p.name, "d", p.length_code and "d") if is_text else p for p in element.properties
            ]
            offset = _read_rows(element, stored, BYTE_ORDERS[encoding], body, offset)
            for declared in element.properties:
                if declared.code not in "efd":
                    element.values[declared.name] = element.values[declared.name].astype(np.int64)
    return elements


def _read_rows(element: Element, properties: list[_Property], order: str, body: bytes, offset: int) -> int:
    """Fill in the element's values, and return where they end."""
    first, row_end = _walk(properties, order, body, offset, 1)
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for p in properties:
        fields += [(f"{p.name} length", order + p.length_code, ())] if p.length_code else []
        fields.append((p.name, order + p.code, (len(first[p.name][0]),)))
    end = offset + element.count * (row_end - offset)
    # Nearly always, every row is as long as the first, and numpy can read them all at once.
    if end <= len(body):
        rows = np.frombuffer(body, np.dtype(fields), element.count, offset)
        if all(
            (rows[f"{p.name} length"] == rows[p.name].shape[1]).all() for p in properties if p.length_code
        ):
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

"""Seeded damage to files, at the level of bytes, text and structure."""

import copy
import io
import json
import re
import struct
import zipfile
from xml.etree import ElementTree

import numpy as np

WORDS = ["0", "-1", "1", "2", "3", "0.5", "255", "65536", "2147483648", "4000000000", "9" * 30, "1e30"]
WORDS += [
    "1e308",
    "-1e308",
    "1e999",
    "1e-320",
    "nan",
    "inf",
    "-inf",
    "",
    "x",
    "é",
    "\0",
    '"',
    "#",
    "[]",
    "{}",
]
VALUES = [None, True, 0, -1, 1, 2, 3, 0.5, 10**8, 2**31, 10**30, 10**400, 1e308, np.nan, np.inf, "", "x"]
VALUES += [[], {}, [0], [[]], [0, 0, 0], [0, 0, 0, 0], {"a": 1}]
FIELDS = [struct.pack("<i", n) for n in (0, -1, 1, 2**31 - 1, -(2**31), 10**8)] + [b"\xff" * 8, b"\x7f\xff"]
FIELDS += [struct.pack(code, x) for code in ("<f", "<d") for x in (np.nan, np.inf, 3e38)]


def in_bytes(data, rng):
    at = rng.randrange(min(len(data), rng.choice([400, len(data)])) or 1)
    field, end = rng.choice(FIELDS), at + rng.randint(1, 20)
    flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1])
    changes = [(flipped, at + 1), (rng.randbytes(1), at + 1), (field, at + len(field))] * 3
    new, rest = rng.choice([*changes, (b"", len(data)), (b"", end), (data[at:end], at)])
    return data[:at] + new + data[rest:]


def in_text(data, rng):
    pattern = rng.choice([rb".*\n", rb"[\w.+-]+", rb"-?\d[\d.]*", rb"-?\d[\d.]*"])
    found = list(re.finditer(pattern, data[: rng.choice([400, len(data)])]))
    if not found:
        return data
    one, word = rng.choice(found), rng.choice(WORDS).encode()
    new = rng.choice([b"", one[0] + b" " + one[0], rng.choice(found)[0], word, word, word])
    return data[: one.start()] + new + data[one.end() :]


def places(tree):
    keys = list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else []
    return [place for key in keys for place in [(tree, key), *places(tree[key])]]


def in_json(data, rng):
    tree = json.loads(data)
    parent, key = rng.choice(places(tree))
    other, name = rng.choice(places(tree))
    parent[key] = copy.deepcopy(other[name] if rng.random() < 0.2 else rng.choice(VALUES))
    if rng.random() < 0.2:
        del parent[key]
    return json.dumps(tree).encode()


def in_xml(data, rng):
    root = ElementTree.fromstring(data)
    parent, child = rng.choice([(one, child) for one in root.iter() for child in one])
    if child.attrib and rng.random() < 0.4:
        del child.attrib[rng.choice(list(child.attrib))]
    else:
        rng.choice([parent.remove, parent.append])(child)
    return ElementTree.tostring(root)


def in_glb(data, rng):
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    if rng.random() < 0.5:
        return as_glb(in_json(data[20:end], rng), data[end + 8 :])
    return as_glb(data[20:end], in_bytes(data[end + 8 :], rng))


def in_zip(data, rng):
    """One member changes, and its checksum with it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(files))
    return zipped(files | {name: mutated(name, files[name], rng)})


def in_e57(data, rng):
    """Its pages get new checksums, so that the damage reaches the reader."""
    plain = b"".join(data[at : at + 1020] for at in range(0, len(data), 1024))
    offset, length = struct.unpack_from("<QQ", plain, 24)
    start = offset - offset // 1024 * 4
    text = plain[start : start + length]
    kind = rng.choice([b"Float", b"Integer", b"String", b"Structure", b"Vector", b"Blob"])
    word = rng.choice(list(re.finditer(rb'(?<=type=")\w+', text)))
    line = rng.choice(text.splitlines())
    retyped = text[: word.start()] + kind + text[word.end() :]
    text = rng.choice([in_text(text, rng), retyped, text.replace(line, b"", 1)])
    plain = bytearray(plain[:start] + text + bytes(-(start + len(text)) % 1020))
    struct.pack_into("<QQQ", plain, 16, len(plain) // 1020 * 1024, offset, len(text))
    pages = [plain[at : at + 1020] for at in range(0, len(plain), 1020)]
    return b"".join(page + crc32c(page) for page in pages)


def crc_step(value):
    for _ in range(8):
        value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value


CRC_STEPS = list(map(crc_step, range(256)))


def crc32c(page):
    value = 0xFFFFFFFF
    for byte in page:
        value = CRC_STEPS[(value ^ byte) & 255] ^ value >> 8
    return struct.pack(">I", value ^ 0xFFFFFFFF)


STRUCTURES = {"gltf": in_json, "json": in_json, "glb": in_glb, "dae": in_xml, "xml": in_xml, "e57": in_e57}
STRUCTURES |= dict.fromkeys(("zip", "usdz", "xlsx"), in_zip)


def mutated(name, data, rng):
    structure = STRUCTURES.get(name.rpartition(".")[2])
    if structure and rng.random() < 0.6:
        return structure(data, rng)
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = (in_text if data[:40].isascii() and rng.random() < 0.7 else in_bytes)(data, rng)
    return data


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return file.getvalue()


def as_glb(text, binary):
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

"""A damaged file reads to a sane result, or gives one message that names it."""

import base64
import copy
import datetime
import io
import json
import random
import re
import struct
import uuid
import zipfile
from functools import partial
from unittest import mock
from xml.etree import ElementTree

import av
import DracoPy
import laspy
import meshopt
import numpy as np
import pye57
import pytest
import xlsxwriter
from exports import write
from PIL import ExifTags, Image
from pxr import Sdf
from pye57 import libe57

from scanpose.formats.cameras import read_cameras
from scanpose.formats.cameras.posed import open_source
from scanpose.formats.catalogues import read_catalogue
from scanpose.formats.odometry import read_odometry
from scanpose.formats.photos import read_photos
from scanpose.formats.rigs import read_rig
from scanpose.formats.scans import read_scan
from scanpose.formats.trajectories import CAMBRIDGE_HEADER, read_trajectory
from scanpose.runtime.errors import ScanposeError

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


def picture(kind, mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 255, (3, 4, 4), np.uint8).repeat(4, 0).repeat(4, 1)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    exif.get_ifd(ExifTags.IFD.Exif).update({0x920A: 4.0, 0xA20E: 100.0, 0xA210: 2, 0xA002: 16})
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind, exif=exif.tobytes())
    return file.getvalue()


JPEG, PNG = picture("JPEG"), picture("PNG", "RGBA")
CORNERS = np.array([[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]], "<f4")
FACES = np.array([[0, 1, 5], [1, 2, 3], [1, 3, 4], [1, 4, 5]], "<u4")
POINTS = np.column_stack([np.indices((20, 20)).reshape(2, -1).T, np.ones(400)])
POINTS += np.random.default_rng(0).normal(0, (0.1, 0.1, 0.001), POINTS.shape)
COLOURS = np.random.default_rng(0).integers(0, 255, POINTS.shape, np.uint8)


def lines(row, *columns):
    return "".join(row % tuple(values) + "\n" for values in np.hstack(columns).tolist())


OBJ = {
    "a.obj": "mtllib a.mtl\n"
    + lines("v %g %g %g 1 0.5 0", CORNERS)
    + "vt 0 0\nvt 1 0\nvt 1 1\nvn 0 0 1\ng room\nusemtl wall\nf 1/1/1 2/2/1 -1/3/1\n"
    + "usemtl red\nf 1 2 3 4 5 6\nf 1//1 2//1 3//1\n",
    "a.mtl": "newmtl wall\nmap_Kd -s 1 2 1 -o 0.5 a.jpg\nnewmtl red\nKd 1 0 0\n",
    "a.jpg": JPEG,
}
DAE = f"""<COLLADA>
<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<image id="i"><init_from>a.png</init_from></image>
<effect id="e"><newparam sid="s"><source>i</source></newparam>
<diffuse><texture texture="s"/></diffuse></effect>
<effect id="f"><diffuse><color>1 0 0 1</color></diffuse></effect>
<material id="m"><instance_effect url="#e"/></material><material id="n"><instance_effect url="#f"/></material>
<geometry id="g"><mesh>
<source id="p"><float_array>{lines("%g %g %g", CORNERS)}</float_array><accessor stride="3"/></source>
<source id="t"><float_array>0 0 1 0 1 1</float_array><accessor stride="2"/></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles material="a"><input semantic="VERTEX" source="#v" offset="0"/>
<input semantic="TEXCOORD" source="#t" offset="1"/><p>0 0 1 1 5 2</p></triangles>
<polylist material="b"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>6 3</vcount><p>0 1 2 3 4 5 0 1 2</p></polylist>
<tristrips><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2 3</p></tristrips>
</mesh></geometry>
<node id="part"><scale>1 2 1</scale><instance_geometry url="#g">
<instance_material symbol="a" target="#m"/><instance_material symbol="b" target="#n"/>
</instance_geometry></node>
<visual_scene id="scene"><node><translate>1 2 3</translate><rotate>0 0 1 90</rotate>
<matrix>1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1</matrix><instance_node url="#part"/></node></visual_scene>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>"""
USDA = """#usda 1.0
(
    metersPerUnit = 0.01
    upAxis = "Z"
)
def Mesh "wall" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    point3f[] points = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
    int[] faceVertexCounts = [6, 3]
    int[] faceVertexIndices = [0, 1, 2, 3, 4, 5, 0, 1, 2]
    texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (1, 0)] (interpolation = "vertex")
    double3 xformOp:translate = (1, 2, 3)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def GeomSubset "part" (prepend apiSchemas = ["MaterialBindingAPI"]) {
        uniform token elementType = "face"
        uniform token familyName = "materialBind"
        int[] indices = [1]
        rel material:binding = </look>
    }
}
def Material "look" {
    token outputs:surface.connect = </look/a.outputs:surface>
    def Shader "a" {
        color3f inputs:diffuseColor.connect = </look/b.outputs:rgb>
        float inputs:opacity = 0.9
        token outputs:surface
    }
    def Shader "b" {
        asset inputs:file = @a.png@
        float3 outputs:rgb
    }
}
def PointInstancer "many" {
    point3f[] positions = [(0, 0, 0), (5, 0, 0)]
    int[] protoIndices = [0, 0]
    rel prototypes = </many/cube>
    def Cube "cube" {
        color3f[] primvars:displayColor = [(1, 0.2, 0)]
    }
}
"""


def usdc(folder):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(USDA)
    layer.Export(str(folder / "a.usdc"))
    return (folder / "a.usdc").read_bytes()


def gltf(packing=None):
    """The document and its buffer."""
    blobs = [CORNERS.tobytes(), (CORNERS[:, :2] / 2).tobytes(), FACES.tobytes(), PNG]
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 3, "TEXCOORD_0": 1}, "indices": 2, "material": 0}
    if packing == "draco":
        blobs[0] = DracoPy.encode(CORNERS, FACES)
        draco = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
        primitive = {"attributes": {"POSITION": 0}, "extensions": draco}
    if packing == "meshopt":
        blobs[0] = bytes(meshopt.encode_gltf_buffer(CORNERS, "ATTRIBUTES"))
        blobs[2] = bytes(meshopt.encode_gltf_buffer(FACES.ravel(), "TRIANGLES"))
    starts = np.cumsum([0, *map(len, blobs)]).tolist()
    views = [{"buffer": 0, "byteOffset": starts[n], "byteLength": len(blob)} for n, blob in enumerate(blobs)]
    views[1]["byteStride"] = 8
    for n, count, size, mode in [(0, 6, 12, "ATTRIBUTES"), (2, 12, 4, "TRIANGLES")] * (packing == "meshopt"):
        layout = views[n] | {"count": count, "byteStride": size, "mode": mode}
        views[n] = {"byteLength": count * size, "extensions": {"EXT_meshopt_compression": layout}}
    sparse = {"count": 1, "indices": {"bufferView": 2, "componentType": 5125}, "values": {"bufferView": 0}}
    moved = {"KHR_texture_transform": {"offset": [0, 1], "rotation": 1, "scale": [1, 1]}}
    look = {"baseColorFactor": [1, 1, 1, 1], "baseColorTexture": {"index": 0, "extensions": moved}}
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}} if not packing else {}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": starts[-1]}],
        "bufferViews": views,
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "byteOffset": 0},
            {"bufferView": 1, "componentType": 5126, "count": 6, "type": "VEC2"},
            {"bufferView": 2, "componentType": 5125, "count": 12, "type": "SCALAR"},
            {"componentType": 5121, "count": 6, "type": "VEC4", "normalized": True, "sparse": sparse},
        ],
        "images": [{"bufferView": 3}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": look, "alphaMode": "MASK", "alphaCutoff": 0.5}],
        "meshes": [{"primitives": [primitive]}],
        "nodes": [
            {"children": [1], "rotation": [0, 0, 0, 1], "scale": [1, 2, 1], "translation": [1, 0, 0]},
            {"mesh": 0, "matrix": np.eye(4).ravel().tolist(), "extensions": copies},
        ],
        "scenes": [{"nodes": [0]}],
    }
    return document, b"".join(blobs)


def as_glb(text, binary):
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def glb(packing):
    document, binary = gltf(packing)
    return as_glb(json.dumps(document).encode(), binary)


def inline_gltf():
    document, binary = gltf()
    document["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(binary).decode()
    return json.dumps(document)


def ply(encoding, points, faces="", rows=b""):
    fields = [f"float {axis}" for axis in "xyz"] + [f"uchar {name}" for name in ("red", "green", "blue")]
    header = f"ply\nformat {encoding} 1.0\ncomment TextureFile a.jpg\nelement vertex {len(points)}\n"
    header += "".join(f"property {field}\n" for field in fields) + faces + "end_header\n"
    colours = COLOURS[: len(points)]
    if encoding == "ascii":
        return (header + lines("%g %g %g %d %d %d", points, colours)).encode() + rows
    return (
        header.encode() + np.rec.fromarrays([*points.T, *colours.T], "<f4,<f4,<f4,u1,u1,u1").tobytes() + rows
    )


PLY_FACES = "element face 2\nproperty list uchar int vertex_indices\n"
PLY_UVS = "property list uchar float texcoord\nproperty int texnumber\n"


def las(compressed):
    data = laspy.LasData(laspy.LasHeader(point_format=7 if compressed else 2))
    data.header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["a",UNIT["metre",1]]'))
    data.header.creation_date = datetime.date(2020, 1, 1)
    data.xyz, (data.red, data.green, data.blue) = POINTS, COLOURS.T
    data.write(file := io.BytesIO(), do_compress=compressed)
    return file.getvalue()


def e57(folder):
    same_ids = mock.patch("uuid.uuid4", return_value=uuid.UUID(int=1))
    with same_ids, pye57.E57(str(folder / "a.e57"), "w") as whole:
        file = whole.image_file

        def structure(**fields):
            node = libe57.StructureNode(file)
            for name, value in fields.items():
                node.set(name, libe57.FloatNode(file, float(value)) if np.isscalar(value) else value)
            return node

        names = [f"cartesian{axis}" for axis in "XYZ"] + [f"color{name}" for name in ("Red", "Green", "Blue")]
        whole.write_scan_raw(dict(zip(names, [*POINTS.T.copy(), *COLOURS.T.copy()], strict=True)))
        blob = libe57.BlobNode(file, len(JPEG))
        lens = {"focalLength": 20, "pixelWidth": 1, "pixelHeight": 1, "principalPointX": 8}
        pinhole = structure(jpegImage=blob, imageWidth=16, imageHeight=12, principalPointY=6, **lens)
        pose = structure(rotation=structure(w=1, x=0, y=0, z=0), translation=structure(x=1, y=2, z=3))
        name = libe57.StringNode(file, "hall")
        whole.root["images2D"].append(structure(pinholeRepresentation=pinhole, pose=pose, name=name))
        blob.write(np.frombuffer(JPEG, np.uint8).copy(), 0, len(JPEG))
    return (folder / "a.e57").read_bytes()


def video(kind):
    with av.open(file := io.BytesIO(), "w", kind, options={"fflags": "bitexact"}) as container:
        stream = container.add_stream("mpeg4", rate=10, width=16, height=16)
        for shade in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((16, 16, 3), shade, np.uint8))))
        container.mux(stream.encode())
    return file.getvalue()


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Title", "Image", "Acquired"])
        sheet.write_row(1, 0, ["Giove", "a.jpg"])
        sheet.write_number(1, 2, 490, book.add_format({"num_format": "dd/mm/yy"}))
    with zipfile.ZipFile(file) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist() if "Props" not in name})


POSE = "1,2,3,0.5,-0.5,0.5,-0.5"
SPACED = POSE.replace(",", " ")
LENS = "fx,fy,cx,cy,width,height,lens,k1,k2\n", "20,20,7.5,5.5,16,12,radial,0.1,0.01\n"
YAML = """%YAML:1.0
image_width: 16
image_height: 12
camera_matrix: !!opencv-matrix {rows: 3, cols: 3, data: [20, 0, 7.5, 0, 20, 5.5, 0, 0, 1]}
distortion_model: equidistant
D:
  - [0.1, 0.2, 0.3, 0.4]
"""
COLMAP_TEXT = {
    "cameras.txt": "# list\n1 PINHOLE 16 12 20 20 8 6\n2 SIMPLE_RADIAL 16 12 20 8 6 0.1\n",
    "images.txt": "1 1 0 0 0 1 2 3 1 a.jpg\n1 2 -1\n2 0.6 0 0.8 0 1 2 3 2 b.jpg\n\n",
}
COLMAP_BINARY = {
    "cameras.bin": struct.pack("<QIiQQ4dIiQQ4d", 2, 1, 1, 16, 12, 20, 20, 8, 6, 2, 2, 16, 12, 20, 8, 6, 0.1),
    "images.bin": struct.pack("<QI7dI6sQ2dq", 2, 1, 1, 0, 0, 0, 1, 2, 3, 1, b"a.jpg", 1, 1, 2, -1)
    + struct.pack("<I7dI6sQ", 2, 0.6, 0, 0.8, 0, 1, 2, 3, 2, b"b.jpg", 0),
}


def assert_finite(*arrays):
    assert all(np.isfinite(array).all() for array in arrays)


def assert_camera(camera):
    assert_finite(camera.matrix, camera.distortion)


def scan(path):
    found = read_scan(path)
    mesh, count = found.mesh, len(found.mesh.vertices)
    shapes = [one.shape for one in (mesh.vertices, mesh.colours, mesh.uvs, mesh.faces)]
    assert shapes == [(count, 3), (count, 3), (count, 2), (len(mesh.face_textures), 3)]
    assert 0 <= mesh.faces.min() <= mesh.faces.max() < count
    assert -1 <= mesh.face_textures.min() <= mesh.face_textures.max() < len(mesh.textures)
    assert_finite(mesh.vertices, mesh.uvs, found.groups.points if found.groups else 0)
    assert found.claimed_up in (None, "x", "y", "z")


def cameras(path):
    assert_camera(read_cameras(path).for_photo("a.jpg", (16, 12)))


def posed(path):
    with open_source(path) as source:
        for photo in source.photos:
            assert_finite(photo.pose.matrix)
            assert_camera(photo.load().upright().camera)


def trajectory(path):
    table = read_trajectory(path)
    assert len(table) and (table.times is None or not np.isinf(table.times).any())
    assert_finite(table.positions[table.has_pose], table.rotations)
    np.testing.assert_allclose(np.linalg.norm(table.wxyz[table.has_pose], axis=1), 1)


def odometry(path):
    readings = read_odometry(path)
    poses = filter(None, [readings.pose("a.jpg"), readings.pose(time=0.5)])
    assert_finite(readings.series, *(pose.matrix for pose in poses))


def rig(path):
    found = read_rig(path)
    assert_finite(*(mount.matrix for mount in found.mounts.values()))
    for one in found.cameras.values():
        assert_camera(one.for_photo("a.jpg", (16, 12)))


def catalogue(path):
    assert all(entry.title and (entry.problem or entry.picture.is_file()) for entry in read_catalogue(path))


def photos(path):
    found = read_photos(path, 64)
    problems = [photo.problem for photo in found if photo.problem]
    assert len(found) and all(str(path) in problem for problem in problems)
    for photo in found:
        if not photo.problem:
            assert photo.pixels.dtype == np.uint8 and photo.pixels.shape[2:] == (3,) and min(photo.size) > 0
            assert_finite(photo.time or 0, photo.focal or 0)
    if problems:
        raise ScanposeError(problems[0])


# How each is read, and its files. The first is the one that is given.
SAMPLES = {
    "obj": (scan, OBJ),
    "tga": (scan, OBJ | {"a.jpg": picture("TGA")}),
    "zip": (scan, {"a.zip": zipped(OBJ)}),
    "lzma": (scan, {"a.zip": zipped(OBJ, zipfile.ZIP_LZMA)}),
    "ply": (
        scan,
        {
            "a.ply": ply(
                "ascii",
                CORNERS,
                PLY_FACES + PLY_UVS,
                b"4 0 1 2 3 8 0 0 1 0 1 1 0 1 0\n3 3 4 5 6 0 0 1 0 1 1 0\n",
            ),
            "a.jpg": JPEG,
        },
    ),
    "binary ply": (
        scan,
        {
            "a.ply": ply(
                "binary_little_endian", CORNERS, PLY_FACES, struct.pack("<B6iB3i", 6, *range(6), 3, 0, 1, 2)
            )
        },
    ),
    "gltf": (scan, {"a.gltf": inline_gltf()}),
    **{f"glb {kind}": (scan, {"a.glb": glb(kind)}) for kind in ("plain", "draco", "meshopt")},
    "collada": (scan, {"a.dae": DAE, "a.png": PNG}),
    "usda": (scan, {"a.usda": USDA, "a.png": PNG}),
    "usdc": (scan, {"a.usdc": usdc, "a.png": PNG}),
    "usdz": (scan, {"a.usdz": zipped({"a.usda": USDA, "a.png": PNG})}),
    "xyz": (scan, {"a.xyz": "x y z r g b\n" + lines("%.3f %.3f %.3f %d %d %d", POINTS, COLOURS)}),
    "pts": (scan, {"a.pts": "400\n" + lines("%.3f %.3f %.3f %d %d %d %d", POINTS, COLOURS[:, :1], COLOURS)}),
    "ply cloud": (scan, {"a.ply": ply("ascii", POINTS)}),
    "binary ply cloud": (scan, {"a.ply": ply("binary_little_endian", POINTS)}),
    "las": (scan, {"a.las": las(False)}),
    "laz": (scan, {"a.laz": las(True)}),
    "e57": (scan, {"a.e57": e57}),
    "e57 photos": (posed, {"a.e57": e57}),
    "yaml": (cameras, {"a.yaml": YAML}),
    "camera table": (cameras, {"a.csv": f"image,{LENS[0]}a.jpg,{LENS[1]},{LENS[1]}"}),
    "colmap cameras": (cameras, COLMAP_TEXT),
    "binary colmap cameras": (cameras, COLMAP_BINARY),
    "colmap": (trajectory, COLMAP_TEXT),
    "binary colmap": (trajectory, COLMAP_BINARY),
    "colmap photos": (posed, COLMAP_TEXT | {"images/a.jpg": JPEG, "images/b.jpg": picture("TIFF")}),
    "posed table": (
        posed,
        {"a.csv": f"image,x,y,z,qw,qx,qy,qz,{LENS[0]}a.jpg,{POSE},{LENS[1]}", "a.jpg": JPEG},
    ),
    "pose table": (
        trajectory,
        {"a.csv": f"image,time,x (mm),y,z,qw,qx,qy,qz,floor\na,0,{POSE},1\nb,1,,,,,,,,\n"},
    ),
    "tum": (trajectory, {"a.txt": f"# poses\n0.1 {SPACED}\n0.2 {SPACED}\n"}),
    "kitti": (trajectory, {"a.txt": "1 0 0 1 0 1 0 2 0 0 1 3\n" * 2}),
    "euroc": (
        trajectory,
        {"a.csv": f"#timestamp,p_RS_R_x,p_RS_R_y,p_RS_R_z,q_RS_w,q_RS_x,q_RS_y,q_RS_z\n1000,{POSE}\n"},
    ),
    "cambridge": (trajectory, {"a.txt": f"{CAMBRIDGE_HEADER}seq1/a.png {SPACED}\n"}),
    "warehouse": (trajectory, {"a.txt": f"run/cam1-10_20_30.5_a.jpg {SPACED}\n" * 2}),
    "odometry": (odometry, {"a.csv": "image;time;x;y;yaw (rad)\na.jpg;0;1,5;2;3\nb.jpg;1;1.002,5;2;-3\n"}),
    "rig": (rig, {"a.csv": f"camera,x,y,z,qw,qx,qy,qz,{LENS[0]}front,{POSE},{LENS[1]}"}),
    "catalogue": (catalogue, {"a.csv": 'Title,ID,Image\n"Pietà, detail",1,a.jpg\nGiove,2,\n', "a.jpg": JPEG}),
    "xlsx": (catalogue, {"a.xlsx": workbook(), "a.jpg": JPEG}),
    **{kind: (photos, {f"a.{kind}": picture(kind)}) for kind in ("jpeg", "png", "webp", "bmp", "tiff")},
    **{
        kind: (photos, {f"a.{suffix}": video(kind)})
        for kind, suffix in (("mp4", "mp4"), ("matroska", "mkv"), ("avi", "avi"))
    },
}


def prepare(kind, folder):
    """Write a sample, and return its files and a function that reads it."""
    read, files = SAMPLES[kind]
    paths = [write(folder / name, made(folder) if callable(made) else made) for name, made in files.items()]
    return {path: path.read_bytes() for path in paths}, partial(read, paths[0])


def damage(files, seed):
    rng = random.Random(seed)
    chosen = rng.choice([*files, *[next(iter(files))] * 2])
    for path, data in files.items():
        path.write_bytes(mutated(path.name, data, rng) if path == chosen else data)


# Each binary USD layer starts a process.
ROUNDS = {"usdc": 2}


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:::PIL")
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_reads_sanely_or_is_refused_by_name(tmp_path, kind):
    files, read = prepare(kind, tmp_path)
    read()
    refused = 0
    for seed in range(ROUNDS.get(kind, 30)):
        damage(files, seed)
        try:
            read()
        except ScanposeError as error:
            assert str(tmp_path) in str(error), seed
            refused += 1
    assert refused


def put(offset, layout, *values):
    def change(data):
        struct.pack_into(
            layout, changed := bytearray(data), offset(data) if callable(offset) else offset, *values
        )
        return bytes(changed)

    return change


def swap(old, new):
    def change(data):
        assert old.encode() in data
        return data.replace(old.encode(), new.encode(), 1)

    return change


def las_points(data):
    return struct.unpack_from("<I", data, 96)[0]


def laz_table(data):
    return struct.unpack_from("<q", data, las_points(data))[0]


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(20))
RARE = {
    "many records": ("las", put(100, "<I", 10**6), "its header runs past"),
    "many points": ("las", put(105, "<HI", 60_000, 10**6), "points runs past"),
    "many extended records": ("laz", put(235, "<QI", 400, 10**6), "runs past"),
    "many chunks": ("laz", put(lambda data: laz_table(data) + 4, "<I", 2**32 - 1), "chunks runs past"),
    "a long layer": ("laz", put(lambda data: las_points(data) + 48, "<I", 10**8), "a chunk runs past"),
    "a stride that overflows": (
        "gltf",
        swap('"byteStride": 8', f'"byteStride": {2**64 // 5 + 1}'),
        "runs past",
    ),
    "an empty view": ("gltf", swap('"byteLength": 72', '"byteLength": 0'), "runs past"),
    "many zeros": ("gltf", swap('5121, "count": 6', '5121, "count": 10000000'), "has no data"),
    "a vast number": ("gltf", swap('"rotation": 1', f'"rotation": {10**400}'), "not valid glTF"),
    "deep json": ("gltf", swap("{", "[" * 100_000), "not valid glTF"),
    "deep yaml": ("yaml", swap("D:", "D:\n " + "- " * 2000), "not valid YAML"),
    "yaml aliases": (
        "yaml",
        swap("distortion_model: equidistant", ALIASES + "distortion_model: *a20"),
        "one word",
    ),
    "a type of text": ("binary ply cloud", swap("uchar red", "S red"), "plain numbers"),
    "a negative count": ("ply cloud", swap("vertex 400", "vertex -1"), "plain numbers"),
    "no prototype": ("usda", swap("</many/cube>", "</gone>"), "not valid USD"),
    "a vast angle": ("odometry", swap(";3\n", ";1e308\n"), "too large"),
    "no rotation": ("euroc", swap("0.5,-0.5,0.5,-0.5", "0,0,0,0"), "unit quaternion"),
    "a shear": ("kitti", swap("1 0 0 1", "1 9 0 1"), "no pose"),
    "no rows": ("cambridge", swap(f"seq1/a.png {SPACED}", ""), "no poses"),
}


@pytest.mark.parametrize(("kind", "change", "cause"), RARE.values(), ids=RARE)
def test_damage_that_chance_seldom_finds(tmp_path, kind, change, cause):
    files, read = prepare(kind, tmp_path)
    path, data = next(iter(files.items()))
    path.write_bytes(change(data))
    with pytest.raises(ScanposeError, match=f"{path.name}.*{cause}"):
        read()


@pytest.mark.parametrize("number", ["nan", "inf", "1e308"])
def test_a_colmap_pose_must_be_numbers(tmp_path, number):
    _, read = prepare("colmap", tmp_path)
    write(tmp_path / "images.txt", f"1 1 0 0 0 1 2 {number} 1 a.jpg\n")
    with pytest.raises(ScanposeError, match="damaged"):
        read()


def test_a_layer_that_crashes_usds_library_is_refused(tmp_path):
    files, read = prepare("usdc", tmp_path)
    damage(files, 28)
    with pytest.raises(ScanposeError, match="no whole USD layer"):
        read()


def test_groups_have_no_points_on_faces_that_are_left_out(tmp_path):
    scan(write(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv nan 0 0\ng a\nf 1 2 3\nf 1 2 4\n"))

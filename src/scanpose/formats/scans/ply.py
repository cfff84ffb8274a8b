"""Stanford PLY, with colours on vertices or faces, or with textures."""

import re
from collections.abc import Sequence

import numpy as np

from scanpose.formats.files import parsing
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.clouds import read_cloud
from scanpose.formats.scans.clouds.xyz import COLOUR_NAMES
from scanpose.formats.scans.mtl import decode
from scanpose.formats.scans.ply_elements import HEADER_BYTES, read_elements
from scanpose.formats.scans.polygons import byte_colours, triangulate, unshared
from scanpose.formats.scans.scan import Scan
from scanpose.geometry import Array, Mesh

_UVS = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))


def count_faces(head: bytes) -> int:
    stated = re.search(rb"element\s+face\s+(\d{1,18})", head.partition(b"end_header")[0])
    return int(stated[1]) if stated else 0


def read_ply(assets: Assets) -> Scan:
    with assets.scan.open("rb") as file:
        head = file.read(HEADER_BYTES)
    header_end = head.find(b"end_header")
    if head[:3].lower() != b"ply" or header_end < 0:
        raise assets.damaged("it has no whole PLY header")
    header = decode(head[:header_end])
    if "f_dc_0" in header or "packed_position" in header:
        raise assets.unsupported("a Gaussian splat", "Export the scan as a mesh or a point cloud.")
    if not (faces := count_faces(head)):
        return read_cloud(assets)
    assets.limit_triangles(faces)
    with parsing(assets.scan, "PLY"):
        return Scan(assets.scan, _read_mesh(assets.contents(), header, header_end, assets))


def _read_mesh(data: bytes, header: str, header_end: int, assets: Assets) -> Mesh:
    elements = read_elements(header, data[data.index(b"\n", header_end) + 1 :])
    vertex, face = elements["vertex"].values, elements["face"].values
    vertices = np.column_stack([vertex[axis] for axis in "xyz"]).astype(float)
    indices = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    corners, sizes = face[indices].astype(int), elements["face"].lengths[indices]
    if sizes.min() < 3 or corners.min() < 0 or corners.max() >= len(vertices):
        raise assets.damaged("a face is incomplete or uses a vertex that is not in the file")

    triangles, owners = triangulate(vertices, corners, sizes)
    faces = corners[triangles]
    colours, face_colours = _properties(vertex, COLOUR_NAMES), _properties(face, COLOUR_NAMES)
    names = re.findall(r"(?i)comment\s+TextureFile\s+(.*\S)", header)
    if names and (uvs := _corner_uvs(vertex, face, corners)) is not None:
        numbers = face["texnumber"][owners] if "texnumber" in face else np.zeros(len(faces))
        if len(uvs) != len(corners) or not np.isin(numbers, range(len(names))).all():
            raise assets.damaged("some faces have no texture")
        parts = [
            unshared(vertices[faces[own]], uvs=uvs[triangles[own]], texture=assets.texture_file(name))
            for number, name in enumerate(names)
            if (own := numbers == number).any()
        ]
        return Mesh.join(parts)
    if colours is None and face_colours is not None:
        return unshared(vertices[faces], byte_colours(face_colours)[owners, None])
    return Mesh.from_arrays(vertices, faces, (255, 255, 255) if colours is None else byte_colours(colours))


def _properties(element: dict[str, Array], spellings: Sequence[Sequence[str]]) -> Array | None:
    for names in spellings:
        if all(name in element for name in names):
            return np.column_stack([element[name] for name in names])
    return None


def _corner_uvs(vertex: dict[str, Array], face: dict[str, Array], corners: Array) -> Array | None:
    if "texcoord" in face:
        uvs = np.resize(face["texcoord"], (len(face["texcoord"]) // 2, 2))
    elif (vertex_uvs := _properties(vertex, _UVS)) is not None:
        uvs = vertex_uvs[corners]
    else:
        return None
    return np.asarray(uvs * (1, -1) + (0, 1))

"""Stanford PLY: a mesh with colours on vertices or faces or with textures, or a point cloud.

trimesh is not used because it holds a whole cloud in memory, takes only one texture, and refuses a binary
file whose polygons differ in size.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from scanpose.formats.files import damaged, parsing
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.clouds.xyz import COLOUR_NAMES, Columns, read_rows
from scanpose.formats.scans.ply_elements import HEADER_BYTES, Header, read_body
from scanpose.formats.scans.polygons import byte_colours, triangle_soup, triangulate
from scanpose.formats.scans.scan import CHUNK, Chunk, Cloud, Scan
from scanpose.geometry import Array, Mesh

_UVS = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))


def has_faces(head: bytes) -> bool:
    """Whether the first bytes of a PLY file hold a sound header that lists faces."""
    try:
        return Header(head).faces > 0
    except (ValueError, KeyError):
        return False


def read_ply(assets: Assets) -> Scan | Cloud:
    """Read a mesh, or a point cloud if the file has no faces."""
    with assets.scan.open("rb") as file, parsing(assets.scan, "PLY"):
        header = Header(file.read(HEADER_BYTES))
        if "f_dc_0" in header.text or "packed_position" in header.text:
            raise assets.unsupported("a Gaussian splat", "Export the scan as a mesh or a point cloud.")
        if header.faces:
            return Scan(assets.scan, _read_mesh(header, assets))
        count, row = header.vertex_rows()
    return Cloud(assets.scan, count, _chunks(assets.scan, header, count, row))


def _chunks(path: Path, header: Header, count: int, row: np.dtype[np.void]) -> Iterator[Chunk]:
    """Stream the vertices, since a cloud may be larger than the memory."""
    columns = Columns.named(row.names or ())
    if columns is None:
        raise damaged(path, "its vertices have no x, y and z")
    if header.encoding != "ascii":
        if header.size + count * row.itemsize > path.stat().st_size:
            raise damaged(path, f"it is too short for its {count:,} points")
        for first in range(0, count, CHUNK):
            rows = np.fromfile(
                path, row, min(CHUNK, count - first), offset=header.size + first * row.itemsize
            )
            yield columns.chunk(structured_to_unstructured(rows, np.float64))
        return
    found = 0
    for rows in read_rows(path, header.size, count):
        if rows.shape[1] != len(row.names or ()):
            raise damaged(path, "its lines do not match its header")
        found += len(rows)
        yield columns.chunk(rows)
    if found < count:
        raise damaged(path, f"it has {found:,} of its {count:,} points")


def _read_mesh(header: Header, assets: Assets) -> Mesh:
    assets.limit_triangles(header.faces)
    read_body(header, assets.contents()[header.size :])
    elements = header.elements
    vertex, face = elements["vertex"].values, elements["face"].values
    vertices = np.column_stack([vertex[axis] for axis in "xyz"]).astype(float)
    indices = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    corners, sizes = face[indices].astype(int), elements["face"].lengths[indices]
    if sizes.min() < 3 or corners.min() < 0 or corners.max() >= len(vertices):
        raise assets.damaged("a face is incomplete or uses a vertex that is not in the file")

    triangles, owners = triangulate(vertices, corners, sizes)
    faces = corners[triangles]
    colours, face_colours = _properties(vertex, COLOUR_NAMES), _properties(face, COLOUR_NAMES)
    names = re.findall(r"(?i)comment\s+TextureFile\s+(.*\S)", header.text)
    if names and (uvs := _corner_uvs(vertex, face, corners)) is not None:
        numbers = face["texnumber"][owners] if "texnumber" in face else np.zeros(len(faces))
        if len(uvs) != len(corners) or not np.isin(numbers, range(len(names))).all():
            raise assets.damaged("some faces have no texture")
        parts = [
            triangle_soup(vertices[faces[own]], uvs=uvs[triangles[own]], texture=assets.texture_file(name))
            for number, name in enumerate(names)
            if (own := numbers == number).any()
        ]
        return Mesh.join(parts)
    if colours is None and face_colours is not None:
        return triangle_soup(vertices[faces], byte_colours(face_colours)[owners, None])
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

"""Measuring and sampling a mesh's surface."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from scanpose.geometry.arrays import Array, cell_keys
from scanpose.geometry.mesh import Mesh, texture_header
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.kernels import kernel

_THUMBNAIL = 256


class Samples(NamedTuple):
    """Points spread evenly over a surface."""

    points: Array
    normals: Array
    """(N, 3) of unit length, pointing to either side"""
    faces: Array
    """(N,) the triangle of each"""
    weights: Array
    """(N, 3) the shares of that triangle's corners"""
    area: float
    """of the whole surface"""


@kernel
def edge_ranges(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Each triangle's shortest and longest edge."""
    shortest, longest = np.full(len(faces), np.inf), np.zeros(len(faces))
    for face in range(len(faces)):
        for corner in range(3):
            squared = 0.0
            for axis in range(vertices.shape[1]):
                step = vertices[faces[face, corner], axis] - vertices[faces[face, corner - 1], axis]
                squared += step**2
            shortest[face], longest[face] = min(shortest[face], squared), max(longest[face], squared)
    return np.sqrt(shortest), np.sqrt(longest)


@kernel
def face_areas(vertices: Array, faces: Array) -> Array:
    """The (F,) areas of triangles in two or three dimensions."""
    areas = np.empty(len(faces))
    for face in range(len(faces)):
        aa = bb = ab = 0.0
        for axis in range(vertices.shape[1]):
            a = float(vertices[faces[face, 1], axis]) - vertices[faces[face, 0], axis]
            b = float(vertices[faces[face, 2], axis]) - vertices[faces[face, 0], axis]
            aa, bb, ab = aa + a * a, bb + b * b, ab + a * b
        areas[face] = math.sqrt(max(aa * bb - ab * ab, 0.0)) / 2
    return areas


def sample_surface(mesh: Mesh, count: int, areas: Array | None = None) -> Samples:
    """Spread points evenly, alike for the same mesh. Zeros in (F,) `areas` leave triangles out."""
    totals = np.cumsum(face_areas(mesh.vertices, mesh.faces) if areas is None else areas)
    faces = np.searchsorted(totals, (np.arange(count) + 0.5) * (totals[-1] / count))
    steps = np.random.default_rng(0).random((count, 2))
    steps = np.where(steps.sum(axis=1, keepdims=True) > 1, 1 - steps, steps)
    a, b, c = mesh.vertices[mesh.faces[faces].T]
    normals = np.cross(b - a, c - a)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    points = a + steps[:, :1] * (b - a) + steps[:, 1:] * (c - a)
    return Samples(points, normals, faces, np.column_stack([1 - steps.sum(axis=1), steps]), float(totals[-1]))


def clustered(mesh: Mesh, side: float) -> Mesh:
    """An untextured mesh with one vertex for all those in each cube that is `side` wide."""
    _, owners, sizes = np.unique(cell_keys(mesh.vertices // side), return_inverse=True, return_counts=True)
    vertices, colours = (
        np.column_stack([np.bincount(owners, column) / sizes for column in values.T])
        for values in (mesh.vertices, mesh.colours)
    )
    a, b, c = (faces := owners[mesh.faces]).T
    return Mesh.from_arrays(vertices, faces[(a != b) & (b != c) & (c != a)], colours)


def sample_colours(mesh: Mesh, samples: Samples) -> Array:
    """The samples' (N, 3) RGB colours from 0 to 1, read from thumbnails of the textures."""
    corners, textures = mesh.faces[samples.faces], mesh.face_textures[samples.faces]
    colours = np.einsum("nc,nck->nk", samples.weights, mesh.colours[corners])
    uvs = np.einsum("nc,nck->nk", samples.weights, mesh.uvs[corners])
    for texture in np.unique(textures[textures >= 0]):
        image = _thumbnail(mesh.textures[texture])
        size = image.shape[1::-1]
        columns, rows = ((uvs[textures == texture] * size).astype(int) % size).T
        colours[textures == texture] *= image[rows, columns, ::-1] / 255
    return np.asarray(colours / 255)


def _thumbnail(texture: bytes) -> Array:
    """(H, W, 3) uint8 BGR. A JPEG decodes far faster at an eighth of its size."""
    is_large = min(texture_header(texture).size) >= 4 * _THUMBNAIL
    flags = (cv2.IMREAD_REDUCED_COLOR_8 if is_large else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(texture, np.uint8), flags)
    if image is None:
        raise ScanposeError("A texture of the scan is damaged. Export the scan again.")
    size = min(image.shape[1], _THUMBNAIL), min(image.shape[0], _THUMBNAIL)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resolution(mesh: Mesh, samples: Samples) -> tuple[float, float | None]:
    """The typical size of a triangle, and of a texel if most of the surface has a texture."""
    faces, textures = mesh.faces[samples.faces[::10]], mesh.face_textures[samples.faces[::10]]
    sizes = np.array([*(math.prod(texture_header(one).size) for one in mesh.textures), 0], float)
    areas, texels = face_areas(mesh.vertices, faces), sizes[textures] * face_areas(mesh.uvs, faces)
    mapped = texels > 1
    texel = float(np.sqrt(np.median(areas[mapped] / texels[mapped]))) if mapped.mean() > 0.5 else None
    return float(np.sqrt(2 * np.median(areas))), texel

"""Giving a bare surface textures: it is cut into flat charts, which are painted and packed into atlases."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from scanpose.formats.scans.clouds.planes import Triple, between, dot, row_of, tangents
from scanpose.formats.scans.clouds.voxels import list_members
from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import face_areas
from scanpose.runtime.kernels import kernel
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered

_ATLAS_SIDE, _LONGEST = 2048, 1000
_MARGIN, _ALIGNMENT = 3, 8
"""Texels. Charts fill whole JPEG blocks, so neither those nor the first mip levels mix two charts."""
_CHART_EDGES = 20
"""How far a chart reaches from its first face, in lengths of an edge. Density changes little within it."""
_FACING = math.cos(math.radians(40))
Painter = Callable[[Array, Array, Array, tuple[int, int]], Array]
"""From a chart's vertex numbers, its faces among them, its (2, 4) projection and its picture's shape, to
(H, W, 4) float32 sums of weighted colours and of their weights."""


class _Chart(NamedTuple):
    """A patch of faces that look one way, and its picture."""

    vertices: Array
    faces: Array
    """(F, 3) positions in `vertices`"""
    texels: Array
    """(V, 2) where the vertices lie in the picture"""
    picture: Array


class Charts:
    """A surface's faces in patches that each look one way.

    Attributes:
        numbers: (F,) each face's chart.
        sizes: How many faces each chart has.
        areas: The charts' areas.
    """

    def __init__(self, vertices: Array, normals: Array, faces: Array) -> None:
        self._vertices, self._normals, self._faces = vertices, normals, faces
        corners = list_members(faces.ravel(), len(vertices))
        self.numbers, self._seeds = _grow_charts(vertices, normals, faces, *corners)
        self._members, self._starts = list_members(self.numbers, len(self._seeds))
        self.sizes, self.areas = np.diff(self._starts), np.bincount(self.numbers, face_areas(vertices, faces))

    def painted(self, chosen: Array, densities: Array, paint: Painter) -> list[Mesh]:
        """A mesh for each atlas, of the charts that a mask chooses, with `densities` in texels an area."""

        def draw(number: int) -> _Chart:
            faces = self._faces[self._members[self._starts[number] : self._starts[number + 1]]]
            used, local = np.unique(faces, return_inverse=True)
            vertices, local = self._vertices[used], local.reshape(-1, 3)
            texel_from_point, shape = _flatten(
                vertices, self._normals[self._seeds[number]], densities[number]
            )
            texels = vertices @ texel_from_point[:, :3].T + texel_from_point[:, 3]
            return _Chart(vertices, local, texels, _fill(paint(used, local, texel_from_point, shape)))

        batches = np.array_split(np.flatnonzero(chosen), 1 + chosen.sum() // 50)
        drawn = map_ordered(lambda batch: [draw(number) for number in batch], batches)
        charts = [chart for batch in track(drawn, "Painting the surface", len(batches)) for chart in batch]
        return list(map_ordered(_atlas, _pack(charts)))


@kernel
def _grow_charts(
    vertices: Array, normals: Array, faces: Array, corners: Array, starts: Array
) -> tuple[Array, Array]:
    """Each face's chart, and each chart's first vertex. Faces on flat ground start theirs first."""
    bends = np.empty(len(faces), np.bool_)
    for face in range(len(faces)):
        a = row_of(normals, faces[face, 0])
        b, c = row_of(normals, faces[face, 1]), row_of(normals, faces[face, 2])
        bends[face] = min(abs(dot(a, b)), abs(dot(a, c))) < 0.98
    numbers, queue = np.full(len(faces), -1, np.int32), np.empty(len(faces), np.int32)
    seeds, count = np.empty(len(faces), np.int32), 0
    for first in np.concatenate((np.flatnonzero(~bends), np.flatnonzero(bends))):
        if numbers[first] >= 0:
            continue
        seed = faces[first, 0]
        normal = row_of(normals, seed)
        across, down = tangents(normal)
        numbers[first], seeds[count], queue[0] = count, seed, first
        done, queued, edges = 0, 1, 0.0
        while done < queued:
            edge = between(vertices, faces[queue[done], 0], faces[queue[done], 1])
            edges += math.sqrt(dot(edge, edge))
            usual = edges / (done + 1)
            for vertex in faces[queue[done]]:
                step = between(vertices, seed, vertex)
                near = max(abs(dot(step, across)), abs(dot(step, down))) < _CHART_EDGES * usual
                if near and abs(dot(normal, row_of(normals, vertex))) > _FACING:
                    for corner in corners[starts[vertex] : starts[vertex + 1]]:
                        face = corner // 3
                        if numbers[face] < 0 and _faces_along(vertices, faces[face], seed, normal, usual):
                            numbers[face], queue[queued] = count, face
                            queued += 1
            done += 1
        count += 1
    return numbers, seeds[:count]


@kernel
def _faces_along(vertices: Array, face: Array, seed: int, normal: Triple, usual_edge: float) -> bool:
    """A chart must not pass through or round a thin wall, or its two sides would share a picture."""
    for corner in range(3):
        if abs(dot(between(vertices, seed, face[corner]), normal)) > 0.8 * usual_edge:
            return False
        edge = between(vertices, face[corner], face[corner - 1])
        if dot(edge, normal) ** 2 > (1 - _FACING**2) * dot(edge, edge):
            return False
    return True


@kernel
def _tangents(normal: Array) -> Array:
    return np.array(tangents((normal[0], normal[1], normal[2])))


def _flatten(vertices: Array, normal: Array, density: float) -> tuple[Array, tuple[int, int]]:
    """The (2, 4) projection into a chart's picture, and its shape. `density` is texels an area."""
    axes = _tangents(normal)
    flat = ((vertices - vertices[0]) @ axes.T * math.sqrt(density)).astype(np.float32)
    _, (width, height), degrees = cv2.minAreaRect(flat)
    turn = math.radians(degrees + (90 if height > width else 0))
    axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]) @ axes
    flat = vertices @ axes.T
    low, extent = flat.min(axis=0), np.ptp(flat, axis=0)
    scale = min(math.sqrt(density), _LONGEST / extent.max())
    columns, rows = (-((extent * scale + 2 * _MARGIN) // -_ALIGNMENT) * _ALIGNMENT).astype(int).tolist()
    corner = (np.array([columns, rows]) - 1 - extent * scale) / 2
    return np.column_stack([axes * scale, corner - low * scale]), (rows, columns)


def _fill(sums: Array) -> Array:
    """A picture in which the texels that nothing reached take the colours around them."""
    levels = [sums]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    blend = levels.pop()
    for level in reversed(levels):
        blend = cv2.scaleAdd(cv2.resize(blend, level.shape[1::-1]), 0.1, level)
    return np.asarray(blend[..., :3] / (blend[..., 3:] + 1e-30) + 0.5, np.uint8)


def _pack(charts: Sequence[_Chart]) -> list[list[tuple[_Chart, int, int]]]:
    """Texture atlases of charts with their left and top, in shelves from the tallest down."""
    atlases: list[list[tuple[_Chart, int, int]]] = []
    left, top, bottom = _ATLAS_SIDE, _ATLAS_SIDE, _ATLAS_SIDE
    for chart in sorted(charts, key=lambda chart: -len(chart.picture)):
        height, width = chart.picture.shape[:2]
        if left + width > _ATLAS_SIDE:
            left, top, bottom = 0, bottom, bottom + height
        if bottom > _ATLAS_SIDE:
            atlases.append([])
            top, bottom = 0, height
        atlases[-1].append((chart, left, top))
        left += width
    return atlases


def _atlas(placed: Sequence[tuple[_Chart, int, int]]) -> Mesh:
    rows = max(top + len(chart.picture) for chart, _, top in placed)
    atlas = np.full((1 << (rows - 1).bit_length(), _ATLAS_SIDE, 3), 128, np.uint8)
    parts = []
    for chart, left, top in placed:
        height, width = chart.picture.shape[:2]
        atlas[top : top + height, left : left + width] = chart.picture
        uvs = (chart.texels + np.array([left, top]) + 0.5) / atlas.shape[1::-1]
        parts.append(Mesh.from_arrays(chart.vertices, chart.faces, uvs=uvs))
    joined = Mesh.join(parts)
    texture = simplejpeg.encode_jpeg(atlas, quality=93, colorsubsampling="444")
    return Mesh.from_arrays(joined.vertices, joined.faces, uvs=joined.uvs, texture=texture)

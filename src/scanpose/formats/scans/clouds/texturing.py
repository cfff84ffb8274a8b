"""Colouring a surface from its points. Textures keep the detail that lies between the vertices."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from scanpose.formats.scans.clouds.meshing import Surface
from scanpose.formats.scans.clouds.planes import Triple, between, dot, row_of, tangents
from scanpose.formats.scans.clouds.points import Points
from scanpose.formats.scans.clouds.voxels import list_members
from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import face_areas
from scanpose.runtime.kernels import kernel
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered

_ATLAS_SIDE, _LONGEST = 2048, 1000
_MARGIN, _ALIGNMENT = 3, 8
"""Texels. Charts fill whole JPEG blocks, so neither those nor the first mip levels mix two charts."""
_TEXELS_A_POINT = 1.5
_LEAST_FACES, _LEAST_POINTS_A_VERTEX = 10, 1.5
"""Below these, vertex colours do as well."""
_CHART_EDGES = 20
"""How far a chart reaches from its first face, in lengths of an edge. Density changes little within it."""
_FACING = math.cos(math.radians(40))


class _Chart(NamedTuple):
    """A patch of faces that look one way, and its picture."""

    vertices: Array
    faces: Array
    """(F, 3) positions in `vertices`"""
    texels: Array
    """(V, 2) where the vertices lie in the picture"""
    picture: Array


def texture_surface(surface: Surface, points: Points) -> Mesh:
    """Colour the surface with texture atlases, or by vertex where its points are few."""
    members, starts = list_members(surface.owners, len(surface.vertices))
    sizes = np.diff(starts)
    numbers, seeds = _grow_charts(surface, *list_members(surface.faces.ravel(), len(surface.vertices)))
    chart_faces, chart_starts = list_members(numbers, len(seeds))
    counts = np.diff(chart_starts)
    crowding = np.bincount(numbers, sizes[surface.faces[:, 0]]) / counts
    mean_areas = np.bincount(numbers, face_areas(surface.vertices, surface.faces)) / counts
    textured = (mean_areas > 0) & (counts >= _LEAST_FACES) & (crowding >= _LEAST_POINTS_A_VERTEX)

    def draw(number: int) -> _Chart:
        faces = surface.faces[chart_faces[chart_starts[number] : chart_starts[number + 1]]]
        used, local = np.unique(faces, return_inverse=True)
        density = crowding[number] / 2 / mean_areas[number]
        texel_from_point, shape = _flatten(surface.vertices[used], surface.normals[seeds[number]], density)
        sums = _splat(points.positions, points.colours, members, starts, used, texel_from_point, shape)
        texels = surface.vertices[used] @ texel_from_point[:, :3].T + texel_from_point[:, 3]
        return _Chart(surface.vertices[used], local.reshape(-1, 3), texels, _fill(sums))

    chosen = np.flatnonzero(textured).tolist()
    charts = list(track(map_ordered(draw, chosen), "Painting the surface", len(chosen)))
    used, local = np.unique(surface.faces[~textured[numbers]], return_inverse=True)
    colours = _mean_colours(points.colours, members, starts, used)
    plain = Mesh.from_arrays(surface.vertices[used], local.reshape(-1, 3), colours)
    return Mesh.join([plain, *map_ordered(_atlas, _pack(charts))])


@kernel
def _grow_charts(surface: Surface, corners: Array, starts: Array) -> tuple[Array, Array]:
    """Each face's chart, and each chart's first vertex. Faces on flat ground start theirs first."""
    vertices, normals, faces, _ = surface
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
    """The (2, 4) projection into a chart's picture, and its shape. `density` is points an area."""
    axes = _tangents(normal)
    flat = ((vertices - vertices[0]) @ axes.T * math.sqrt(density)).astype(np.float32)
    _, (width, height), degrees = cv2.minAreaRect(flat)
    turn = math.radians(degrees + (90 if height > width else 0))
    axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]) @ axes
    flat = vertices @ axes.T
    low, extent = flat.min(axis=0), np.ptp(flat, axis=0)
    scale = min(math.sqrt(_TEXELS_A_POINT * density), _LONGEST / extent.max())
    columns, rows = (-((extent * scale + 2 * _MARGIN) // -_ALIGNMENT) * _ALIGNMENT).astype(int).tolist()
    corner = (np.array([columns, rows]) - 1 - extent * scale) / 2
    return np.column_stack([axes * scale, corner - low * scale]), (rows, columns)


@kernel
def _splat(
    positions: Array,
    colours: Array,
    members: Array,
    starts: Array,
    vertices: Array,
    texel_from_point: Array,
    shape: tuple[int, int],
) -> Array:
    """The weighted colours of the vertices' points, and the weights, each shared among four texels."""
    sums = np.zeros((shape[0], shape[1], 4), np.float32)
    for vertex in vertices:
        for point in members[starts[vertex] : starts[vertex + 1]]:
            x = dot(row_of(texel_from_point, 0), row_of(positions, point)) + texel_from_point[0, 3]
            y = dot(row_of(texel_from_point, 1), row_of(positions, point)) + texel_from_point[1, 3]
            x, y = min(max(x, 0.0), shape[1] - 1.001), min(max(y, 0.0), shape[0] - 1.001)
            for row in range(int(y), int(y) + 2):
                for column in range(int(x), int(x) + 2):
                    weight = (1 - abs(x - column)) * (1 - abs(y - row)) * colours[point, 3] / 255
                    for channel in range(3):
                        sums[row, column, channel] += weight * colours[point, channel]
                    sums[row, column, 3] += weight
    return sums


def _fill(sums: Array) -> Array:
    """A picture in which the texels that no point reached take the colours around them."""
    levels = [sums]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    blend = levels.pop()
    for level in reversed(levels):
        blend = cv2.scaleAdd(cv2.resize(blend, level.shape[1::-1]), 0.1, level)
    return np.asarray(blend[..., :3] / (blend[..., 3:] + 1e-30) + 0.5, np.uint8)


@kernel
def _mean_colours(colours: Array, members: Array, starts: Array, vertices: Array) -> Array:
    means = np.zeros((len(vertices), 3))
    for row, vertex in enumerate(vertices):
        total = 0.0
        for point in members[starts[vertex] : starts[vertex + 1]]:
            total += colours[point, 3]
            for channel in range(3):
                means[row, channel] += float(colours[point, channel]) * colours[point, 3]
        for channel in range(3):
            means[row, channel] = means[row, channel] / total + 0.5
    return means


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

"""Colouring a surface from its points. Textures keep the detail that lies between the vertices."""

import numpy as np

from scanpose.formats.scans.atlases import Charts
from scanpose.formats.scans.clouds.meshing import Surface
from scanpose.formats.scans.clouds.planes import dot, row_of
from scanpose.formats.scans.clouds.points import Points
from scanpose.formats.scans.clouds.voxels import list_members
from scanpose.geometry import Array, Mesh
from scanpose.runtime.kernels import kernel

_TEXELS_A_POINT = 1.5
_LEAST_FACES, _LEAST_POINTS_A_VERTEX = 10, 1.5
"""Below these, vertex colours do as well."""


def texture_surface(surface: Surface, points: Points) -> Mesh:
    """Colour the surface with texture atlases, or by vertex where its points are few."""
    members, starts = list_members(surface.owners, len(surface.vertices))
    charts = Charts(surface.vertices, surface.normals, surface.faces)
    crowding = np.bincount(charts.numbers, np.diff(starts)[surface.faces[:, 0]]) / charts.sizes
    textured = (charts.areas > 0) & (charts.sizes >= _LEAST_FACES) & (crowding >= _LEAST_POINTS_A_VERTEX)
    densities = _TEXELS_A_POINT * crowding / 2 * charts.sizes / np.where(textured, charts.areas, 1)

    def paint(used: Array, _: Array, texel_from_point: Array, shape: tuple[int, int]) -> Array:
        return _splat(points.positions, points.colours, members, starts, used, texel_from_point, shape)

    used, local = np.unique(surface.faces[~textured[charts.numbers]], return_inverse=True)
    colours = _mean_colours(points.colours, members, starts, used)
    plain = Mesh.from_arrays(surface.vertices[used], local.reshape(-1, 3), colours)
    return Mesh.join([plain, *charts.painted(textured, densities, paint)])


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

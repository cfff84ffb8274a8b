"""The plane that each point's neighbours lie in."""

import math
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.runtime.kernels import inlined, kernel

Triple = tuple[float, float, float]
_Symmetric = tuple[float, float, float, float, float, float]
"""xx, yy, zz, xy, xz, yz"""


class Planes(NamedTuple):
    """Normals point either way, since few files say where the scanner stood."""

    normals: Array
    """(N, 3) of all neighbours, so an edge is rounded"""
    sharp_normals: Array
    """(N, 3) of those on the point's own face of an edge, or its own side of a thin wall"""
    offsets: Array
    """(N,) from the point to that face, along the sharp normal"""
    roughness: Array
    """(N,) the neighbours' spread across the plane over their spread in it: 0 to 1"""
    breadth: Array
    """(N,) 0 for neighbours along a line, to 1 for a disc"""
    reach: Array
    """(N,) the distance of the farthest neighbour"""


@inlined
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def row_of(array: Array, row: int) -> Triple:
    return float(array[row, 0]), float(array[row, 1]), float(array[row, 2])


@inlined
def between(points: Array, start: int, end: int) -> Triple:
    a, b = row_of(points, start), row_of(points, end)
    return b[0] - a[0], b[1] - a[1], b[2] - a[2]


@inlined
def _unit(a: Triple) -> Triple:
    length = math.sqrt(dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length) if length > 0 else (0.0, 0.0, 1.0)


@inlined
def tangents(normal: Triple) -> tuple[Triple, Triple]:
    x, y, z = normal
    a, b, c = _unit((-y, x, 0.0) if abs(z) < 0.8 else (0.0, -z, y))
    return (a, b, c), (y * c - z * b, z * a - x * c, x * b - y * a)


@inlined
def _times(matrix: _Symmetric, a: Triple) -> Triple:
    xx, yy, zz, xy, xz, yz = matrix
    return dot((xx, xy, xz), a), dot((xy, yy, yz), a), dot((xz, yz, zz), a)


@inlined
def _adjugate(matrix: _Symmetric) -> _Symmetric:
    xx, yy, zz, xy, xz, yz = matrix
    diagonal = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    return diagonal[0], diagonal[1], diagonal[2], xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz


@kernel
def _smallest_eigenvector(covariance: _Symmetric) -> Triple:
    """The direction of least spread is the adjugate's strongest, which a few products bring out."""
    adjugate = _adjugate(covariance)
    strongest = max(adjugate[0], adjugate[1], adjugate[2])
    direction = (1.0, 0.0, 0.0) if adjugate[0] == strongest else (0.0, 1.0, 0.0)
    direction = (0.0, 0.0, 1.0) if adjugate[2] == strongest else direction
    for _ in range(3):
        direction = _unit(_times(adjugate, _times(adjugate, direction)))
    return direction


@kernel
def _covariance(steps: Array, normal: Triple, slab: float) -> tuple[Triple, _Symmetric]:
    """The mean and covariance of the steps that lie within about `slab` of a plane through zero."""
    total = x = y = z = xx = yy = zz = xy = xz = yz = 0.0
    for row in range(len(steps)):
        a, b, c = row_of(steps, row)
        weight = 1 / (1 + (dot((a, b, c), normal) / slab) ** 2) ** 2
        total, x, y, z = total + weight, x + weight * a, y + weight * b, z + weight * c
        xx, yy, zz = xx + weight * a * a, yy + weight * b * b, zz + weight * c * c
        xy, xz, yz = xy + weight * a * b, xz + weight * a * c, yz + weight * b * c
    x, y, z = x / total, y / total, z / total
    xx, yy, zz = xx / total - x * x, yy / total - y * y, zz / total - z * z
    return (x, y, z), (xx, yy, zz, xy / total - x * y, xz / total - x * z, yz / total - y * z)


@kernel
def fit_planes(points: Array, neighbours: Array) -> Planes:
    """Each row of `neighbours` is a point and then its nearest others, in order."""
    count, size = neighbours.shape
    normals, sharp_normals = np.empty((count, 3)), np.empty((count, 3))
    offsets, roughness, breadth, reach = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    steps = np.empty((size, 3))
    for row in range(count):
        last = between(points, neighbours[row, 0], neighbours[row, -1])
        reach[row] = math.sqrt(dot(last, last)) + 1e-30
        for other in range(size):
            step = between(points, neighbours[row, 0], neighbours[row, other])
            for axis in range(3):
                steps[other, axis] = step[axis] / reach[row]
        mean, covariance = _covariance(steps, (0.0, 0.0, 0.0), 1.0)
        normal = sharp = _smallest_eigenvector(covariance)
        across = max(dot(normal, _times(covariance, normal)), 0.0)
        along = covariance[0] + covariance[1] + covariance[2] - across + 1e-30
        roughness[row] = math.sqrt(2 * across / along)
        breadth[row] = 2 * math.sqrt(max(dot(normal, _times(_adjugate(covariance), normal)), 0.0)) / along
        if roughness[row] > 0.15:
            for slab in (0.4, 0.25, 0.2):
                mean, covariance = _covariance(steps, sharp, slab)
                sharp = _smallest_eigenvector(covariance)
        offsets[row] = dot(mean, sharp) * reach[row]
        for axis in range(3):
            normals[row, axis], sharp_normals[row, axis] = normal[axis], sharp[axis]
    return Planes(normals, sharp_normals, offsets, roughness, breadth, reach)


@kernel
def count_supporters(points: Array, neighbours: Array, planes: Planes, flat: float) -> tuple[Array, Array]:
    """How many of each point's neighbours lie on flat surface, and how many such surfaces pass through it."""
    flats, supporters = np.zeros(len(points), np.int32), np.zeros(len(points), np.int32)
    for row in range(len(points)):
        for other in neighbours[row, 1:]:
            if planes.roughness[other] < flat:
                step = between(points, other, row)
                height = dot(step, row_of(planes.sharp_normals, other)) - planes.offsets[other]
                flats[row] += 1
                supporters[row] += height * height < 0.07 * dot(step, step)
    return flats, supporters

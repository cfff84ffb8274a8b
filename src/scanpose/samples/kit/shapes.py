"""Triangle shapes. Flat ones lie in the xy plane and face +z, so they suit walls, floors and ceilings."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array, Pose

TRIM_STEP = 0.7
"""Metres between the vertices of boxes and mouldings, which is how finely light is baked on them."""
Point = tuple[float, float]


class Rect(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> Rect:
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def corners(self) -> list[Point]:
        """Counter-clockwise from the bottom left."""
        left, bottom, right, top = self
        return [(left, bottom), (right, bottom), (right, top), (left, top)]

    def grown(self, margin: float) -> Rect:
        return Rect(self.left - margin, self.bottom - margin, self.right + margin, self.top + margin)


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: Array
    normals: Array
    faces: Array
    uvs: Array

    def moved(self, pose: Pose) -> Shape:
        return replace(self, vertices=pose.apply(self.vertices), normals=self.normals @ pose.rotation.T)


def join(shapes: Sequence[Shape]) -> Shape:
    starts = itertools.accumulate((len(shape.vertices) for shape in shapes[:-1]), initial=0)
    vertices = np.concatenate([shape.vertices for shape in shapes])
    normals = np.concatenate([shape.normals for shape in shapes])
    faces = np.concatenate([shape.faces + start for shape, start in zip(shapes, starts, strict=True)])
    return Shape(vertices, normals, faces, np.concatenate([shape.uvs for shape in shapes]))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def spaced(start: float, stop: float, step: float) -> Array:
    """Even stations from `start` to `stop`, at most `step` apart."""
    return np.linspace(start, stop, max(1, math.ceil(abs(stop - start) / step)) + 1)


def _lattice(rows: int, columns: int) -> Array:
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1, 1)
    return np.asarray(first + np.array([[0, 1, columns + 1], [0, columns + 1, columns]])).reshape(-1, 3)


def curved(points: Array) -> Shape:
    """A smooth surface through (rows, columns, 3) points, facing along columns x rows."""
    rows, columns, _ = points.shape
    normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(1, 0, rows)), axis=-1)
    return Shape(points.reshape(-1, 3), normals.reshape(-1, 3), _lattice(rows, columns), uvs.reshape(-1, 2))


def sheet(xs: Array, ys: Array, z: float = 0.0, holes: Sequence[Rect] = ()) -> Shape:
    """A flat grid with a texture stretched over it. The holes' edges must be among the stations."""
    vertices = np.stack([*np.meshgrid(xs, ys), np.full((len(ys), len(xs)), z)], axis=-1).reshape(-1, 3)
    faces = _lattice(len(ys), len(xs))
    for hole in holes:
        middles = vertices[faces, :2].mean(axis=1)
        faces = faces[((middles < hole[:2]) | (middles > hole[2:])).any(axis=1)]
    uvs = (vertices[:, :2] - (xs[0], ys[-1])) / (xs[-1] - xs[0], ys[0] - ys[-1])
    return Shape(vertices, np.tile((0.0, 0.0, 1.0), (len(vertices), 1)), faces, uvs)


def panel(rect: Rect, z: float, step: float = 0.3) -> Shape:
    return sheet(spaced(rect.left, rect.right, step), spaced(rect.bottom, rect.top, step), z)


@lru_cache(maxsize=256)
def _quad_template(columns: int, rows: int) -> tuple[Array, Array, Array]:
    u, v = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)))
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1)
    return weights, _lattice(rows, columns), np.stack([u, 1 - v], axis=1)


def quads(corners: Array, step: float = TRIM_STEP) -> Shape:
    """Flat faces from (N, 4, 3) corners, counter-clockwise as seen from the front."""
    normals = unit(np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]))
    counts = np.ceil(np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2) / step).astype(int) + 1
    shapes = []
    for quad, normal, count in zip(corners, normals, np.maximum(counts, 2).tolist(), strict=True):
        weights, faces, uvs = _quad_template(*count)
        shapes.append(Shape(weights @ quad, normal[None].repeat(len(weights), axis=0), faces, uvs))
    return join(shapes)


def box(rect: Rect, back: float, front: float, step: float = TRIM_STEP) -> Shape:
    corners = np.array([(x, y, z) for z in (back, front) for x, y in rect.corners])
    sides = [[4, 5, 6, 7], [3, 2, 1, 0], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
    return quads(corners[sides], step)


def moulding(rect: Rect, profile: Sequence[tuple[float, float]], *, open_below: bool = False) -> Shape:
    """A mitred frame. The profile's (distance outside `rect`, z) points run from the outside inwards."""
    rings = np.array([[(x, y, z) for x, y in rect.grown(margin).corners] for margin, z in profile])
    if open_below:
        rings[:, :2, 1] = rect.bottom
    following = np.roll(rings, -1, axis=1)
    corners = np.stack([rings[:-1], following[:-1], following[1:], rings[1:]], axis=2)
    return quads(corners[:, int(open_below) :].reshape(-1, 4, 3))


def lathe(radii: Array | list[float], heights: Array | list[float], sides: int = 24) -> Shape:
    """A profile, from the bottom up, turned about z."""
    angle, radius = np.meshgrid(np.linspace(0, 2 * np.pi, sides + 1), radii)
    z = np.broadcast_to(np.asarray(heights)[:, None], angle.shape)
    return curved(np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=-1))


def tube(path: Array, radius: Array | float, sides: int = 12) -> Shape:
    """A round tube along (N, 3) points."""
    tangents = unit(np.gradient(path, axis=0))
    across = np.empty_like(path)
    previous = np.array([0.31, 0.83, 0.46])
    for index, tangent in enumerate(tangents):  # carried along the path, so that the tube never twists
        across[index] = previous = unit(previous - tangent * (previous @ tangent))
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    ring = across[:, None] * np.cos(angles) + np.cross(tangents, across)[:, None] * np.sin(angles)
    return curved(path[:, None] + ring * np.reshape(radius, (-1, 1, 1)))

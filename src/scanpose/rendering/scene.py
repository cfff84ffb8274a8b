"""A mesh rearranged for the rasteriser."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array, Cuboid, Mesh
from scanpose.rendering.textures import Textures, pack_textures
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES, in_lanes

MAX_EXHIBITS = 65_535


class Tree(NamedTuple):
    """A complete 16-way hierarchy of boxes. Level 0 bounds groups of 16 triangles."""

    boxes: Array
    """(nodes, 6, 16) float32: the centres and half extents of each node's children, NaN for none"""
    level_starts: Array
    """(levels,) each level's first node; the last level is the root"""


class Scene(NamedTuple):
    """Triangles in the tree's order, relative to an origin inside the mesh so that float32 is enough."""

    corners: Array
    """(groups, 9, 16) float32: x, y, z of the three corners of 16 triangles, NaN for none"""
    uvs: Array
    """(triangles, 6) float32: u and v of the first corner, then their change to the other two"""
    paint: Array
    """(triangles, 4) int32: the three corners' packed colours, and the texture"""
    tinted: bool
    textured: bool
    tree: Tree
    textures: Textures


class Exhibits(NamedTuple):
    """Cuboids from large to small, so that one inside another keeps its own pixels."""

    boxes: Array
    """(groups, 6, 16) float32 bounds, as in `Tree`"""
    unit_from_scene: Array
    """(exhibits, 3, 4): maps each cuboid onto [-1, 1]³"""
    values: Array
    """(exhibits,) mask values"""


def prepare_scene(mesh: Mesh, origin: Array) -> Scene:
    vertices = (mesh.vertices - origin).astype(np.float32)
    first, second, third = mesh.faces.T
    order = _spatial_order(vertices[first] + vertices[second] + vertices[third])
    faces = mesh.faces[order]
    corners = in_lanes(vertices[faces].reshape(-1, 9))

    textured = bool((mesh.face_textures >= 0).any())
    uvs = mesh.uvs[faces if textured else faces[:0]].astype(np.float32)
    uvs[:, 1:] -= uvs[:, :1]
    packed = mesh.colours.astype(np.int32) @ np.array([1, 1 << 8, 1 << 16], np.int32)
    paint = np.column_stack([packed[faces], mesh.face_textures[order] + 1]).astype(np.int32)
    tinted = not textured or bool((mesh.colours < 255).any())
    tree = _build_tree(corners.reshape(-1, 3, 3, LANES))
    return Scene(corners, uvs.reshape(-1, 6), paint, tinted, textured, tree, pack_textures(mesh.textures))


def prepare_exhibits(cuboids: Sequence[Cuboid], origin: Array) -> Exhibits:
    if len(cuboids) > MAX_EXHIBITS:
        raise ScanposeError(f"A mask holds at most {MAX_EXHIBITS:,} exhibits. Split the site.")
    order = sorted(range(len(cuboids)), key=lambda position: -np.prod(cuboids[position].size))
    unit_from_scene = np.empty((len(order), 3, 4))
    corners = np.empty((len(order), 8, 3))
    for row, cuboid in enumerate(cuboids[position] for position in order):
        cuboid_from_site = cuboid.site_from_cuboid.inverse()
        unit_from_scene[row] = np.column_stack([cuboid_from_site.rotation, cuboid_from_site.apply(origin)])
        unit_from_scene[row] /= np.reshape(cuboid.size, (3, 1)) / 2
        corners[row] = cuboid.corners - origin
    return Exhibits(_boxes(corners.min(1), corners.max(1)), unit_from_scene, np.array(order, np.int64) + 1)


def _boxes(low: Array, high: Array) -> Array:
    rounding = 1e-4 + 1e-6 * np.maximum(np.abs(low), np.abs(high))
    return in_lanes(np.hstack([(low + high) / 2, (high - low) / 2 + rounding]))


def _build_tree(corners: Array) -> Tree:
    low = np.fmin.reduce(np.fmin.reduce(corners, axis=1), axis=2)
    high = np.fmax.reduce(np.fmax.reduce(corners, axis=1), axis=2)
    levels = [_boxes(low, high)]
    while len(low) > LANES:
        low, high = np.fmin.reduce(in_lanes(low), axis=2), np.fmax.reduce(in_lanes(high), axis=2)
        levels.append(_boxes(low, high))
    return Tree(np.concatenate(levels), np.cumsum([0, *map(len, levels[:-1])], dtype=np.int64))


@kernel
def _spatial_order(centres: Array) -> Array:
    """A k-d order, split at powers of two so that every aligned run of 16ⁿ triangles is compact."""
    count = len(centres)
    order = np.arange(count)
    half = LANES
    while 2 * half < count:
        half *= 2
    while half >= LANES:
        for start in range(0, count - half, 2 * half):
            members = order[start : start + 2 * half]
            longest, keys = -1.0, centres[:, 0]
            for axis in range(3):
                low, high = np.inf, -np.inf
                for member in members:
                    low, high = min(low, centres[member, axis]), max(high, centres[member, axis])
                if high - low > longest:
                    longest, keys = high - low, centres[:, axis]
            _partition(members, keys, half)
        half //= 2
    return order


@kernel
def _partition(members: Array, keys: Array, rank: int) -> None:
    """Quickselect in place: afterwards no key before `rank` exceeds a key after it."""
    first, last = 0, len(members) - 1
    while first < last:
        pivot, left, right = keys[members[rank]], first, last
        while left <= right:
            while keys[members[left]] < pivot:
                left += 1
            while keys[members[right]] > pivot:
                right -= 1
            if left <= right:
                members[left], members[right] = members[right], members[left]
                left, right = left + 1, right - 1
        if right < rank:
            first = left
        if rank < left:
            last = right

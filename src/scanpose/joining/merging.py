"""One mesh of an old scan and a new one: the new, and what it does not cover of the old."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Mesh
from scanpose.geometry.cutting import corner_values, from_corner_values
from scanpose.geometry.surfaces import face_areas, sample_surface
from scanpose.rendering import MeshRenderer
from scanpose.runtime.progress import track
from scanpose.sites import Walkable
from scanpose.sites.cells import standpoints

_SAME_SURFACE = 0.04
"""Metres. It is less than a wall's thickness, so the next room keeps its side."""
_FINEST_EDGE, _MOST_SPLITS = 0.12, 24
_PROBES_A_SQUARE_METRE = 100
_EYE_SPACING, _EYE_HEIGHTS, _WITNESSES = 0.8, (0.7, 1.6), 16
_HIGHEST_PLATFORM, _FLATTENED = 0.7, (1, 1, 4)
_DOWN = np.array([0, 0, -1.0])


class Merged(NamedTuple):
    mesh: Mesh
    replaced_m2: float
    """of the old surface"""
    kept_m2: float


class Coverage:
    """Where a scan knows better: on its own surfaces, and in the space that it shows to be empty."""

    def __init__(self, mesh: Mesh, walkable: Walkable | None, old: Walkable) -> None:
        """Without its `walkable` area, only its surfaces count. `old` is the other scan's."""
        self._old_ground, self._old_stairs = (
            KDTree(old.points * _FLATTENED),
            KDTree(old.points[old.stairs] * _FLATTENED),
        )
        self._cast = MeshRenderer(mesh).cast
        self.low, self.high = (
            mesh.vertices.min(axis=0) - _SAME_SURFACE,
            mesh.vertices.max(axis=0) + _SAME_SURFACE,
        )
        feet = walkable.points[standpoints(walkable, _EYE_SPACING)] if walkable else np.empty((0, 3))
        self._eyes = KDTree(np.vstack([feet + np.array([0, 0, height]) for height in _EYE_HEIGHTS]))

    def covers(self, points: Array, normals: Array) -> Array:
        """Which of (N, 3) points on another scan, with their unit normals, are replaced."""
        covered = np.isfinite(self._cast(points - _SAME_SURFACE * normals, normals, 2 * _SAME_SURFACE))
        # A line of sight may cross a room that was not scanned, so there must be scanned floor below.
        rows = np.flatnonzero(~covered)
        drops = self._cast(points[rows], _DOWN)
        # Where it ends, it sees past the stairs and the floor above, which are still there.
        is_floor, is_stairs = (
            np.isfinite(tree.query(points[rows] * _FLATTENED, distance_upper_bound=1.0)[0])
            for tree in (self._old_ground, self._old_stairs)
        )
        rows = rows[np.isfinite(drops) & ~is_stairs & ~(is_floor & (drops > _HIGHEST_PLATFORM))]
        nearest = self._eyes.query(points[rows], _WITNESSES)[1] if self._eyes.n else np.empty((0, 0), int)
        for witnesses in nearest.T[: self._eyes.n]:
            left = ~covered[rows]
            eyes = self._eyes.data[witnesses[left]]
            behind = self._cast(eyes, points[rows[left]] - eyes)
            covered[rows[left]] = np.isfinite(behind) & (behind > 1)
        return covered


def merge(old: Mesh, new: Mesh, old_walkable: Walkable, new_walkable: Walkable | None) -> Merged:
    """Join two meshes in one frame. With its walkable area, the new one also clears what has gone."""
    kept = uncovered(old, Coverage(new, new_walkable, old_walkable))
    before, after = (float(face_areas(one.vertices, one.faces).sum()) for one in (old, kept))
    return Merged(Mesh.join([kept, new]), before - after, after)


def uncovered(mesh: Mesh, coverage: Coverage) -> Mesh:
    """What is left of a mesh. Triangles at the border are split, and overlap it a little."""
    sides = np.packbits(np.hstack([mesh.vertices < coverage.low, mesh.vertices > coverage.high]), axis=1)[
        :, 0
    ]
    near = np.bitwise_and.reduce(sides[mesh.faces], axis=1) == 0
    gone, crossed = np.zeros((2, len(near)), bool)
    gone[near], crossed[near] = _judge(mesh.select(near), coverage)
    pieces = [mesh.select(~gone & ~crossed)]
    corners = corner_values(mesh, np.flatnonzero(crossed))
    for splits_left in track(range(_MOST_SPLITS, -1, -1), "Joining the surfaces"):
        if not len(corners):
            break
        halves = from_corner_values(corners := _halved(corners), mesh.textures)
        gone, crossed = _judge(halves, coverage)
        crossed &= splits_left > 0
        pieces.append(halves.select(~gone & ~crossed))
        corners = corners[crossed]
    return _without_spare_textures(Mesh.join(pieces))


def _judge(mesh: Mesh, coverage: Coverage) -> tuple[Array, Array]:
    """Which faces are wholly covered, and which are so in part and large enough to split."""
    if not len(mesh.faces):
        return np.zeros(0, bool), np.zeros(0, bool)
    triangles, areas = mesh.triangles, face_areas(mesh.vertices, mesh.faces)
    edges = triangles - np.roll(triangles, 1, axis=1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    lengths, middles = np.linalg.norm(edges, axis=2).max(axis=1), triangles.mean(axis=1)
    # The floor of a hall may be two triangles, of which a room's scan covers a speck.
    is_vast = lengths > np.linalg.norm(coverage.high - coverage.low)
    is_vast &= ((triangles.min(axis=1) < coverage.high) & (triangles.max(axis=1) > coverage.low)).all(axis=1)
    large = np.flatnonzero(lengths > _FINEST_EDGE)
    near_corners = 0.9 * triangles[large] + 0.1 * middles[large, None]
    points, faces = [middles, near_corners.reshape(-1, 3)], [np.arange(len(areas)), large.repeat(3)]
    probed = np.where(
        (lengths > 2 * _FINEST_EDGE) & (lengths < 2 * np.linalg.norm(coverage.high - coverage.low)), areas, 0
    )
    if count := int(_PROBES_A_SQUARE_METRE * probed.sum()):
        samples = sample_surface(mesh, count, probed)
        points.append(samples.points)
        faces.append(samples.faces)
    owners = np.concatenate(faces)
    shares = np.bincount(owners, coverage.covers(np.vstack(points), normals[owners])) / np.bincount(owners)
    return shares == 1, (shares < 1) & ((shares > 0) | is_vast) & (lengths > _FINEST_EDGE)


def _halved(corners: Array) -> Array:
    """Cut each of (F, 3, 9) triangles through the middle of its longest edge."""
    longest = np.linalg.norm((np.roll(corners, -1, axis=1) - corners)[..., :3], axis=2).argmax(axis=1)
    a, b, c = corners[np.arange(len(corners)), (longest + np.arange(3)[:, None]) % 3]
    return np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])


def _without_spare_textures(mesh: Mesh) -> Mesh:
    used = np.unique(mesh.face_textures[mesh.face_textures >= 0])
    numbers = np.where(mesh.face_textures >= 0, np.searchsorted(used, mesh.face_textures), -1)
    return replace(
        mesh, face_textures=numbers.astype(np.int32), textures=tuple(mesh.textures[n] for n in used)
    )

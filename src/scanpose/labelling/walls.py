"""Walls seen square on, where a picture is an upright rectangle with a known size."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Camera, Cuboid, Pose
from scanpose.geometry.arrays import first_of_each
from scanpose.rendering import Renderer
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site
from scanpose.sites.cells import panorama_poses, standpoints
from scanpose.sites.surface import EYE_HEIGHT

TILE_WIDTH, TILE_HEIGHT, TILE_OVERLAP = 3.0, 3.0, 0.15
_STANDPOINT_SPACING = 2.0
_PROBE = Camera.from_fov(96, 144, 90)
_FARTHEST_WALL, _LOWEST, _HIGHEST = 9.0, 0.3, 6.0
_RELIEF = 0.3
_LEAST_PATCH_M2 = 0.08


@dataclass(frozen=True, eq=False)
class Wall:
    """An upright plane. Its frame has x to the right, y down and z into the wall, like a camera facing it."""

    site_from_wall: Pose

    @classmethod
    def facing(cls, point: Array, normal: Array) -> Wall:
        """Make the wall through a (3,) `point`, out of which the (3,) `normal` points."""
        return cls(Pose.from_angles(point, math.degrees(math.atan2(-normal[1], -normal[0]))))

    @property
    def normal(self) -> Array:
        return np.asarray(-self.site_from_wall.rotation[:, 2])

    def shifted(self, x: float, y: float, z: float = 0.0) -> Wall:
        return Wall(Pose(self.site_from_wall.rotation, self.site_from_wall.apply((x, y, z))))

    def view(self, renderer: Renderer, width: float, height: float, pixel: float) -> WallView:
        """A rectangle around the origin, at `pixel` metres a pixel, from as far back as nothing hides it."""
        columns, rows = max(2, round(width / pixel)), max(2, round(height / pixel))
        hidden: dict[float, float] = {}
        for distance in (1.5, 0.8, 0.45, 0.25):
            eye = self.shifted(0, 0, -distance).site_from_wall
            probe = Camera(16, 16, 16 * distance / width, 16 * distance / height, 7.5, 7.5)
            depth = renderer.render(eye, probe, colour=False, mask=False).depth
            blocked = (depth > 0) & (depth < distance - min(_RELIEF, distance / 2))
            # Coming closer passes a pillar or the wall behind, but not the floor or a wall to the side.
            hidden[distance] = blocked.mean() + blocked[6:10, 6:10].mean() + 0.03 * len(hidden)
            if not blocked.any():
                break
        distance = min(hidden, key=hidden.__getitem__)
        camera = Camera.from_focal(columns, rows, distance / pixel)
        frame = renderer.render(self.shifted(0, 0, -distance).site_from_wall, camera, mask=False)
        return WallView(self, camera, distance, frame.colour, frame.depth)

    def cuboid(self, low: Array, high: Array) -> Cuboid:
        """The box between two corners in the wall's frame. Its own x runs along the wall."""
        x, y, z = self.site_from_wall.apply((low + high) / 2).round(3).tolist()
        width, height, depth = np.maximum(high - low, 0.01).round(3).tolist()
        return Cuboid((x, y, z), (width, depth, height), round(self.site_from_wall.z_rotation, 2))


@dataclass(frozen=True, eq=False)
class WallView:
    """A render of a wall, square on from `distance` metres."""

    wall: Wall
    camera: Camera
    distance: float
    colour: Array
    depth: Array

    @property
    def pixel(self) -> float:
        """Metres a pixel, on the wall's plane."""
        return self.distance / self.camera.fx

    @cached_property
    def relief(self) -> Array:
        """(H, W) how far each surface stands out of the plane. A hole is far behind it."""
        return np.where(self.depth > 0, self.distance - self.depth, np.float32(-10))

    def points(self, pixels: Array, relief: Array | float = 0.0) -> Array:
        """(..., 2) pixels to (..., 3) points in the wall's frame."""
        return self.camera.unproject(pixels, self.distance - relief) - (0, 0, self.distance)


def surface_points(depth: Array, camera: Camera, step: int = 1) -> tuple[Array, Array]:
    """(N, 3) points of a depth image in the camera's frame, and (N, 3) normals that face the camera."""
    rows, columns = np.indices(depth.shape)
    points = camera.unproject(np.stack([columns, rows], axis=-1), np.where(depth > 0, depth, np.nan))
    inner, before, after = np.s_[step:-step], np.s_[: -2 * step], np.s_[2 * step :]
    down, right = points[after, inner] - points[before, inner], points[inner, after] - points[inner, before]
    normals = np.cross(down, right)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    points = points[inner, inner]
    known = np.isfinite(normals[..., 0] + points[..., 0])
    return points[known], normals[known]


def fit_wall(points: Array, near: Array, normal: Array) -> Wall:
    """The upright plane through most of the (N, 3) points, from a rough one. `near` is its origin."""
    local = (points - near)[:: 1 + len(points) // 3000, :2]
    turns = math.atan2(normal[1], normal[0]) + np.radians(np.arange(-20, 21))
    offsets = local @ np.array([np.cos(turns), np.sin(turns)])
    bins = np.clip(np.round(offsets / 0.015).astype(int) + 21, 0, 42) + 43 * np.arange(len(turns))
    votes = np.bincount(bins.ravel(), minlength=43 * len(turns)).reshape(-1, 43)[:, 1:-1]
    votes = votes[:, 1:] + votes[:, :-1]
    turn, place = np.unravel_index(votes.argmax(), votes.shape)
    direction, offset = np.array([np.cos(turns[turn]), np.sin(turns[turn])]), (place - 19.5) * 0.015
    for _ in range(3):
        on = local[np.abs(local @ direction - offset) < 0.015]
        if len(on) < 10 or np.ptp(on, axis=0).max() < 0.1:
            break
        fitted = np.linalg.eigh(np.cov(on.T))[1][:, 0]
        direction = fitted * np.sign(fitted @ direction)
        offset = np.median(on @ direction)
    return Wall.facing(near + np.append(direction * offset, 0), direction)


def cover_walls(site: Site) -> list[tuple[Wall, float, float]]:
    """Tiles, with their width and height, that cover every upright surface which a visitor can see."""
    points, normals = _visible_walls(site)
    if not len(points):
        return []
    tree, left = KDTree(points), np.ones(len(points), bool)
    reach = math.hypot(TILE_WIDTH, TILE_HEIGHT)
    tiles = []
    # Tiles start at the foot of a wall and at one of its ends, so that they lie side by side.
    for seed in np.lexsort((points[:, :2] @ (1, 0.618), points[:, 2] // 1.0)):
        if not left[seed]:
            continue
        near = np.array(tree.query_ball_point(points[seed], reach))
        near = near[normals[near] @ normals[seed] > 0.85]
        close = near[np.linalg.norm(points[near] - points[seed], axis=1) < 1.2]
        wall = fit_wall(points[close], points[seed], normals[seed])
        near = near[left[near]]
        local = wall.site_from_wall.inverse().apply(points[near])
        chosen = np.abs(local[:, 2]) < _RELIEF
        for axis, span in enumerate((TILE_WIDTH, TILE_HEIGHT)):
            starts = np.linspace(-span, 0, 13)[:, None]
            windows = chosen & (local[:, axis] >= starts - 0.01) & (local[:, axis] <= starts + span + 0.01)
            chosen = windows[windows.sum(axis=1).argmax()]
        left[seed] = left[near[chosen]] = False
        if chosen.sum() * 0.1**2 >= _LEAST_PATCH_M2:
            low, high = local[chosen, :2].min(axis=0), local[chosen, :2].max(axis=0)
            if (high - low).min() >= 0.18:
                width, height = high - low + 2 * TILE_OVERLAP
                tiles.append((wall.shifted(*(low + high) / 2), float(width), float(height)))
    return tiles


def _visible_walls(site: Site) -> tuple[Array, Array]:
    """Points about 10 cm apart on flat upright surfaces, and their level normals."""
    renderer = site.renderer

    def seen_from(pose: Pose) -> Array:
        depth = renderer.render(pose, _PROBE, colour=False, mask=False).depth
        points, normals = surface_points(depth, _PROBE)
        distances = np.linalg.norm(points, axis=1)
        # The jump at an object's outline looks like a surface seen edge on.
        facing = -(points * normals).sum(axis=1) / distances
        heights = EYE_HEIGHT - points[:, 1]
        kept = (np.abs(normals[:, 1]) < 0.3) & (facing > 0.35) & (distances < _FARTHEST_WALL)
        kept &= (heights > _LOWEST) & (heights < _HIGHEST)
        level = normals[kept] * (1, 0, 1)
        level /= np.linalg.norm(level, axis=1, keepdims=True)
        return thinned(np.hstack([pose.apply(points[kept]), level @ pose.rotation.T]))

    def thinned(samples: Array) -> Array:
        sector = np.round(np.arctan2(samples[:, 4], samples[:, 3]) / (np.pi / 4)) % 8
        return np.asarray(samples[first_of_each(np.column_stack([samples[:, :3] // 0.1, sector]))])

    poses = panorama_poses(site.walkable, standpoints(site.walkable, _STANDPOINT_SPACING))
    samples = thinned(np.vstack(list(map_ordered(seen_from, poses))))
    return samples[:, :3], samples[:, 3:]

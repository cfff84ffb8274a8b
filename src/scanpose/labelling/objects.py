"""The extent of a solid object: what hangs together once the floor, the walls and its plinth are gone."""

import math

import cv2
import numpy as np
from scipy import ndimage

from scanpose.geometry import Array, Cuboid, Mesh
from scanpose.runtime.kernels import kernel

VOXEL = 0.03
_REACHES = (1.3, 2.8)
_WALL_HEIGHT = 2.1
_MARGIN = 0.015


def object_at(mesh: Mesh, point: Array, ground: float) -> Cuboid | None:
    """The box of the object that a surface point is on. None for a wall, the floor, or endless clutter."""
    for reach in _REACHES:
        low = np.array([*(point[:2] - reach), max(ground - 0.1, point[2] - 2 * reach)])
        high = np.array([*(point[:2] + reach), max(ground + _WALL_HEIGHT + 0.2, point[2] + reach)])
        shape = np.ceil((high - low) / VOXEL).astype(int)
        offsets = np.zeros((*shape, 3), np.uint8)
        _voxelise(mesh.vertices, mesh.faces, low, offsets)
        solid = offsets[..., 0] > 0
        seed = ((point - low) / VOXEL).astype(int)
        floor = max(0.0, (ground - low[2]) / VOXEL)
        solid[_walls(solid, int(floor))] = False
        # A scan rounds the foot of an object into the floor, and into its neighbours.
        for clearance in (0.03, 0.09, 0.2):
            solid[:, :, : math.ceil(floor + clearance / VOXEL)] = False
            part = _part_at(solid, seed)
            if part is None:
                return None
            whole = (part[:, :2] > 0).all() and (part < shape - 1).all()
            part, base = _above_support(part, seed)
            if whole or (base is not None and (part[:, :2] > 0).all() and (part < shape - 1).all()):
                points = low + (part + (offsets[tuple(part.T)] - 1) / 254) * VOXEL
                if base is None:
                    on_floor = points[:, 2].min() < ground + clearance + 2 * VOXEL
                    return _enclose(points, ground + _MARGIN if on_floor else points[:, 2].min() - _MARGIN)
                tops = low[2] + (base[:, 2] + (offsets[tuple(base.T)][:, 2] - 1) / 254) * VOXEL
                return _enclose(points, float(np.median(tops)) + _MARGIN / 2)
    return None


def _walls(solid: Array, floor: int) -> Array:
    """The columns of tall things that run out of the neighbourhood, with their skirting."""
    band = solid[:, :, floor + round(0.3 / VOXEL) : floor + round(_WALL_HEIGHT / VOXEL)]
    thick = cv2.dilate(np.ascontiguousarray(band).view(np.uint8), np.ones((3, 3), np.uint8))
    tall = thick.reshape(band.shape).mean(axis=2) > 0.8 if band.size else np.zeros(solid.shape[:2], bool)
    pieces = ndimage.label(tall, np.ones((3, 3)))[0]
    leaving = np.setdiff1d(np.concatenate([pieces[[0, -1]].ravel(), pieces[:, [0, -1]].ravel()]), 0)
    return np.asarray(ndimage.binary_dilation(np.isin(pieces, leaving), iterations=1))


def _part_at(solid: Array, seed: Array) -> Array | None:
    """(N, 3) the voxels that hang together with those around the seed."""
    around = tuple(slice(max(index - 1, 0), index + 2) for index in seed)
    if not solid[around].any():
        return None
    pieces = ndimage.label(solid, np.ones((3, 3, 3)))[0]
    voxels = np.argwhere(solid)
    return np.asarray(voxels[np.isin(pieces[solid], pieces[around])])


def _above_support(part: Array, seed: Array) -> tuple[Array, Array | None]:
    """The clicked object without the plinth or table that it stands on, and the voxels of that one's top.

    A support is a level face that shows on at least three sides. A chair's seat does not, around its back.
    """
    corner = part.min(axis=0)
    solid = np.zeros(np.ptp(part, axis=0) + 2, bool)
    solid[tuple((part - corner).T)] = True
    tops = solid[:, :, :-1] & ~solid[:, :, 1:]
    counts = tops.sum(axis=(0, 1))
    for level in range(min(seed[2] - corner[2], len(counts)) - 1, -1, -1):
        if counts[max(0, level - 1) : level + 1].sum() * VOXEL**2 < 0.06 or counts[level] * VOXEL**2 < 0.02:
            continue
        upper = solid.copy()
        upper[:, :, : level + 1] = False
        above = _part_at(upper, seed - corner)
        if above is None or above[:, 2].min() > level + 1:
            continue
        face = np.argwhere(tops[:, :, max(0, level - 1) : level + 1]) + np.array([0, 0, max(0, level - 1)])
        foot = above[above[:, 2] <= level + 2, :2]
        along = _axes(face[:, :2])
        outer, inner = face[:, :2] @ along, foot @ along
        rims = np.concatenate([outer.max(axis=0) - inner.max(axis=0), inner.min(axis=0) - outer.min(axis=0)])
        # The shoulders of a vase or a bust are level too, but have no flat rim at the object's full width.
        below = part[part[:, 2] <= level + corner[2], :2] @ along
        wider = np.ptp(outer, axis=0) + 1 >= 0.8 * np.ptp(below, axis=0)
        if (rims > 1.5).sum() >= 3 and (wider.all() or len(face) * VOXEL**2 > 0.3) and _is_flat(tops, level):
            return above + corner, face + corner
    return part, None


def _is_flat(tops: Array, level: int) -> bool:
    counts = tops[:, :, max(0, level - 4) : level + 1].sum(axis=(0, 1))
    return bool(counts[-2:].sum() > 0.75 * counts.sum())


def _axes(xy: Array) -> Array:
    """(2, 2) columns: the directions of the smallest rectangle around the points."""
    angle = math.radians(cv2.minAreaRect((xy - xy[0]).astype(np.float32))[2])
    angle = (angle + math.pi / 4) % (math.pi / 2) - math.pi / 4
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _enclose(points: Array, bottom: float) -> Cuboid:
    axes = _axes(points[:, :2])
    local = points[:, :2] @ axes
    low, high = local.min(axis=0) - _MARGIN - VOXEL / 2, local.max(axis=0) + _MARGIN + VOXEL / 2
    top = max(points[:, 2].max() + _MARGIN + VOXEL / 2, bottom + VOXEL)
    centre = [*(axes @ (low + high) / 2), (bottom + top) / 2]
    x, y, z, *size = np.round([*centre, *(high - low), top - bottom], 3).tolist()
    return Cuboid((x, y, z), tuple(size), round(math.degrees(math.atan2(axes[1, 0], axes[0, 0])), 2))


@kernel
def _voxelise(vertices: Array, faces: Array, low: Array, offsets: Array) -> None:
    """Write into each voxel that a triangle crosses where it does, from 1 to 255 along each axis."""
    stack = np.empty((128, 3, 3))
    for face in range(len(faces)):
        for corner in range(3):
            for k in range(3):
                stack[0, corner, k] = (vertices[faces[face, corner], k] - low[k]) * (1 / VOXEL)
        top = 0
        while top >= 0:
            inside, longest, length = True, 0, 0.0
            for k in range(3):
                a, b, c = stack[top, 0, k], stack[top, 1, k], stack[top, 2, k]
                inside &= max(a, b, c) >= 0 and min(a, b, c) < offsets.shape[k]
            for edge in range(3 if inside else 0):
                squared = 0.0
                for k in range(3):
                    squared += (stack[top, edge, k] - stack[top, (edge + 1) % 3, k]) ** 2
                if squared > length:
                    longest, length = edge, squared
            if inside and 1.5 < length < 1e12:
                # Halving the longest edge drops what lies outside early, however large the triangle is.
                for k in range(3):
                    for corner in range(3):
                        stack[top + 1, corner, k] = stack[top, corner, k]
                    middle = (stack[top, longest, k] + stack[top, (longest + 1) % 3, k]) / 2
                    stack[top, longest, k] = stack[top + 1, (longest + 1) % 3, k] = middle
                top += 1
                continue
            for corner in range(3 if inside else 0):
                x, y, z = stack[top, corner, 0], stack[top, corner, 1], stack[top, corner, 2]
                if 0 <= x < offsets.shape[0] and 0 <= y < offsets.shape[1] and 0 <= z < offsets.shape[2]:
                    for k in range(3):
                        value = stack[top, corner, k]
                        offsets[int(x), int(y), int(z), k] = 1 + int(254 * (value - int(value)))
            top -= 1

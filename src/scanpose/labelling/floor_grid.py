"""One floor as a picture from above: where it was scanned, and where walls and lintels stand."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from scanpose.geometry import Array, Mesh, Pose
from scanpose.sites.spans import column_indices, find_spans
from scanpose.sites.walkable import BACKDROP_EDGE

MARGIN = 5.0
"""How far a room can reach beyond where people walk, over beds, stages and stacks."""
MOST_CELLS = 12_000_000
LAYER, LOWEST, LAYERS = 0.1, -0.35, 63
LONGEST_LINTEL, THICKEST_WALL = 2.6, 0.7
LARGEST_HOLE_M2 = 25.0
_BEYOND_A_DOOR, _THICKEST_CAVITY, _LONGEST_PANEL = 1.2, 1.0, 2.2


@dataclass(frozen=True, eq=False)
class FloorGrid:
    """A grid along the building's own directions. Its arrays are indexed by x and then y."""

    site_from_grid: Pose
    cell: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, ground: Array, yaw: float, cell: float) -> FloorGrid:
        turn = Pose.from_z_rotation((0, 0, 0), math.degrees(yaw)).rotation
        local = ground @ turn
        low, high = local.min(axis=0) - (MARGIN, MARGIN, 0), local.max(axis=0) + MARGIN
        cell = max(cell, math.sqrt(np.prod((high - low)[:2]) / MOST_CELLS))
        columns, rows, _ = ((high - low) / cell).astype(int).tolist()
        return cls(Pose(turn, turn @ low), cell, (columns, rows))

    def paint(self, points: Array, values: Array | float) -> Array:
        """A picture with values at (N, 3) points of the site."""
        at = np.round(self.site_from_grid.inverse().apply(points)[:, :2] / self.cell).astype(int)
        inside = ((at >= 0) & (at < self.shape)).all(axis=1)
        values = np.broadcast_to(values, len(at))
        picture = np.zeros(self.shape, values.dtype)
        picture[tuple(at[inside].T)] = values[inside]
        return picture

    def dilated(self, mask: Array, metres: float) -> Array:
        side = 2 * max(1, round(metres / self.cell)) + 1
        return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)) > 0)

    def closed(self, mask: Array, gap: float) -> Array:
        return ~self.dilated(~self.dilated(mask, gap / 2), gap / 2)

    def pieces(self, mask: Array) -> Iterator[tuple[tuple[slice, ...], Array, float, float]]:
        """Each connected piece's window, its mask there, and its width and length in metres."""
        numbers = ndimage.label(mask, np.ones((3, 3)))[0]
        for number, window in enumerate(ndimage.find_objects(numbers), 1):
            piece = numbers[window] == number
            width, length = sorted(cv2.minAreaRect(np.argwhere(piece).astype(np.int32))[1])
            yield window, piece, (width + 1) * self.cell, (length + 1) * self.cell


@dataclass(frozen=True, eq=False)
class Structure:
    """Masks over a `FloorGrid`: what was scanned, and what divides it."""

    scanned: Array
    walls: Array
    """with the lintels of ordinary doors, and without furniture"""
    overhead: Array
    """under a beam or a high lintel"""
    solid: Array
    """the walls without their lintels"""
    standing_room: Array
    """floor with nothing on it, however cramped"""
    tall: Array
    """anything at eye level, furniture included"""


def nearest_values(values: Array, known: Array) -> tuple[Array, Array]:
    """For each cell, the value of the nearest known one and its distance in cells."""
    unknown = (~known).view(np.uint8)
    distance, labels = cv2.distanceTransformWithLabels(
        unknown, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = labels.astype(np.intp)
    by_label = np.zeros(nearest.max() + 1, values.dtype)
    by_label[nearest[known]] = values[known]
    return by_label[nearest], distance


def faces_near(mesh: Mesh, ground: Array) -> Array:
    """The faces that can matter to the rooms around (N, 3) walkable points."""
    low = ground.min(axis=0) - (MARGIN, MARGIN, -LOWEST)
    high = ground.max(axis=0) + np.array([MARGIN, MARGIN, LAYER * LAYERS])
    sides = np.packbits(np.hstack([mesh.vertices < low, mesh.vertices > high]), axis=1)[:, 0]
    # Stray triangles that run to the horizon would take long to draw, and are no walls.
    sane = (np.abs(mesh.vertices - low) < (high - low).max() + BACKDROP_EDGE / 2).all(axis=1)
    a, b, c = mesh.faces.T
    return np.asarray(mesh.faces[(sides[a] & sides[b] & sides[c] == 0) & sane[a] & sane[b] & sane[c]])


def main_direction(vertices: Array, faces: Array) -> float:
    """The yaw in radians, within 45° of +X, that most of the upright surface runs along or across."""
    a, b, c = vertices[faces[:: 1 + len(faces) // 300_000].T]
    normals = np.cross(b - a, c - a)
    areas = np.hypot(normals[:, 0], normals[:, 1])
    areas *= areas > 3 * np.abs(normals[:, 2])
    turns = np.exp(4j * np.arctan2(normals[:, 1], normals[:, 0]))
    votes = np.bincount(np.round(np.angle(turns, deg=True)).astype(int) % 360, areas, 360)
    peak = np.exp(1j * np.radians(ndimage.gaussian_filter1d(votes, 8, mode="wrap").argmax()))
    for reach in (0.5, 0.3):
        peak = (areas * turns)[np.abs(np.angle(turns * np.conj(peak))) < reach].sum()
    return float(np.angle(peak)) / 4


def find_structure(grid: FloorGrid, vertices: Array, faces: Array, ground: Array) -> Structure:
    layers = _solid_layers(grid, vertices, faces, ground)
    near_ground = grid.dilated(grid.paint(ground, True), 0.2)
    scanned = grid.closed((layers & _band(LOWEST, 1.8) > 0) | near_ground, 0.4)
    holes = ndimage.label(~scanned)[0]
    scanned |= (np.bincount(holes.ravel()) * grid.cell**2 < LARGEST_HOLE_M2)[holes]

    # A scanned wall wavers between neighbouring cells.
    layers[1:-1] |= layers[2:] | layers[:-2]
    layers[:, 1:-1] |= layers[:, 2:] | layers[:, :-2]

    def filled(low: float, high: float) -> Array:
        return np.asarray(np.bitwise_count(layers & _band(low, high)) * np.float32(LAYER) + 0.01)

    upright = filled(1.2, 2.0) >= 0.6
    if upright.sum() < 0.3 * (cut_low := filled(0.4, 1.4) >= 0.9).sum():
        upright = cut_low
    # What ends short of a ceiling that was scanned above it is furniture.
    ends_low = (filled(1.9, 2.5) < 0.45) & (filled(2.35, 6) > 0.1) & (filled(1.9, 2.1) < 0.2)
    ends_low |= (filled(2.2, 2.5) < 0.1) & (filled(2.5, 6) > 0.1)
    ends_low &= ~grid.dilated(filled(2.5, 6) < 0.1, 0.2)
    hanging = filled(1.9, 2.7) >= 0.4
    walls = upright & ~ends_low
    beside_walls = grid.dilated(walls, 0.15)
    windows = _spanning(grid, (filled(0.1, 0.8) >= 0.6) & hanging & ~beside_walls, walls, np.inf)
    lintels = _spanning(grid, hanging & (filled(1.8, 2.3) > 0.1) & ~beside_walls, walls, LONGEST_LINTEL)
    solid = grid.closed(walls | (grid.dilated(windows, 0.25) & hanging), 0.2)
    walls = solid | (grid.dilated(_over_doorways(grid, lintels, scanned & ~solid), 0.25) & hanging)

    stacked = layers & _band(1.9, 5.0)
    for _ in range(4):
        stacked &= stacked >> np.uint64(1)
    walls = _without_islands(grid, grid.closed(walls, 0.2), layers)
    # Between the two faces of a thick wall, nothing was scanned.
    scanned &= ~(grid.closed(walls, _THICKEST_CAVITY) & (layers & _band(LOWEST, 1.8) == 0) & ~near_ground)
    standing_room = (layers & _band(LOWEST, 0.2) > 0) & (layers & _band(0.3, 1.8) == 0)
    return Structure(scanned, walls, stacked > 0, walls & solid, standing_room, filled(1.3, 2.2) > 0.1)


def _over_doorways(grid: FloorGrid, lintels: Array, free: Array) -> Array:
    """A beam across a corridor is no lintel: the space is no wider on either side of it."""
    widths = cv2.distanceTransform(free.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    kept, steps = np.zeros_like(lintels), round(_BEYOND_A_DOOR / grid.cell)
    for tight, piece, _, _ in grid.pieces(lintels):
        window = tuple(slice(max(0, part.start - steps), part.stop + steps) for part in tight)
        own = np.zeros_like(lintels[window])
        own[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(tight, window, strict=True))] = (
            piece
        )
        around = ndimage.binary_dilation(own, iterations=steps, mask=free[window])
        kept[window] |= own & (widths[window][around].max() > 1.4 * widths[window][own].max() + 1)
    return kept


def _spanning(grid: FloorGrid, candidates: Array, walls: Array, longest: float) -> Array:
    """The thin pieces that run from one wall to another. A duct over a sofa ends in the air."""
    kept, pad = np.zeros_like(candidates), round(0.3 / grid.cell)
    padded_walls = np.pad(walls, pad)
    for window, piece, width, length in grid.pieces(candidates):
        if length <= longest and width <= THICKEST_WALL:
            around = tuple(slice(part.start, part.stop + 2 * pad) for part in window)
            touched = grid.dilated(np.pad(piece, pad), 0.3) & padded_walls[around]
            kept[window] |= piece & (ndimage.label(touched, np.ones((3, 3)))[1] >= 2)
    return kept


def _without_islands(grid: FloorGrid, walls: Array, layers: Array) -> Array:
    """Leave out what stands free: pillars, racks and panels. A wall between two doorways stays."""
    for window, piece, width, length in grid.pieces(grid.closed(walls, 0.5)):
        solid = ndimage.binary_fill_holes(piece) if width < 3 else piece
        compact = width < 3 and solid.sum() * grid.cell**2 > 0.5 * width * length
        columns = layers[window][piece & walls[window]] >> np.uint64(round((1.5 - LOWEST) / LAYER))
        # Adding one clears the lowest run of layers, and leaves what lies above a gap.
        under_ceiling = np.mean(columns & (columns + np.uint64(1)) > 0) if len(columns) else 1.0
        if length < _LONGEST_PANEL or (compact and (width > THICKEST_WALL or under_ceiling > 0.5)):
            walls[window] &= ~solid
    return walls


def _band(low: float, high: float) -> np.uint64:
    first, end = (min(round((height - LOWEST) / LAYER + 0.01), LAYERS) for height in (low, high))
    return np.uint64((1 << end) - (1 << first))


def _solid_layers(grid: FloorGrid, vertices: Array, faces: Array, ground: Array) -> Array:
    """For each cell, a bit for each 10 cm above the nearest level ground that holds a surface."""
    _, level, counts = np.unique(np.round(ground[:, 2], 1), return_inverse=True, return_counts=True)
    flat = ground[counts[level] >= min(3 / grid.cell**2, counts.max())]
    rises = (flat[:, 2] - grid.site_from_grid.position[2]).astype(np.float32)
    heights = nearest_values(grid.paint(flat, rises), grid.paint(flat, True))[0]
    spans = find_spans(grid.site_from_grid.inverse().apply(vertices), faces, grid.cell)
    at = column_indices(spans.keys)
    inside = np.asarray(((at >= 0) & (at < grid.shape)).all(axis=1))
    spans, cells = spans.select(inside), tuple(at[inside].T)
    first, end = (
        np.clip(np.floor((z - heights[cells] - LOWEST) / LAYER) + extra, 0, LAYERS).astype(np.uint64)
        for z, extra in ((spans.bottoms, 0), (spans.tops, 1))
    )
    layers = np.zeros(grid.shape, np.uint64)
    np.bitwise_or.at(layers, cells, (np.uint64(1) << end) - (np.uint64(1) << first))
    return layers

"""From the cells of rooms to polygons with few corners that share their walls."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from scanpose.geometry import Array
from scanpose.sites.spans import label_components

TOLERANCE = 0.16
SHORTEST_SIDE = 0.9
SMALLEST_STEP = 0.3
SHARED_WALL = 0.3
PRECISION = 0.001


@dataclass
class _Side:
    """The line `normal @ xy == offset`, fitted to the stretch of outline from `start` to `end`."""

    normal: Array
    offset: float
    start: Array
    end: Array

    @classmethod
    def through(cls, points: Array) -> _Side:
        along = points[-1] - points[0]
        across, length = np.sort(np.abs(along))
        if across < max(0.1 * length, min(0.35, 0.6 * length)):
            normal = np.eye(2)[np.abs(along).argmin()]
        else:
            normal = np.array([-along[1], along[0]]) / np.linalg.norm(along)
        return cls(normal, float(np.median(points @ normal)), points[0], points[-1])

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    def foot(self, point: Array) -> Array:
        return np.asarray(point - (point @ self.normal - self.offset) * self.normal)

    def crossing(self, other: _Side) -> Array | None:
        (a, b), (c, d) = self.normal, other.normal
        if abs(a * d - b * c) < 0.15:
            return None
        return np.asarray(np.linalg.solve([self.normal, other.normal], [self.offset, other.offset]))

    def reach(self, following: _Side, usual: float) -> float:
        """How far from the outline their corner may lie. A sharp one would be a spike through a wall."""
        turn = (self.end - self.start) @ (following.end - following.start)
        return SMALLEST_STEP if turn < -0.25 * self.length * following.length else usual

    def joined(self, following: _Side) -> _Side | None:
        """One side for both, if the other nearly continues this one."""
        longer, shorter = sorted((self, following), key=lambda side: -side.length)
        middle = shorter.foot((shorter.start + shorter.end) / 2)
        step = np.linalg.norm(longer.foot(middle) - middle)
        onwards = (self.end - self.start) @ (following.end - following.start) > 0
        if self.crossing(following) is None and step < SMALLEST_STEP and onwards:
            return _Side(longer.normal, longer.offset, self.start, following.end)
        return None


def trace(masks: Sequence[tuple[Array, tuple[int, int]]], cell: float) -> list[shapely.Polygon]:
    """The outline of each mask, which comes with its first cell's place in the grid. Holes are filled."""
    contours = []
    for mask, corner in masks:
        found = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        contours.append((max(found, key=cv2.contourArea)[:, 0, ::-1] + corner) * cell)
    rings = [_simplified(_sides(points)) for points in contours]
    _share_walls(rings)
    shapes = []
    for points, sides in zip(contours, rings, strict=True):
        area = shapely.MultiPoint(points).convex_hull.buffer(cell) if len(points) < 4 else _valid(points)
        exact = _largest(area)
        straight = _largest(_valid(_corners(sides))) if len(sides) >= 3 else shapely.Polygon()
        faithful = straight.intersection(exact).area > 0.75 * straight.union(exact).area
        shapes.append(straight if faithful else exact.simplify(TOLERANCE))
    return shapes


def separate(shapes: Sequence[shapely.Polygon]) -> list[shapely.Polygon]:
    """Simple polygons that do not overlap, to the millimetre. The smaller of two keeps what both claim."""
    if not shapes:
        return []
    ordered = sorted(shapely.set_precision(shapes, PRECISION), key=lambda shape: shape.area)
    tree = shapely.STRtree(ordered)
    for index, shape in enumerate(ordered):
        smaller = [ordered[other] for other in tree.query(shape) if other < index]
        # Rounding leaves hairlines along shared walls, which are not worth more corners.
        claimed = [one for one in smaller if not one.intersection(shape).buffer(-PRECISION).is_empty]
        shape = _largest(shapely.difference(shape, shapely.union_all(claimed), grid_size=PRECISION))
        for hole in shape.interiors:
            # A label has no holes, so a corridor around other rooms is cut through at its narrowest.
            cut = shapely.shortest_line(hole, shape.exterior).buffer(5 * PRECISION, cap_style="square")
            shape = _largest(shapely.difference(shape, cut, grid_size=PRECISION))
        ordered[index] = shapely.orient_polygons(shape.simplify(PRECISION))
    return [shape for shape in ordered if shape.area > 0.1]


def _valid(corners: Array) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(corners), method="structure", keep_collapsed=False)


def _largest(shape: shapely.Geometry) -> shapely.Polygon:
    polygons = [part for part in shapely.get_parts(shape) if part.geom_type == "Polygon"]
    return max(polygons, key=lambda part: part.area, default=shapely.Polygon())


def _sides(points: Array) -> list[_Side]:
    # Starting at a real corner, since the first point is always kept.
    points = np.roll(points, -points.sum(axis=1).argmin(), axis=0)
    numbered = np.column_stack([np.vstack([points, points[:1]]), np.arange(len(points) + 1)])
    line = shapely.LineString(numbered).simplify(TOLERANCE, preserve_topology=False)
    kept = shapely.get_coordinates(line, include_z=True)[:, 2].astype(int)
    stretches = (numbered[start : end + 1, :2] for start, end in itertools.pairwise(kept))
    return [_Side.through(stretch) for stretch in stretches if (stretch[0] != stretch[-1]).any()]


def _simplified(sides: list[_Side]) -> list[_Side]:
    while len(sides) > 4:
        for index in sorted(range(len(sides)), key=lambda index: sides[index].length):
            before, side, after, *rest = (sides * 3)[len(sides) + index - 1 : 2 * len(sides) + index - 1]
            if both := side.joined(after):
                sides = [before, both, *rest]
                break
            corner = before.crossing(after)
            reach = before.reach(after, SHORTEST_SIDE)
            near = corner is None or math.dist(corner, (side.start + side.end) / 2) < reach
            if side.length < SHORTEST_SIDE and near:
                sides = [before, after, *rest]
                break
        else:
            break
    return sides


def _share_walls(rings: list[list[_Side]]) -> None:
    """Put the facing sides of neighbouring rooms on one line."""
    for axis in range(2):
        owned = [(room, side) for room, ring in enumerate(rings) for side in ring if side.normal[axis] == 1]
        if not owned:
            continue
        rooms, offsets, lengths = np.array([(room, side.offset, side.length) for room, side in owned]).T
        lines = shapely.linestrings([[side.foot(side.start), side.foot(side.end)] for _, side in owned])
        strips = shapely.buffer(lines, SHARED_WALL, cap_style="flat")
        first, second = shapely.STRtree(lines).query(strips, "intersects")
        facing = rooms[first] != rooms[second]
        wall = label_components(len(owned), first[facing], second[facing])
        shared = (np.bincount(wall, offsets * lengths) / np.bincount(wall, lengths))[wall]
        for (_, side), offset in zip(owned, shared, strict=True):
            if abs(side.offset - offset) < SHARED_WALL:
                side.offset = float(offset)


def _corners(sides: list[_Side]) -> Array:
    corners = []
    for side, following in zip(sides, [*sides[1:], sides[0]], strict=True):
        corner, between = side.crossing(following), (side.end + following.start) / 2
        if corner is None or math.dist(corner, between) > side.reach(following, 1.5 * SHORTEST_SIDE):
            corners += [side.foot(between), following.foot(between)]
        else:
            corners.append(corner)
    return np.array(corners)

"""The museum's plan: rows of rooms, the doors between them, and the bays of their walls."""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from scanpose.geometry import Array
from scanpose.samples.kit.interior import WALL_DEPTH, Face, Interior
from scanpose.samples.kit.shapes import Point, Rect

ROOM_AREA = 77.0
"""The mean, in square metres, to the middle of the walls."""
_BAY_WIDTH = 2.3
_BAY_MARGIN = 0.35


class Bay(NamedTuple):
    """A stretch of wall that holds one thing: a picture, a window or a text."""

    wall: Face
    x: float
    width: float
    outer: bool


class Door(NamedTuple):
    side: int
    """The wall's position in `Interior.walls`"""
    middle: Point
    width: float


@dataclass
class RoomPlan:
    outline: Rect
    """To the middle of the walls, so that a doorway belongs to the rooms that it joins."""
    height: float
    outer: tuple[bool, bool, bool, bool]
    """Which of the walls face outdoors"""
    doors: list[Door] = field(default_factory=list)

    @property
    def area(self) -> float:
        return self.outline.width * self.outline.height

    def erect(self) -> tuple[Interior, list[Bay]]:
        """The bare room with its door openings, and its bays."""
        room = Interior(self.outline.grown(-WALL_DEPTH), self.height)
        for side, middle, width in self.doors:
            x = room.walls[side].site_from_face.inverse().apply((*middle, 0))[0]
            room.walls[side].openings.append(Rect(x - width / 2, 0, x + width / 2, 1.6 + 0.55 * width))
        bays = []
        for wall, outer in zip(room.walls, self.outer, strict=True):
            for left, right in wall.spans(_BAY_MARGIN):
                edges = np.linspace(left, right, int((right - left) / _BAY_WIDTH + 0.2) + 1).tolist()
                bays += [Bay(wall, (a + b) / 2, b - a, outer) for a, b in itertools.pairwise(edges)]
        return room, bays


def plan_rooms(count: int, rng: Generator) -> list[RoomPlan]:
    """Rooms that fill a rectangle and can all be reached, numbered along a snaking route."""
    length = math.sqrt(count * ROOM_AREA * 1.25)
    row_count = max(1, round(0.9 * math.sqrt(count)))
    sizes = [len(part) for part in np.array_split(range(count), row_count)]
    ys = _divide(count * ROOM_AREA / length, rng.uniform(0.9, 1.1, row_count) * np.power(sizes, 0.4))
    rows = []
    for row, size in enumerate(sizes):
        xs = _divide(length, rng.permutation(np.linspace(0.72, 1.4, size)))
        rooms = []
        for column in range(size):
            outline = Rect(xs[column], ys[row], xs[column + 1], ys[row + 1])
            height = round(min(5.0, 3.3 + outline.width * outline.height / 110 + rng.uniform(0, 0.3)), 2)
            outer = (row == 0, column == size - 1, row == row_count - 1, column == 0)
            rooms.append(RoomPlan(outline, height, outer))
        axis = ys[row] + (ys[row + 1] - ys[row]) * rng.choice([0.26, 0.5, 0.74])
        for west, east in itertools.pairwise(rooms):
            _connect(west, east, 1, (west.outline.right, axis), rng)
        rows.append(rooms)
    for south_row, north_row in itertools.pairwise(rows):
        _connect_rows(south_row, north_row, rng)
    return [room for row, rooms in enumerate(rows) for room in (rooms[::-1] if row % 2 else rooms)]


def _divide(length: float, weights: Array) -> list[float]:
    edges = np.cumsum(weights)
    return [0.0, *(round(float(edge * length / edges[-1]), 2) for edge in edges)]


def _connect(first: RoomPlan, second: RoomPlan, side: int, middle: Point, rng: Generator) -> None:
    width = rng.uniform(1.5, 2.0)
    first.doors.append(Door(side, middle, width))
    second.doors.append(Door((side + 2) % 4, middle, width))


def _connect_rows(south_row: list[RoomPlan], north_row: list[RoomPlan], rng: Generator) -> None:
    """Add doors at both ends of two rows, which makes a circuit, and here and there between them."""
    for south, north in itertools.product(south_row, north_row):
        left = max(south.outline.left, north.outline.left)
        right = min(south.outline.right, north.outline.right)
        at_end = any(south is south_row[end] and north is north_row[end] for end in (0, -1))
        if at_end or (right - left > 3.6 and rng.random() < 0.4):
            x = rng.choice([left + 1.8, right - 1.8])
            _connect(south, north, 2, (float(x), south.outline.top), rng)

"""Floor textures. Each covers a whole room, so no board or slab repeats."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from scanpose.geometry import Array
from scanpose.samples.kit.materials import Colour, clouds, encode, shade, vary
from scanpose.samples.kit.shapes import Rect

PIXELS_PER_METRE = 128
_SUBPIXEL_BITS = 4
_WOODS = [(214, 164, 108), (186, 130, 84), (226, 188, 138), (160, 112, 76)]
_STONES = [(226, 216, 198), (206, 202, 196), (222, 198, 168), (190, 194, 192)]
_INLAYS = [(92, 98, 104), (160, 92, 74), (92, 122, 108), (150, 130, 104)]
_DIAGONAL = np.array([[1, 1], [-1, 1]]) / np.sqrt(2)


def floor_texture(kind: str, width: float, depth: float, rng: Generator) -> bytes:
    """Return the JPEG of a floor of one of the `FLOORS`, `width` by `depth` metres."""
    image = np.zeros((round(depth * PIXELS_PER_METRE), round(width * PIXELS_PER_METRE), 3), np.uint8)
    FLOORS[kind](image, Rect(0, 0, width, depth), rng)
    wear = 1 + 0.05 * clouds(rng, image.shape, (round(depth), round(width)), octaves=6)
    return encode(image * wear[..., None])


def _fixed(points: Array) -> Array:
    return np.asarray(points * (PIXELS_PER_METRE << _SUBPIXEL_BITS), np.int32)


def _slab(image: Array, corners: Array, colour: Colour) -> None:
    cv2.fillConvexPoly(image, _fixed(corners), colour, cv2.LINE_8, _SUBPIXEL_BITS)
    cv2.polylines(image, [_fixed(corners)], True, shade(colour, 0.8), 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _board(image: Array, corners: Array, wood: Colour, rng: Generator) -> None:
    """The grain runs along the first edge."""
    colour = shade(wood, rng.normal(1, 0.06))
    _slab(image, corners, colour)
    across = rng.uniform(0.15, 0.85, (3, 2, 1))
    grain = _fixed(corners[[0, 1]] * across + corners[[3, 2]] * (1 - across))
    cv2.polylines(image, list(grain), False, shade(colour, 0.93), 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _border(image: Array, room: Rect, colour: Colour, inset: float, width: float) -> None:
    rings = [_fixed(np.array(room.grown(-margin).corners)) for margin in (inset, inset + width)]
    cv2.fillPoly(image, rings, colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _courses(room: Rect, course: float, lengths: tuple[float, float], rng: Generator) -> Iterator[Array]:
    for y in np.arange(0, room.top, course).tolist():
        x = -rng.uniform(0, lengths[0])
        while x < room.right:
            end = x + rng.uniform(*lengths)
            yield np.array(Rect(x, y, end, y + course).corners)
            x = end


def _diagonal_cells(room: Rect, size: float, overhang: float) -> Iterator[tuple[int, int]]:
    """The cells of a lattice, turned by 45° about the room's centre, that lie near the room."""
    reach = int((room.width + room.height) / size / 2) + 8
    cells = np.array(list(itertools.product(range(-reach, reach), repeat=2)))
    near = np.abs(cells * size @ _DIAGONAL) < np.add(room.centre, overhang)
    yield from cells[near.all(axis=1)].tolist()


def _veins(image: Array, room: Rect, rng: Generator) -> None:
    field = clouds(rng, image.shape, (round(room.height), round(room.width)), octaves=6)
    image[:] = image * (1 - 0.09 / (1 + (14 * field) ** 2))[..., None]


def _planks(image: Array, room: Rect, rng: Generator) -> None:
    wood = vary(_WOODS[rng.integers(len(_WOODS))], rng, 3)
    for corners in _courses(room, rng.uniform(0.15, 0.22), (1.0, 2.4), rng):
        _board(image, corners, wood, rng)


def _parquet(image: Array, room: Rect, rng: Generator) -> None:
    wood, size, length = vary(_WOODS[rng.integers(len(_WOODS))], rng, 3), rng.uniform(0.12, 0.15), 5
    lying = np.array(Rect(0, 0, length, 1).corners)
    herringbone = {0: lying, 2 * length - 1: lying[:, ::-1]}
    for column, row in _diagonal_cells(room, size, size * length):
        if (board := herringbone.get((column - row) % (2 * length))) is not None:
            _board(image, np.add(board, (column, row)) * size @ _DIAGONAL + room.centre, wood, rng)
    _border(image, room, shade(wood, 0.92), 0, 0.5)
    _border(image, room, shade(wood, 0.55), 0.5, 0.06)


def _stone(image: Array, room: Rect, rng: Generator) -> None:
    stone = vary(_STONES[rng.integers(len(_STONES))], rng, 3)
    for corners in _courses(room, rng.uniform(0.5, 0.7), (0.6, 1.3), rng):
        _slab(image, corners, vary(shade(stone, rng.normal(0.97, 0.04)), rng, 1.5))
    _veins(image, room, rng)


def _marble(image: Array, room: Rect, rng: Generator) -> None:
    colours = [_STONES[rng.integers(len(_STONES))], vary(_INLAYS[rng.integers(len(_INLAYS))], rng, 5)]
    size = rng.uniform(0.5, 0.75)
    for column, row in _diagonal_cells(room, size, 2 * size):
        corners = np.array(Rect(column, row, column + 1, row + 1).corners) * size @ _DIAGONAL + room.centre
        _slab(image, corners, shade(colours[(column + row) % 2], rng.normal(1, 0.04)))
    _border(image, room, colours[0], 0, 0.6)
    _border(image, room, colours[1], 0.5, 0.12)
    _veins(image, room, rng)


def _terrazzo(image: Array, room: Rect, rng: Generator) -> None:
    ground, inlay = _STONES[rng.integers(len(_STONES))], vary(_INLAYS[rng.integers(len(_INLAYS))], rng, 6)
    image[:] = ground
    _border(image, room, inlay, 0.55, 0.22)
    _border(image, room, inlay, 0.87, 0.05)
    points = int(rng.integers(5, 13))
    angles = np.arange(2 * points) * np.pi / points
    star = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.tile([[1.15], [0.5]], (points, 1))
    cv2.fillPoly(image, [_fixed(star + room.centre)], inlay, cv2.LINE_AA, _SUBPIXEL_BITS)
    count = round(room.width * room.height * 45)
    for colour in (inlay, shade(ground, 0.7), shade(ground, 0.85), (246, 242, 232), (196, 150, 118)):
        chips = rng.uniform((0, 0), room[2:], (count, 1, 2)) + rng.normal(0, 0.009, (count, 3, 2))
        cv2.fillPoly(image, list(_fixed(chips)), colour, cv2.LINE_8, _SUBPIXEL_BITS)


FLOORS = {"parquet": _parquet, "stone": _stone, "terrazzo": _terrazzo, "planks": _planks, "marble": _marble}

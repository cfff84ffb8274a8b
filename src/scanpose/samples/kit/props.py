"""Loose things and people. Each stands on the origin, faces +X, and carries its own light."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from scanpose.geometry import Mesh
from scanpose.samples.kit import shapes
from scanpose.samples.kit.lettering import Paragraph, letter
from scanpose.samples.kit.lighting import lit_mesh
from scanpose.samples.kit.materials import Colour, Material, clouds, encode, shade, vary
from scanpose.samples.kit.shapes import Rect, Shape

_Part = tuple[Shape, Material]
_STEEL, _TIMBER = Material((92, 98, 106)), Material((186, 152, 104))
_CARDBOARD = [(196, 156, 108), (176, 134, 90), (214, 186, 142), (226, 226, 220), (84, 118, 168)]
_SKINS = [(238, 198, 170), (208, 160, 122), (156, 108, 76), (98, 66, 48)]
_HAIR = [(36, 28, 24), (92, 62, 38), (188, 156, 98), (170, 170, 170)]
_PRINTS = 32


def block(x: float, y: float, length: float, width: float, low: float, high: float) -> Shape:
    return shapes.box(Rect.around(x, y, length, width), low, high, step=100)


def pallet(rng: Generator) -> Mesh:
    """Make a pallet of 1.2 by 0.8 m, with cartons up to 1.35 m high."""
    parts = [(block(0, y, 1.2, 0.12, 0, 0.11), _TIMBER) for y in (-0.34, 0, 0.34)]
    return _lit([*parts, (block(0, 0, 1.2, 0.8, 0.11, 0.14), _TIMBER), *_cartons(1.16, 0.76, 0.14, 1.2, rng)])


def crate(rng: Generator) -> Mesh:
    length, width, height = rng.uniform((0.6, 0.5, 0.5), (1.0, 0.8, 1.3)).tolist()
    return _lit(_cartons(length, width, 0, height, rng))


def bench(rng: Generator) -> Mesh:
    """A work bench with a board behind it."""
    length, paint = rng.uniform(1.4, 1.9), Material(_any_colour(rng))
    legs = [block(x, y, 0.05, 0.05, 0, 0.86) for x, y in Rect.around(0, 0, 0.6, length - 0.1).corners]
    parts = [(shapes.join(legs), _STEEL), (block(0, 0, 0.7, length, 0.86, 0.91), _TIMBER)]
    parts.append((block(0, length / 4, 0.6, 0.5, 0.25, 0.85), paint))
    parts.append((block(-0.33, 0, 0.03, length, 0.91, 1.5), paint))
    for y in rng.uniform(-0.4, 0.4, 4) * length:
        x = rng.uniform(-0.15, 0.2)
        deep, wide = rng.uniform(0.1, 0.25, 2)
        clutter = block(x, y, deep, wide, 0.91, rng.uniform(1, 1.25))
        parts.append((clutter, Material(_any_colour(rng))))
    return _lit(parts)


def partition(rng: Generator) -> Mesh:
    """A wall segment on feet."""
    length, face = rng.uniform(1.8, 2.6), Material(vary(shade((232, 232, 228), rng.uniform(0.5, 1)), rng, 6))
    post, foot = (0.08, 0.06, 0, 2.1), (0.6, 0.07, 0, 0.06)
    frame = [block(0, end * length / 2, *size) for end in (-1, 1) for size in (post, foot)]
    return _lit([(block(0, 0, 0.05, length, 0.15, 2.1), face), (shapes.join(frame), _STEEL)])


def chair(rng: Generator) -> Mesh:
    cloth = Material(vary((56, 66, 88), rng, 12))
    base = [block(0, 0, 0.5, 0.05, 0, 0.06), block(0, 0, 0.05, 0.5, 0, 0.06)]
    base.append(block(0, 0, 0.05, 0.05, 0, 0.44))
    seat = [block(0, 0, 0.46, 0.46, 0.44, 0.5), block(-0.22, 0, 0.05, 0.42, 0.5, 1.0)]
    return _lit([(shapes.join(base), _STEEL), (shapes.join(seat), cloth)])


def trolley(rng: Generator) -> Mesh:
    posts = [block(x, y, 0.03, 0.03, 0, 1.75) for x, y in Rect.around(0, 0, 0.9, 0.7).corners]
    cage = shapes.join([*posts, block(0, 0, 0.9, 0.7, 0.12, 0.16)])
    return _lit([(cage, _STEEL), *_cartons(0.84, 0.64, 0.16, 1.7, rng)])


def person(seed: int, swing: float) -> Mesh:
    """Make the person of a `seed`, with arms and legs `swing` radians from hanging straight."""
    rng = np.random.default_rng(seed)
    top, trousers = Material(_any_colour(rng), mottle=0.3), Material(shade(_any_colour(rng), 0.45))
    skin, hair = (Material(colours[rng.integers(4)]) for colours in (_SKINS, _HAIR))

    def oval(radii: list[float], heights: list[float], depth: float, x: float = 0) -> Shape:
        shape = shapes.lathe(radii, heights, 12)
        return Shape(shape.vertices * (depth, 1, 1) + (x, 0, 0), shape.normals, shape.faces, shape.uvs)

    def limb(y: float, z: float, angle: float, radii: list[float], length: float) -> Shape:
        along = np.array([0, 0.04, 0.5, 0.96, 1]) * length
        path = np.outer(along, (math.sin(angle), 0, -math.cos(angle))) + np.array([0, y, z])
        return shapes.tube(path, np.array([0, *radii, 0]), 8)

    parts = [
        (oval([0, 0.18, 0.17, 0.2, 0.19, 0.06], [0.84, 0.86, 1.1, 1.32, 1.43, 1.49], 0.65), top),
        (oval([0.045, 0.05, 0.075, 0.08, 0.06, 0], [1.46, 1.52, 1.56, 1.64, 1.7, 1.72], 1.2), skin),
        (oval([0.06, 0.085, 0.088, 0.06, 0], [1.55, 1.61, 1.68, 1.73, 1.745], 1.15, -0.02), hair),
    ]
    for side in (-1, 1):
        parts.append((limb(0.09 * side, 0.92, swing * side, [0.095, 0.07, 0.055], 0.93), trousers))
        parts.append((limb(0.235 * side, 1.44, -swing * side, [0.055, 0.048, 0.038], 0.6), top))
    mesh = _lit(parts)
    mesh.vertices[:] *= rng.uniform(0.9, 1.08)
    return mesh


def _any_colour(rng: Generator) -> Colour:
    return vary(shade((150, 150, 150), rng.uniform(0.3, 1.5)), rng, 40)


def _cartons(length: float, width: float, low: float, most: float, rng: Generator) -> list[_Part]:
    columns, layers = rng.integers(1, 3, 2).tolist()
    material = Material(vary(_CARDBOARD[rng.integers(5)], rng, 4), _print(int(rng.integers(_PRINTS))))
    height, parts = most * rng.uniform(0.55, 1) / layers, []
    for column, layer in np.ndindex(columns, layers):
        x, floor = ((column + 0.5) / columns - 0.5) * length, low + layer * height
        size = np.array([length / columns, width]) - rng.uniform(0.01, 0.07, 2)
        parts.append((block(x, 0, size[0], size[1], floor, floor + height - 0.005), material))
    return parts


@cache
def _print(number: int) -> bytes:
    """A carton's side, with tape, a code and a label."""
    rng = np.random.default_rng(number)
    code = "".join(rng.choice(list("ABCDEHKMNPRSTUVXZ"), 2)) + f"-{rng.integers(100, 1000)}"
    side = letter([Paragraph(code, int(rng.integers(15, 23)))], (128, 128), (245, 245, 245), (50, 50, 50))
    side[:, 58:70] *= 0.88
    x, y = rng.integers((8, 56), (80, 92)).tolist()
    side[y : y + 28, x : x + 40] = 255
    side[y + 6 : y + 22, x + 4 : x + 36] = rng.choice([40, 255], (16, 1)).repeat(2, axis=0)
    side[[0, -1]] = side[:, [0, -1]].mean() * 0.7
    return encode(side * (1 + 0.05 * clouds(rng, side.shape, (2, 2), 3)[..., None]))


def _lit(parts: Sequence[_Part]) -> Mesh:
    sun = (0.13, 0.06, 0.32)
    return Mesh.join([lit_mesh(shape, paint, 0.6 + (shape.normals @ sun)[:, None]) for shape, paint in parts])

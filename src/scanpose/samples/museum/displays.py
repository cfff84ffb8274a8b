"""Works put on show, each with its spotlight, its caption and the cuboid that labels it."""

import math

import numpy as np
from numpy.random import Generator

from scanpose.geometry import Array, Pose
from scanpose.samples.kit.interior import Face, Interior
from scanpose.samples.kit.joinery import DADO_HEIGHT
from scanpose.samples.kit.lettering import Paragraph, letter
from scanpose.samples.kit.lighting import Lamp
from scanpose.samples.kit.materials import Material, encode
from scanpose.samples.kit.shapes import Point, Rect, box, moulding, panel, tube, unit
from scanpose.samples.museum.art import Picture
from scanpose.samples.museum.layout import Bay
from scanpose.samples.museum.sculptures import Sculpture

_WALL_GAP, _CANVAS, _FRAME_DEPTH = 0.03, 0.06, 0.11
_MARGIN = 0.01  # of a cuboid around its work
_WARM = np.array([1.08, 0.98, 0.82])
_GILT = Material((206, 160, 74), gloss=0.8, mottle=0.2)
_FRAMES = [_GILT, _GILT, _GILT, Material((92, 58, 38), gloss=0.4), Material((40, 36, 34), gloss=0.4)]
# From the outside inwards: the share of the frame's width, and the distance from the wall.
_FRAME_SHARES = (1, 1, 0.9, 0.76, 0.68, 0.42, 0.3, 0.18)
_FRAME_DEPTHS = (_WALL_GAP, 0.095, _FRAME_DEPTH, _FRAME_DEPTH, 0.085, 0.07, 0.085, 0.085)
_IRON = Material((44, 44, 46), gloss=0.3)


def hang(room: Interior, bay: Bay, picture: Picture, number: str, rng: Generator) -> Array:
    """Hang a picture, and return the (2, 3) bounds of it and its frame, clear of the wall."""
    border, lowest = rng.uniform(0.12, 0.17), DADO_HEIGHT + 0.17
    tallest = min(1.75, room.height - 0.6 - lowest - 2 * border)
    width = min(rng.uniform(2.0, 2.4), bay.width - 0.5 - 2 * border, tallest * picture.aspect)
    height = width / picture.aspect
    canvas = Rect.around(bay.x - 0.1, max(1.65, lowest + border + height / 2), width, height)
    outline = canvas.grown(border)
    profile = [(share * border, z) for share, z in zip(_FRAME_SHARES, _FRAME_DEPTHS, strict=True)]
    frame = _FRAMES[rng.integers(len(_FRAMES))]
    room.add(bay.wall, moulding(canvas, profile), frame, shadowed=False)
    slip = [profile[-1], (0.1 * border, 0.072), (0, 0.07), (0, _CANVAS)]
    room.add(bay.wall, moulding(canvas, slip), _GILT, shadowed=False)
    room.add(bay.wall, panel(canvas, _CANVAS), Material(texture=picture.texture), shadowed=False)
    room.obstruct(bay.wall, outline, 0, 0.07)
    _caption(room, bay.wall, Rect.around(outline.right + 0.19, 1.35, 0.24, 0.16), number, picture)
    points = [(canvas.centre[0], room.height - 0.45, 1.9), (*canvas.centre, 0)]
    lamp, target = bay.wall.site_from_face.apply(points)
    _spotlight(room, lamp, target, 0.85 * math.hypot(outline.width, outline.height), 1.35)
    return bay.wall.bounds(outline.grown(_MARGIN), _WALL_GAP - _MARGIN, _FRAME_DEPTH + _MARGIN)


def stand(room: Interior, at: Point, sculpture: Sculpture, number: str, rng: Generator) -> Array:
    """Put a sculpture on a plinth `at` a point of the floor's frame, and return its own (2, 3) bounds."""
    plinth, top = Rect.around(*at, 0.62, 0.62), rng.uniform(0.85, 1.0)
    paint = Material((232, 228, 218), mottle=0.03)
    room.add(room.floor, box(plinth.grown(-0.03), 0, 0.06), _IRON, shadowed=False)
    room.add(room.floor, box(plinth, 0.06, top, 0.2), paint, shadowed=False)
    room.obstruct(room.floor, plinth, 0, top)
    # Facing along the room, from where it is mostly seen.
    turn = np.eye(3) if room.plan.width < room.plan.height else np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    shape = sculpture.shape.moved(Pose(turn, np.array([*at, top + _MARGIN / 2])))
    room.add(room.floor, shape, sculpture.material, shadowed=False)
    target = room.floor.site_from_face.apply((*at, top + 0.4))
    for wall, offset in ((room.walls[0], (-1.2, 1.1)), (room.walls[2], (1.2, -1.1))):
        _spotlight(room, np.array([*(target[:2] + offset), room.height - 0.45]), target, 1.0, 0.6)
        turned = wall.site_from_face.rotation
        side = Face(Pose(turned, np.array([*target[:2], 0]) + turned[:, 2] * plinth.width / 2), 0, 0)
        _caption(room, side, Rect.around(0, top - 0.18, 0.24, 0.16), number, sculpture)
    points = room.floor.site_from_face.apply(shape.vertices)
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    low[2] = top + _MARGIN / 2
    return np.array([low, high])


def _caption(room: Interior, face: Face, rect: Rect, number: str, work: Picture | Sculpture) -> None:
    text = [Paragraph(number, 14), Paragraph(work.title, 17, serif=True), Paragraph(work.medium, 12)]
    card = encode(letter(text, (240, 160), (250, 247, 238), (36, 34, 32)))
    room.add(face, panel(rect, 0.008), Material(texture=card), shadowed=False)


def _spotlight(room: Interior, position: Array, target: Array, radius: float, brightness: float) -> None:
    """A lamp on a stem, whose pool of light has that radius at the target."""
    aim, distance = unit(target - position), math.dist(target, position)
    for shift in (-0.1, 0.1):  # two sources soften the shadows' edges
        power = _WARM * brightness * distance**2 / 2
        room.lamps.append(Lamp(position + shift, aim, power, math.degrees(math.atan2(radius, distance))))
    local = room.floor.site_from_face.inverse().apply(position)
    barrel = local + np.outer([-0.101, -0.1, 0.1], aim)
    room.add(room.floor, tube(barrel, np.array([0, 0.045, 0.055])), _IRON)
    lens = tube(local + np.outer([0.09, 0.091], aim), np.array([0.05, 0]))
    room.add(room.floor, lens, Material((255, 244, 214), glows=True))
    room.add(room.floor, tube(np.array([local, (*local[:2], room.height)]), 0.01, 5), _IRON)

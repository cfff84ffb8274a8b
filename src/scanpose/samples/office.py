"""The sample office: similar rooms on both sides of a corridor, which a second one crosses."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from scanpose.geometry import Cuboid, Mesh, Pose
from scanpose.runtime.threads import map_ordered
from scanpose.samples.kit import joinery, props
from scanpose.samples.kit.interior import WALL_DEPTH, Face, Interior
from scanpose.samples.kit.lettering import Paragraph, letter
from scanpose.samples.kit.materials import Material, clouds, encode, vary, wall_texture
from scanpose.samples.kit.shapes import Rect, box, join, panel, spaced
from scanpose.sites import Labels, Movable, Room

OFFICES = range(2, 201)
DEFAULT_OFFICES = 10
_WIDE, _DEEP, _CORRIDOR, _HEIGHT = 4.0, 6.4, 2.2, 2.8
_TRIM, _DARK = Material((226, 226, 222)), Material((46, 48, 52))
_DESK, _METAL = Material((206, 176, 132), mottle=0.08), Material((150, 154, 160))


def build_office(offices: int, seed: int) -> tuple[Mesh, Labels]:
    length = _CORRIDOR + (offices + 1) // 2 * _WIDE
    north = _DEEP + _CORRIDOR
    # The crossing corridor runs along the west end.
    plans = {}
    doors = [(_CORRIDOR, _DEEP + _CORRIDOR / 2, 1.4, "")]
    for number in range(offices):
        left, bottom = _CORRIDOR + number // 2 * _WIDE, number % 2 * north
        plans[str(101 + number)] = Rect(left, bottom, left + _WIDE, bottom + _DEEP)
        doors.append((left + 1, bottom or _DEEP, 1.0, str(101 + number)))
    plans["lobby"] = Rect(0, 0, _CORRIDOR, north + _DEEP)
    plans["corridor"] = Rect(_CORRIDOR, _DEEP, length, north)

    def build_room(name: str) -> tuple[Mesh, list[Movable]]:
        rng = np.random.default_rng([seed, list(plans).index(name)])
        room = Interior(plans[name].grown(-WALL_DEPTH), _HEIGHT)
        _open_doors(room, doors, signs=not name.isdigit())
        loose = _furnish(room, rng) if name.isdigit() else []
        for wall in [] if loose else room.walls:
            for left, right in wall.spans(0.75):
                for x in spaced(left, right, 2.4)[:-1]:
                    _notice(room, wall, x + rng.uniform(0.3, 0.7), rng)
        _finish(room, rng)
        movables = [
            Movable(id=f"{name}.{n}", name=kind, **vars(Cuboid.around(mesh.vertices, 0.002).rounded()))
            for n, (kind, mesh) in enumerate(loose, 1)
        ]
        return Mesh.join([room.bake((0.47, 0.47, 0.47)), *(mesh for _, mesh in loose)]), movables

    meshes, movables = zip(*map_ordered(build_room, plans), strict=True)
    rooms = [
        Room(id=name, name=f"Office {name}" if name.isdigit() else name.title(), polygon=tuple(plan.corners))
        for name, plan in plans.items()
    ]
    return Mesh.join(meshes), Labels(rooms=rooms, movables=list(itertools.chain(*movables)))


def _open_doors(room: Interior, doors: Sequence[tuple[float, float, float, str]], signs: bool) -> None:
    for wall, (x, y, width, name) in itertools.product(room.walls, doors):
        along, _, away = wall.site_from_face.inverse().apply((x, y, 0))
        if abs(away + WALL_DEPTH) < 0.01 and 0 < along < wall.width:
            wall.openings.append(Rect(along - width / 2, 0, along + width / 2, 2.1))
            joinery.add_doorway(room, wall, wall.openings[-1], _TRIM)
            if signs and name:
                plate = letter([Paragraph(name, 40)], (128, 64), (40, 60, 96), (250, 250, 250), centred=True)
                spot = Rect.around(along, 2.48, 0.4, 0.2)
                room.add(wall, panel(spot, 0.01), Material(texture=encode(plate)))


def _furnish(room: Interior, rng: Generator) -> list[tuple[str, Mesh]]:
    """Two desks along one side, and shelves and a whiteboard along the other."""
    south, east, north, west = room.walls
    outer = north if south.openings else south
    for x in (1.0, outer.width - 1.0):
        joinery.add_window(room, outer, Rect.around(x, 1.65, 1.1, 1.3), _TRIM, rng)
    loose = []
    for x in np.array([1.6, 4.3]) + rng.uniform(-0.25, 0.25, 2):
        _desk(room, east, x, rng)
        seat = east.site_from_face.apply((x + rng.uniform(-0.3, 0.3), 0.004, 1.15))
        loose.append(("Chair", props.chair(rng).moved(Pose.from_z_rotation(seat, rng.normal(0, 20)))))
    near, far = (4.3, 1.9) if outer is south else (1.8, 4.2)
    _whiteboard(room, west, west.width - near + rng.uniform(-0.3, 0.3), rng)
    _shelves(room, west, west.width - far + rng.uniform(-0.3, 0.3), rng)
    _notice(room, east, 3 + rng.uniform(-0.3, 0.3), rng)
    return loose


def _desk(room: Interior, wall: Face, x: float, rng: Generator) -> None:
    room.add_solid(wall, Rect.around(x, 0.73, 1.6, 0.03), 0.03, 0.8, _DESK)
    legs = [box(Rect.around(x + side, 0.36, 0.04, 0.72), 0.08, 0.75) for side in (-0.76, 0.76)]
    room.add(wall, join(legs), _METAL)
    room.add_solid(wall, Rect.around(x + rng.choice([-0.5, 0.5]), 0.3, 0.42, 0.6), 0.1, 0.7, _TRIM)
    for screen in x + rng.uniform(-0.15, 0.15) + np.array([[0], [-0.3, 0.3]][rng.integers(2)]):
        room.add(wall, box(Rect.around(screen, 1.08, 0.55, 0.34), 0.2, 0.23), _DARK)
        room.add(wall, box(Rect.around(screen, 0.83, 0.08, 0.18), 0.16, 0.2), _DARK)
    room.add(wall, box(Rect.around(x, 0.755, 0.44, 0.02), 0.48, 0.62), _DARK)
    for along in x + rng.choice([-1, 1], 3) * rng.uniform(0.45, 0.68, 3):
        pile = Rect(along - 0.1, 0.745, along + 0.1, 0.75 + rng.uniform(0, 0.08))
        room.add(wall, box(pile, 0.35, rng.uniform(0.55, 0.7)), Material(vary((220, 220, 214), rng, 25)))


def _shelves(room: Interior, wall: Face, x: float, rng: Generator) -> None:
    room.obstruct(wall, Rect.around(x, 0.95, 1.2, 1.9), 0, 0.34)
    boards = [box(Rect.around(x + side, 0.95, 0.03, 1.9), 0, 0.34) for side in (-0.6, 0.6)]
    boards += [box(Rect.around(x, z, 1.2, 0.03), 0, 0.34) for z in np.linspace(0.08, 1.9, 6)]
    room.add(wall, join(boards), _DESK, shadowed=False)
    colours = [Material(vary((120, 124, 134), rng, 55)) for _ in range(5)]
    for z, start in itertools.product(np.linspace(0.08, 1.9, 6)[:-1], np.arange(x - 0.56, x + 0.5, 0.08)):
        if rng.random() < 0.6:
            binder = box(Rect(start, z, start + 0.07, z + rng.uniform(0.22, 0.32)), 0.02, 0.29)
            room.add(wall, binder, colours[rng.integers(5)], shadowed=False)


def _whiteboard(room: Interior, wall: Face, x: float, rng: Generator) -> None:
    board = np.full((200, 320, 3), 250, np.uint8)
    for _ in range(rng.integers(4, 14)):
        stroke = rng.uniform(20, (240, 180)) + np.cumsum(rng.normal((3, 0), 4, (20, 2)), axis=0)
        ink = [(30, 50, 150), (170, 40, 40), (30, 30, 30)][rng.integers(3)]
        cv2.polylines(board, [stroke.astype(np.int32)], False, ink, 1, cv2.LINE_AA)
    rect = Rect.around(x, 1.5, 1.6, 1.0)
    room.add_solid(wall, rect.grown(0.025), 0, 0.02, _METAL)
    room.add(wall, panel(rect, 0.024), Material(texture=encode(board)), shadowed=False)


def _notice(room: Interior, wall: Face, x: float, rng: Generator) -> None:
    title = str(rng.choice(["Seminar", "Fire plan", "Open day", "Rota", "Results", "Canteen"]))
    text = [Paragraph(title, 20), Paragraph(f"Week {rng.integers(1, 53)}", 13)]
    sheet = letter(text, (128, 180), vary((226, 226, 220), rng, 20), (30, 30, 30))
    for bar, height in enumerate(rng.integers(10, 80, 6)):
        sheet[165 - height : 165, 14 + 17 * bar : 27 + 17 * bar] = vary((90, 120, 160), rng, 40)
    rect = Rect.around(x, rng.uniform(1.5, 1.7), 0.5, 0.7)
    room.add(wall, panel(rect, 0.006), Material(texture=encode(sheet)))


def _finish(room: Interior, rng: Generator) -> None:
    for wall in room.walls:
        for left, right in wall.spans(below=0.1):
            room.add(wall, box(Rect(left, 0, right, 0.08), 0, 0.015), _METAL, shadowed=False)
    xs, ys = (spaced(0, side, 2.4) for side in (room.plan.width, room.plan.height))
    for x, y in itertools.product((xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2):
        lamp = Rect.around(x, y, 0.6, 0.6)
        room.add(room.ceiling, panel(lamp, 0.01, 10), Material((252, 253, 255), glows=True))
        room.add_soft_light(room.ceiling, lamp, 0.1, (1.3, 1.3, 1.3), step=1.0)
    room.cover(room.ceiling, Material((246, 246, 244)), step=0.6)
    shape = round(room.plan.height * 64), round(room.plan.width * 64)
    carpet = 1 + 0.07 * clouds(rng, shape, (shape[0] // 32, shape[1] // 32), 5)
    tiles = rng.normal(1, 0.03, (shape[0] // 32 + 1, shape[1] // 32 + 1)).repeat(32, 0).repeat(32, 1)
    carpet = (carpet * tiles[: shape[0], : shape[1]])[..., None] * (122, 130, 142)
    room.cover(room.floor, Material(texture=encode(carpet)))
    for wall in room.walls:
        room.cover(wall, Material((240, 238, 230), wall_texture("plaster"), tile=0.9, mottle=0.03))

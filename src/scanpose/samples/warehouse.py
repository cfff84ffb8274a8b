"""The sample warehouse, after the hall of Löffler, Riechel, Fischer and Mutschler (2018)."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from scanpose.geometry import Cuboid, Mesh, Pose
from scanpose.samples.kit import props
from scanpose.samples.kit.interior import Face, Interior
from scanpose.samples.kit.joinery import add_window
from scanpose.samples.kit.lettering import Paragraph, letter
from scanpose.samples.kit.lighting import Lamp
from scanpose.samples.kit.materials import Colour, Material, clouds, encode, vary
from scanpose.samples.kit.shapes import Rect, box, panel, spaced
from scanpose.sites import Labels, Movable, Room

ZONES = range(2, 17)
DEFAULT_ZONES = 4
_LENGTH_A_ZONE, _WIDTH, _HEIGHT = 11.0, 30.0, 8.0
_AISLE, _RACK_DEPTH, _BAY, _BAYS, _FIRST_BAY = 3.4, 1.2, 2.8, 7, 5.2
_SHELVES = (0.0, 1.7, 3.4, 5.1)
_PITCH = _AISLE + _RACK_DEPTH
_FLOOR_PIXELS = 48
_STEEL, _YELLOW = Material((128, 134, 142)), (226, 184, 40)
_UPRIGHT, _BEAM = Material((44, 84, 150)), Material((226, 112, 34))


def build_warehouse(zones: int, seed: int) -> tuple[Mesh, Labels]:
    """Build a hall with an open area, and one aisle and one rack for each further zone."""
    rng = np.random.default_rng(seed)
    racks = zones - 1
    open_from = racks * _PITCH
    hall = Interior(Rect(0, 0, zones * _LENGTH_A_ZONE, _WIDTH), _HEIGHT)
    loose = [pallet for rack in range(racks) for pallet in _rack(hall, rack, rng)]
    loose += _furniture(Rect(open_from + 2, 0, hall.plan.right, _WIDTH), rng)
    _walls(hall, open_from, rng)
    _roof(hall)
    hall.cover(hall.floor, Material(texture=_concrete(hall.plan, open_from, rng)), step=0.5)
    for wall in hall.walls:
        hall.cover(wall, Material((232, 232, 228), mottle=0.02), step=0.7)

    outlines = {f"aisle-{n + 1}": Rect(n * _PITCH, 0, (n + 1) * _PITCH, _WIDTH) for n in range(racks)}
    outlines["open-area"] = Rect(open_from, 0, hall.plan.right, _WIDTH)
    rooms = [
        Room(id=name, name=name.replace("-", " ").capitalize(), polygon=tuple(outline.corners))
        for name, outline in outlines.items()
    ]
    movables = []
    for number, (name, mesh, pose) in enumerate(loose, 1):
        cuboid = Cuboid.around(mesh.vertices, margin=0.002).moved(pose).rounded()
        movables.append(Movable(id=str(number), name=name, **vars(cuboid)))
    meshes = [hall.bake((0.4, 0.4, 0.41)), *(mesh.moved(pose) for _, mesh, pose in loose)]
    return Mesh.join(meshes), Labels(rooms=rooms, movables=movables)


def _sign(text: str, rect: Rect, paper: Colour, ink: Colour = (24, 24, 24)) -> Material:
    size = round(64 * rect.width / rect.height), 64
    return Material(texture=encode(letter([Paragraph(text, 42)], size, paper, ink, centred=True)))


def _rack(hall: Interior, number: int, rng: Generator) -> Iterator[tuple[str, Mesh, Pose]]:
    x, name = number * _PITCH + _AISLE + _RACK_DEPTH / 2, chr(ord("A") + number)
    ends = _FIRST_BAY + _BAY * np.arange(_BAYS + 1)
    for y, side in itertools.product(ends, (-1, 1)):
        hall.add(hall.floor, props.block(x + side * 0.56, y, 0.08, 0.1, 0, 6.8), _UPRIGHT, shadowed=False)
    for y, z in itertools.product(ends, np.arange(0.4, 6.8, 0.9)):
        hall.add(hall.floor, props.block(x, y, 1.1, 0.04, z, z + 0.04), _STEEL, shadowed=False)
    for z in _SHELVES[1:]:
        hall.obstruct(hall.floor, Rect(x - 0.5, ends[0], x + 0.5, ends[-1]), z - 0.1, z)
    for wall in hall.walls:
        # Faces of the rack, turned like the hall's walls.
        axes, across = wall.site_from_face.rotation, wall in hall.walls[::2]
        reach = _BAYS * _BAY / 2 + 0.06 if across else _RACK_DEPTH / 2
        face = Face(Pose(axes, np.array([x, ends.mean(), 0]) + reach * axes[:, 2]), 0, 0)
        if across:
            plate = Rect.around(0, 2.6, 0.9, 0.7)
            hall.add(face, panel(plate, 0, 10), _sign(name, plate, _YELLOW), shadowed=False)
            continue
        for z in _SHELVES[1:]:
            beam = box(Rect.around(0, z - 0.06, _BAYS * _BAY, 0.12), -0.05, 0, 3)
            hall.add(face, beam, _BEAM, shadowed=False)
        for bay in range(_BAYS):
            tag = Rect.around((bay - _BAYS // 2) * _BAY * axes[1, 0], _SHELVES[1] - 0.06, 0.36, 0.1)
            sign = _sign(f"{name}-{bay + 1:02}", tag, (250, 250, 250))
            hall.add(face, panel(tag, 0.004, 10), sign, shadowed=False)
    for start, slot, z in itertools.product(ends[:-1], range(3), _SHELVES):
        if rng.random() < 0.8:
            pose = Pose.from_z_rotation((x, start + 0.52 + 0.88 * slot, z + 0.004), 0)
            yield "Stock", props.pallet(rng), pose


def _furniture(area: Rect, rng: Generator) -> Iterator[tuple[str, Mesh, Pose]]:
    """Place furniture along the south and east walls, and leave the middle open."""
    spots = [(x, 1.9, 90) for x in spaced(area.left + 2, area.right - 5, 5)]
    spots += [(area.right - 2.4, y, 180) for y in spaced(5, area.top - 4, 5)]
    kinds = {"Bench": props.bench, "Crate": props.crate, "Partition": props.partition, "Pallet": props.pallet}
    for (x, y, yaw), (name, make) in zip(spots, itertools.cycle(kinds.items())):
        yield name, make(rng), Pose.from_z_rotation((x, y, 0.004), round(yaw + rng.normal(0, 8)))


def _walls(hall: Interior, open_from: float, rng: Generator) -> None:
    south, east, north, west = hall.walls
    for wall in (south, east, west):
        posts = spaced(0, wall.width, 5.5)
        for x in posts[1:-1]:
            hall.add_solid(wall, Rect(x - 0.15, 0, x + 0.15, _HEIGHT), 0, 0.3, _STEEL)
        hall.add(wall, box(Rect(0, 3.9, wall.width, 4.0), 0, 0.12, 3), _STEEL)
        for bay, x in enumerate((posts[1:] + posts[:-1]) / 2):
            if wall is south:
                add_window(hall, wall, Rect.around(x, 5.6, 3.4, 1.8), _STEEL, rng)
            if wall is east and bay % 2:
                _gate(hall, wall, x, bay // 2 + 1)
            else:
                _fittings(hall, wall, x, rng)
    # The north wall is blank but for two identical black segments, as in the paper's hall.
    for share in (0.25, 0.75):
        segment = Rect.around(open_from + share * (hall.plan.right - open_from), 2, 5, 4)
        hall.add(north, box(segment, 0, 0.15, 10), Material((22, 22, 24), glows=True))
        for x in spaced(segment.left, segment.right, 1.25):
            hall.add(north, box(Rect.around(x, 2, 0.04, 4), 0, 0.16, 10), Material((70, 70, 74), glows=True))


def _gate(hall: Interior, wall: Face, x: float, number: int) -> None:
    for slat, z in enumerate(np.arange(0, 3.6, 0.45)):
        colour = (60, 72, 90) if slat == 4 else (176, 184, 194)
        hall.add(wall, box(Rect(x - 1.7, z + 0.02, x + 1.7, z + 0.45), 0, 0.06, 2), Material(colour))
    for side in (-1, 1):
        hall.add(wall, box(Rect.around(x + 1.8 * side, 1.85, 0.16, 3.7), 0, 0.14), Material(_YELLOW))
    plate = Rect.around(x, 4.5, 2.4, 0.6)
    hall.add(wall, panel(plate, 0.02, 10), _sign(f"Gate {number}", plate, (30, 70, 140), (250, 250, 250)))


def _fittings(hall: Interior, wall: Face, middle: float, rng: Generator) -> None:
    """Cabinets on their conduits, and notices."""
    for x in middle + np.array([-1.4, 0, 1.4]) + rng.uniform(-0.3, 0.3, 3):
        kind, rect = rng.integers(4), Rect.around(x, rng.uniform(1.2, 1.9), *rng.uniform(0.35, 0.8, 2))
        if kind == 0:
            colour = [(190, 40, 36), (170, 174, 176), (90, 130, 104)][rng.integers(3)]
            hall.add_solid(wall, rect, 0, 0.18, Material(colour))
            hall.add(wall, box(Rect(x - 0.02, rect.top, x + 0.02, 3.9), 0, 0.04), _STEEL)
        elif kind == 1:
            text = str(rng.choice(["Keep clear", "Dispatch", "Returns", "First aid", "Charging", "5 km/h"]))
            plate = Rect.around(x, rect.top + 0.4, 1.2, 0.24)
            hall.add(wall, panel(plate, 0.01, 10), _sign(text, plate, vary((226, 216, 150), rng, 30)))


def _roof(hall: Interior) -> None:
    roof = hall.ceiling
    for x in spaced(0, roof.width, 5.5)[1:-1]:
        hall.add(roof, box(Rect(x - 0.12, 0, x + 0.12, _WIDTH), 0, 0.7, 3), _STEEL)
    for y in spaced(0, _WIDTH, 3)[1:-1]:
        hall.add(roof, box(Rect(0, y - 0.05, roof.width, y + 0.05), 0, 0.2, 3), _STEEL)
    for x, y in itertools.product(np.arange(_AISLE / 2, roof.width, _PITCH), np.arange(3, _WIDTH, 6)):
        hall.add(roof, box(Rect.around(x, y, 0.3, 1.5), 0.8, 0.88, 10), Material((255, 255, 250), glows=True))
        hall.lamps.append(Lamp(roof.site_from_face.apply((x, y, 0.9)), (0, 0, -1), (8, 8, 7.8), 85))
    hall.cover(roof, Material((214, 216, 218)), step=1.5)


def _concrete(plan: Rect, open_from: float, rng: Generator) -> bytes:
    """Stained slabs with tyre marks. Only the edge of the open area is painted."""
    shape = round(plan.height * _FLOOR_PIXELS), round(plan.width * _FLOOR_PIXELS)
    grey = 172 + 11 * clouds(rng, shape, (round(plan.height / 2), round(plan.width / 2)), octaves=6)
    marks = np.zeros(shape, np.uint8)
    for _ in range(round(plan.width * 2)):
        centre, radius = rng.integers(shape[::-1]).tolist(), round(rng.uniform(1.5, 6) * _FLOOR_PIXELS)
        start, strength = rng.uniform(0, 360), int(rng.integers(4, 14))
        cv2.ellipse(marks, centre, (radius, radius), 0, start, start + rng.uniform(20, 70), (strength,), 6)
    marks[:: 5 * _FLOOR_PIXELS] = marks[:, :: 5 * _FLOOR_PIXELS] = 50
    floor = (grey - marks)[..., None] * np.array([1, 0.99, 0.96], np.float32)
    line = round((open_from + 1) * _FLOOR_PIXELS)
    floor[:, line : line + 5] = _YELLOW
    return encode(floor)

"""One room of the museum, furnished, hung and lit."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from scanpose.geometry import Array, Mesh
from scanpose.samples.kit import joinery
from scanpose.samples.kit.flooring import floor_texture
from scanpose.samples.kit.interior import Interior
from scanpose.samples.kit.materials import Material, wall_texture
from scanpose.samples.kit.shapes import Rect
from scanpose.samples.museum import displays, furnishings
from scanpose.samples.museum.art import Picture
from scanpose.samples.museum.layout import Bay, RoomPlan
from scanpose.samples.museum.sculptures import Sculpture
from scanpose.samples.museum.styles import Style
from scanpose.sites import Exhibit

_TRIM = Material((240, 235, 224), mottle=0.03)
_AMBIENT = (0.43, 0.405, 0.365)


def hanging_space(plan: RoomPlan) -> int:
    """How many pictures fit, with a bay left for a window or a text."""
    return max(0, len(plan.erect()[1]) - 1)


def build_gallery(
    plan: RoomPlan,
    number: int,
    style: Style,
    pictures: Sequence[Picture],
    sculpture: Sculpture | None,
    rng: Generator,
) -> tuple[Mesh, list[Exhibit]]:
    room, bays = plan.erect()
    for wall in room.walls:
        for door in wall.openings:
            joinery.add_doorway(room, wall, door, _TRIM)
            furnishings.add_room_sign(room, wall, door, number, style)

    bays.sort(key=lambda bay: (bay.outer, -round(bay.width, 3)))
    exhibits = []
    for position, (bay, picture) in enumerate(zip(bays, pictures, strict=False), 1):
        exhibit_id = f"{number}.{position}"
        exhibits.append(_label(exhibit_id, picture, displays.hang(room, bay, picture, exhibit_id, rng)))
    _fill_bays(room, bays[len(pictures) :], style, rng)
    for bay in bays:
        furnishings.add_fittings(room, bay, rng)

    lengthwise = np.eye(2)[int(room.plan.height > room.plan.width)]
    offset = lengthwise * max(1.3, 0.17 * max(room.plan.width, room.plan.height)) * rng.choice([-1, 1])
    furnishings.add_bench(room, tuple(room.floor.rect.centre - offset), style, rng)
    if sculpture:
        exhibit_id = f"{number}.{len(pictures) + 1}"
        bounds = displays.stand(room, tuple(room.floor.rect.centre + offset), sculpture, exhibit_id, rng)
        exhibits.append(_label(exhibit_id, sculpture, bounds))

    _finish(room, style, rng)
    return room.bake(_AMBIENT), exhibits


def _label(exhibit_id: str, work: Picture | Sculpture, bounds: Array) -> Exhibit:
    center, size = bounds.mean(axis=0).round(4).tolist(), np.ptp(bounds, axis=0).round(4).tolist()
    if isinstance(work, Picture) and size[0] < size[1]:  # a picture's own x runs along its wall
        along, across, height = size[1], size[0], size[2]
        return Exhibit(id=exhibit_id, name=work.title, center=center, size=(along, across, height), yaw=90)
    return Exhibit(id=exhibit_id, name=work.title, center=center, size=size)


def _fill_bays(room: Interior, bays: Sequence[Bay], style: Style, rng: Generator) -> None:
    text, banner, sconce = furnishings.add_wall_text, furnishings.add_banner, furnishings.add_sconce
    fillers = itertools.cycle([text, sconce, banner, sconce])
    width, top = rng.uniform(1.0, 1.4), room.height - rng.uniform(0.7, 0.9)
    for bay in bays:
        if bay.outer and rng.random() < 0.8:
            opening = Rect(bay.x - width / 2, joinery.DADO_HEIGHT + 0.25, bay.x + width / 2, top)
            joinery.add_window(room, bay.wall, opening, _TRIM, rng)
        else:
            next(fillers)(room, bay, style, rng)


def _finish(room: Interior, style: Style, rng: Generator) -> None:
    joinery.add_wall_trim(room, _TRIM, Material((232, 226, 212), mottle=0.04) if style.panelled else None)
    joinery.CEILINGS[style.ceiling](room, _TRIM, rng)
    room.cover(room.ceiling, Material((255, 255, 252), mottle=0.03), step=0.6)
    floor = floor_texture(style.floor, room.plan.width, room.plan.height, rng)
    room.cover(room.floor, Material(texture=floor))
    for wall in room.walls:
        room.cover(wall, Material(style.wall, wall_texture(style.finish), tile=0.9, mottle=0.05))

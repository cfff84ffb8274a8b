"""Doorways, windows, wall trim and ceilings."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from scanpose.samples.kit.interior import WALL_DEPTH, Face, Interior
from scanpose.samples.kit.materials import Material, clouds, encode, shade
from scanpose.samples.kit.shapes import Rect, box, moulding, panel, spaced

DADO_HEIGHT = 0.85
CASING_WIDTH = 0.18
_CASING = [(CASING_WIDTH, 0), (CASING_WIDTH, 0.06), (0.14, 0.06), (0.12, 0.035), (0.03, 0.035), (0, 0.02)]
_DAYLIGHT = np.array([0.93, 0.98, 1.05])
_LAMPLIGHT = np.array([1.06, 0.97, 0.82])


def add_doorway(room: Interior, wall: Face, opening: Rect, trim: Material) -> None:
    """Case one of a wall's openings, and floor it as far as the middle of the wall."""
    room.add(wall, moulding(opening, [*_CASING, (0, -WALL_DEPTH)], open_below=True), trim)
    lintel = Rect.around(opening.centre[0], opening.top + CASING_WIDTH + 0.03, opening.width + 0.5, 0.06)
    room.add(wall, box(lintel, 0, 0.11), trim)
    low, high = wall.bounds(opening, -WALL_DEPTH, 0)[:, :2] - room.plan[:2]
    room.add(room.floor, panel(Rect(*low, *high), 0), Material((168, 160, 148), mottle=0.1))


def add_window(room: Interior, wall: Face, opening: Rect, trim: Material, rng: Generator) -> None:
    wall.openings.append(opening)
    room.add(wall, moulding(opening, [*_CASING, (0, -WALL_DEPTH)]), trim)
    sill = Rect.around(opening.centre[0], opening.bottom, opening.width + 0.44, 0.05)
    room.add(wall, box(sill, 0, 0.1), trim)
    room.add(wall, panel(opening, -WALL_DEPTH, 10), Material(texture=_garden(rng), glows=True))
    bars = [Rect.around(x, opening.centre[1], 0.05, opening.height) for x in np.linspace(*opening[::2], 3)]
    bars += [Rect.around(opening.centre[0], y, opening.width, 0.035) for y in spaced(*opening[1::2], 0.6)]
    for bar in bars:
        room.add(wall, box(bar, -WALL_DEPTH, -0.13 + min(bar.width, bar.height), 10), trim)
    room.add_soft_light(wall, opening, 0.05, _DAYLIGHT * 1.5 * opening.width * opening.height, step=1.2)


def _garden(rng: Generator) -> bytes:
    """The overexposed view from a window."""
    shape = (256, 128)
    down = np.linspace(0, 1, shape[0])[:, None]
    haze = np.clip(down + 0.35 + 0.7 * clouds(rng, shape, (5, 2)), 0, 1)[..., None]
    sky = (186, 214, 244) + haze * np.array([66, 38, 8])
    trees = (176, 198, 150) + clouds(rng, shape, (16, 8), 4)[..., None] * (50, 42, 52)
    cover = np.clip((down - rng.uniform(0.55, 0.8) + 0.2 * clouds(rng, shape, (5, 3))) * 40, 0, 1)
    return encode(sky + cover[..., None] * (trees - sky))


def add_wall_trim(room: Interior, trim: Material, dado: Material | None) -> None:
    """Skirting and a cornice, and panelling up to a rail if there is a `dado`."""
    cornice = [(0, 0.34), (-0.03, 0.34), (-0.03, 0.27), (-0.07, 0.25), (-0.1, 0.16), (-0.18, 0.09)]
    room.add(room.ceiling, moulding(room.ceiling.rect, [*cornice, (-0.25, 0.07), (-0.25, 0)]), trim)
    for wall in room.walls:
        for left, right in wall.spans(below=0.1):
            room.add(wall, box(Rect(left, 0, right, 0.17), 0, 0.028), trim, shadowed=False)
            if dado is None:
                continue
            room.add(wall, panel(Rect(left, 0.17, right, DADO_HEIGHT), 0.008, 0.35), dado)
            room.add(wall, box(Rect(left, DADO_HEIGHT - 0.05, right, DADO_HEIGHT), 0, 0.03), trim)
            for start, stop in itertools.pairwise(spaced(left + 0.2, right - 0.2, 1.3)):
                field = Rect(start + 0.1, 0.31, stop - 0.1, DADO_HEIGHT - 0.19)
                bead = replace(dado, colour=shade(dado.colour, 0.92), gloss=0.5)
                room.add(wall, moulding(field, [(0.035, 0.008), (0.018, 0.024), (0, 0.008)]), bead)


def _skylight(room: Interior, trim: Material, rng: Generator) -> None:
    glass = room.ceiling.rect.grown(-min(room.plan.width, room.plan.height) * rng.uniform(0.26, 0.32))
    room.add(room.ceiling, panel(glass, 0.02, 10), Material((240, 247, 253), glows=True))
    surround = [(0.34, 0), (0.34, 0.06), (0.26, 0.08), (0.2, 0.15), (0.05, 0.15), (0, 0.02)]
    room.add(room.ceiling, moulding(glass, surround), trim)
    for bar in _ribs(glass, rng.uniform(0.6, 0.9), 0.035):
        room.add(room.ceiling, box(bar, 0.02, 0.05, 10), Material((150, 156, 160), glows=True))
    room.add_soft_light(room.ceiling, glass, 0.2, _DAYLIGHT * _power(room), step=1.0)


def _beams(room: Interior, trim: Material, rng: Generator) -> None:
    timber = Material(shade((132, 94, 62), rng.uniform(0.8, 1.2)), mottle=0.25)
    for x in spaced(0, room.plan.width, rng.uniform(1.1, 1.6))[1:-1]:
        room.add_solid(room.ceiling, Rect(x - 0.1, 0, x + 0.1, room.plan.height), 0, 0.24, timber)
    _downlights(room, 0.3)


def _coffers(room: Interior, trim: Material, rng: Generator) -> None:
    for rib in _ribs(room.ceiling.rect, rng.uniform(1.7, 2.4), 0.26):
        room.add_solid(room.ceiling, rib, 0, 0.17 if rib.width > rib.height else 0.19, trim)
    _downlights(room, 0.25)


def _ribs(rect: Rect, step: float, width: float) -> list[Rect]:
    x, y = rect.centre
    upright = [Rect.around(at, y, width, rect.height) for at in spaced(*rect[::2], step)[1:-1]]
    return upright + [Rect.around(x, at, rect.width, width) for at in spaced(*rect[1::2], step)[1:-1]]


def _downlights(room: Interior, drop: float) -> None:
    """A hanging rectangle of light strips."""
    loop = room.ceiling.rect.grown(-min(room.plan.width, room.plan.height) * 0.33)
    strip = [(0.04, drop), (0.04, drop + 0.04), (-0.04, drop + 0.04), (-0.04, drop)]
    room.add(room.ceiling, moulding(loop, strip), Material((255, 248, 230), glows=True))
    for corner in loop.corners:
        room.add(room.ceiling, box(Rect.around(*corner, 0.015, 0.015), 0, drop), Material((60, 60, 60)))
    room.add_soft_light(room.ceiling, loop, drop + 0.1, _LAMPLIGHT * _power(room), step=1.0)


def _power(room: Interior) -> float:
    """What lights a floor about as brightly in a large or tall room as in a small one."""
    return 0.36 * room.height**2 + 0.1 * room.plan.width * room.plan.height


CEILINGS = {"skylight": _skylight, "beams": _beams, "coffers": _coffers}

"""What a gallery holds besides its works: benches, signs, texts, banners and fittings."""

import cv2
import numpy as np
from numpy.random import Generator

from scanpose.geometry import Pose
from scanpose.samples.kit.interior import Face, Interior
from scanpose.samples.kit.joinery import DADO_HEIGHT
from scanpose.samples.kit.lettering import Paragraph, letter
from scanpose.samples.kit.lighting import Lamp
from scanpose.samples.kit.materials import Material, encode, shade
from scanpose.samples.kit.shapes import Point, Rect, box, lathe, moulding, panel
from scanpose.samples.museum.layout import Bay
from scanpose.samples.museum.styles import Style

_PAPER, _INK = (246, 240, 226), (40, 38, 38)
_BRASS = Material((198, 158, 84), gloss=0.8)
_UPRIGHT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_THEMES = ["Light", "Water", "Colour", "Harvest", "Voyages"]
_THEMES += ["Silence", "Gardens", "Form", "Memory", "Seasons"]
_SENTENCES = [
    "The house opened its doors to the public in {year}.",
    "For {count} years this room held the family's library.",
    "A bequest of {year} added {count} works to the collection.",
    "Painters came here each summer to work in the open air.",
    "The floor was laid again in {year}, to its first pattern.",
    "Colours were ground by hand and built up in thin layers.",
    "Step back, and the separate strokes join into one view.",
    "Letters from {year} tell of {count} studies, now lost.",
    "The workshop's pupils learned by copying these forms.",
    "Daylight is kept low here, to protect the pigments.",
]


def add_bench(room: Interior, at: Point, style: Style, rng: Generator) -> None:
    """Add a bench that lies along the room. `at` is in the floor's frame."""
    length, lengthwise = rng.uniform(1.6, 2.0), room.plan.width > room.plan.height
    seat = Rect.around(*at, *((length, 0.56) if lengthwise else (0.56, length)))
    wood, cloth = Material((84, 56, 38), gloss=0.3), Material(style.accent, gloss=0.2, mottle=0.1)
    room.add_solid(room.floor, seat, 0.29, 0.35, wood)
    room.add(room.floor, moulding(seat, [(0, 0.35), (0.012, 0.39), (0, 0.43), (-0.04, 0.455)]), cloth)
    room.add(room.floor, panel(seat.grown(-0.04), 0.455), cloth)
    for corner in seat.grown(-0.07).corners:
        room.add(room.floor, box(Rect.around(*corner, 0.055, 0.055), 0, 0.29), wood)


def add_room_sign(room: Interior, wall: Face, door: Rect, number: int, style: Style) -> None:
    sign = letter([Paragraph(f"{number} · {style.name}", 38, True)], (512, 64), _INK, _PAPER, centred=True)
    rect = Rect.around(door.centre[0], door.top + 0.39, 1.36, 0.17)
    room.add(wall, panel(rect, 0.015), Material(texture=encode(sign)))


def _prose(rng: Generator, sentences: int) -> str:
    chosen = rng.choice(_SENTENCES, sentences, replace=False)
    return " ".join(text.format(year=rng.integers(1780, 1990), count=rng.integers(3, 60)) for text in chosen)


def add_wall_text(room: Interior, bay: Bay, style: Style, rng: Generator) -> None:
    heading = " and ".join(rng.choice(_THEMES, 2, replace=False))
    text = [Paragraph(style.name.upper(), 15), Paragraph(heading, 36, serif=True)]
    text += [Paragraph(_prose(rng, int(rng.integers(2, 4))), 15) for _ in range(3)]
    paper, ink = (_PAPER, _INK) if rng.random() < 0.6 else (shade(style.wall, 0.55), _PAPER)
    rect = Rect.around(bay.x + rng.uniform(-0.3, 0.3), 1.85, 1.0, 1.35)
    room.add_solid(bay.wall, rect, 0, 0.02, Material(paper))
    sheet = Material(texture=encode(letter(text, (380, 512), paper, ink)))
    room.add(bay.wall, panel(rect, 0.025), sheet, shadowed=False)


def add_banner(room: Interior, bay: Bay, style: Style, rng: Generator) -> None:
    first = rng.integers(1820, 1940)
    theme = str(rng.choice(_THEMES))
    text = [Paragraph(theme, 32, serif=True), Paragraph(f"{first} to {first + rng.integers(9, 60)}", 17)]
    cloth = letter(text, (192, 512), style.accent, _PAPER, centred=True).astype(np.uint8)
    for y in range(165, 480, 72):
        for x in (60, 132):
            start, colour = 90 * int(rng.integers(4)), (_PAPER, (226, 178, 84), style.wall)[rng.integers(3)]
            sweep = int(rng.choice([180, 270, 360]))
            cv2.ellipse(cloth, (x, y), (33, 33), 0, start, start + sweep, colour, -1, cv2.LINE_AA)
    height = min(2.2, room.height - 1.7)
    rect = Rect.around(bay.x, DADO_HEIGHT + 0.3 + height / 2, height * 192 / 512, height)
    room.add(bay.wall, panel(rect, 0.04), Material(texture=encode(cloth)), shadowed=False)
    room.obstruct(bay.wall, rect, 0, 0.035)
    for edge in (rect.bottom, rect.top):
        rod = box(Rect.around(bay.x, edge, rect.width + 0.12, 0.025), 0, 0.055)
        room.add(bay.wall, rod, _BRASS, shadowed=False)


def add_sconce(room: Interior, bay: Bay, style: Style, rng: Generator) -> None:
    """A wall lamp in a moulded field."""
    half = bay.width / 2 - rng.uniform(0.25, 0.5)
    field = Rect(bay.x - half, DADO_HEIGHT + 0.3, bay.x + half, room.height - 0.7)
    bead = Material(shade(style.wall, 1.2), gloss=0.4)
    room.add(bay.wall, moulding(field, [(0.06, 0), (0.045, 0.025), (0.015, 0.025), (0, 0)]), bead)
    y = rng.uniform(1.95, 2.2)
    room.add(bay.wall, box(Rect.around(bay.x, y - 0.16, 0.06, 0.3), 0, 0.025), _BRASS)
    spread = rng.choice([0.15, 0.22])
    room.add(bay.wall, box(Rect.around(bay.x, y - 0.15, 2 * spread + 0.03, 0.02), 0, 0.14), _BRASS)
    for x in (bay.x - spread, bay.x + spread):
        lamp = lathe([0.01, 0.01, 0.085, 0.05], [-0.14, -0.06, -0.06, 0.1], 12)
        placed = lamp.moved(Pose(_UPRIGHT, np.array([x, y, 0.12])))
        room.add(bay.wall, placed, Material((255, 238, 200), glows=True))
    inwards = bay.wall.site_from_face.rotation[:, 2]
    room.lamps.append(Lamp(bay.wall.site_from_face.apply((bay.x, y, 0.35)), -inwards, (0.6, 0.45, 0.25), 150))


def add_fittings(room: Interior, bay: Bay, rng: Generator) -> None:
    """Now and then a socket or an air grille, as on any real wall."""
    x, kind = bay.x + rng.uniform(-0.3, 0.3) * bay.width, rng.integers(4)
    if kind == 0:
        room.add(bay.wall, box(Rect.around(x, 0.42, 0.16, 0.085), 0, 0.03), _BRASS)
    elif kind == 1:
        width = rng.uniform(0.3, 0.6)
        room.add(bay.wall, box(Rect.around(x, 0.48, width, 0.18), 0, 0.026), Material((60, 58, 56)))
        for y in (0.42, 0.46, 0.5, 0.54):
            room.add(bay.wall, panel(Rect.around(x, y, width - 0.03, 0.022), 0.03), Material((196, 192, 184)))

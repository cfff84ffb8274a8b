"""A picture for checking matches by eye: each catalogue picture beside the wall where it was found."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from scanpose.formats.photos import read_still
from scanpose.labelling.pictures import FoundWork
from scanpose.labelling.walls import Wall
from scanpose.rendering import Renderer
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Exhibit
from scanpose.sites.plan import EXHIBIT, INK, PAPER, plan_font

SIDE, GAP, CAPTION = 176, 20, 26
_CARD = (2 * SIDE + 4, SIDE + CAPTION)
Shown = tuple[Exhibit, Path, FoundWork]  # with the path of its catalogue picture


def draw_contact_sheet(renderer: Renderer, shown: Sequence[Shown]) -> Image.Image:
    """Draw each exhibit's catalogue picture beside its wall, with its cuboid outlined."""
    columns = min(len(shown), max(4, math.ceil(math.sqrt(len(shown) / 6))))
    across, down = _CARD[0] + GAP, _CARD[1] + GAP
    sheet = Image.new("RGB", (GAP + columns * across, GAP + math.ceil(len(shown) / columns) * down), PAPER)
    pen, font = ImageDraw.Draw(sheet), plan_font(7)
    for number, card in enumerate(map_ordered(lambda one: _card(renderer, *one), shown)):
        x, y = GAP + number % columns * across, GAP + number // columns * down
        sheet.paste(card, (x, y))
        caption = " ".join(f"{shown[number][0].id} · {shown[number][0].name}".split())[:100]
        while pen.textlength(caption, font) > _CARD[0]:
            caption = caption[:-2] + "…"
        pen.text((x, y + SIDE + 6), caption, INK, font)
    return sheet


def _card(renderer: Renderer, exhibit: Exhibit, picture: Path, sighting: FoundWork) -> Image.Image:
    card = Image.new("RGB", _CARD, PAPER)
    if (pixels := read_still(picture, "", SIDE).pixels) is not None:
        card.paste(ImageOps.pad(Image.fromarray(pixels), (SIDE, SIDE), color=PAPER, centering=(1, 0.5)))
    wall = Wall.facing(np.array(sighting.cuboid.center), sighting.hanging.wall.normal)
    metres = 1.3 * max(sighting.cuboid.size)
    view = wall.view(renderer, metres, metres, metres / (2 * SIDE))
    photo = Image.fromarray(view.colour)
    corners = wall.site_from_wall.inverse().apply(exhibit.cuboid.corners)[:, :2] / view.pixel + SIDE
    ImageDraw.Draw(photo).rectangle((*corners.min(axis=0), *corners.max(axis=0)), outline=EXHIBIT, width=3)
    card.paste(photo.reduce(2), (SIDE + 4, 0))
    return card

"""Signs and text panels."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scanpose.geometry import Array
from scanpose.samples.kit.materials import Colour


class Paragraph(NamedTuple):
    text: str
    size: int
    """The type's height in pixels"""
    serif: bool = False


def letter(
    paragraphs: Sequence[Paragraph],
    size: tuple[int, int],
    paper: Colour,
    ink: Colour,
    *,
    centred: bool = False,
) -> Array:
    """(H, W, 3) pixels of wrapped text on a (width, height) sheet. What does not fit is left out."""
    import matplotlib  # for the fonts that it ships, which are the same on every system

    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    width, height = size
    margin = round(min(size) * 0.1)
    coverage = Image.new("L", size)
    draw, y = ImageDraw.Draw(coverage), float(margin)
    for text, type_size, serif in paragraphs:
        file = fonts / ("DejaVuSerif.ttf" if serif else "DejaVuSans.ttf")
        font = ImageFont.truetype(file, type_size, layout_engine=ImageFont.Layout.BASIC)
        letter_width = 1.1 * font.getlength(text) / max(len(text), 1)
        for line in textwrap.wrap(text, max(1, int((width - 2 * margin) / max(letter_width, 1)))):
            if y + type_size <= height - margin / 2:
                draw.text((width / 2 if centred else margin, y), line, 255, font, "ma" if centred else "la")
            y += 1.3 * type_size
        y += 0.55 * type_size
    return np.asarray(paper + np.asarray(coverage)[..., None] / 255 * np.subtract(ink, paper))

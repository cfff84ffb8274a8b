"""What gives each room its character."""

from typing import NamedTuple

from numpy.random import Generator

from scanpose.samples.kit.materials import Colour, vary


class Style(NamedTuple):
    name: str
    wall: Colour
    accent: Colour
    """Of banners and upholstery"""
    finish: str
    floor: str
    ceiling: str
    panelled: bool


_SCHEMES = [
    Style("Long Gallery", (62, 108, 114), (158, 62, 48), "linen", "parquet", "skylight", True),
    Style("Red Room", (156, 66, 60), (44, 58, 78), "damask", "planks", "coffers", True),
    Style("Loggia", (232, 196, 132), (58, 100, 104), "plaster", "stone", "beams", False),
    Style("Green Cabinet", (104, 136, 102), (132, 84, 44), "damask", "parquet", "coffers", True),
    Style("Marble Hall", (226, 220, 206), (120, 44, 58), "plaster", "marble", "skylight", False),
    Style("Blue Salon", (72, 92, 134), (178, 126, 48), "stripes", "terrazzo", "skylight", True),
    Style("Refectory", (204, 128, 92), (70, 86, 58), "plaster", "terrazzo", "beams", False),
    Style("Music Room", (128, 96, 116), (54, 92, 88), "stripes", "marble", "coffers", True),
    Style("Studio", (168, 192, 204), (186, 88, 52), "linen", "planks", "beams", False),
    Style("Slate Room", (96, 100, 108), (66, 92, 126), "plaster", "stone", "skylight", False),
]


def choose_style(rank: int, rng: Generator) -> Style:
    """Style a room by its `rank` in size. The largest have set schemes, and the others mix their parts."""
    lap, position = divmod(rank, len(_SCHEMES))
    scheme = _SCHEMES[position]
    if not lap:
        return scheme._replace(wall=vary(scheme.wall, rng, 2))
    a, b, c, d = (_SCHEMES[index] for index in rng.integers(len(_SCHEMES), size=4))
    wall, accent = vary(scheme.wall, rng, 13), vary(a.accent, rng, 10)
    return Style(f"{scheme.name} {lap + 1}", wall, accent, b.finish, c.floor, d.ceiling, a.panelled)

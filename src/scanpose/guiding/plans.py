"""The plans that the guide and the dashboard draw on."""

from typing import NamedTuple

import numpy as np

from scanpose.formats.datasets import encode_colour
from scanpose.sites import Site
from scanpose.sites.plan import SUPERSAMPLING, draw_from_above, floor_and_ground, with_walls


class BarePlan(NamedTuple):
    """It shows no labels, so it lasts as long as the scan."""

    jpeg: bytes
    extent: tuple[float, ...]


def draw_bare_plan(site: Site, floor: int) -> BarePlan:
    storey, ground = floor_and_ground(site, floor)
    plan = draw_from_above(site, storey, ground)
    return BarePlan(
        encode_colour(np.array(with_walls(plan, site, storey).reduce(SUPERSAMPLING))), plan.extent
    )

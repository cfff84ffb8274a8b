"""Keep-out zones, as obstacles in the walkable area."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from scanpose.geometry import Array
from scanpose.sites import Site, Walkable
from scanpose.sites.surface import BODY_RADIUS, link, spread


@dataclass(frozen=True, eq=False)
class _Fenced(Walkable):
    """Closed cells keep their indices, but have no clearance and no neighbours."""

    closed: Array

    @cached_property
    def links(self) -> Array:
        links = link(self.surface)
        return np.where(self.closed[:, None] | self.closed[links], np.int32(-1), links)


def fence_off(site: Site) -> Site:
    """The site as an agent finds it, with no way into its keep-out zones."""
    if not site.labels.keep_out:
        return site
    walkable = site.walkable
    closed = np.zeros(len(walkable.floor), bool)
    for zone in site.labels.keep_out:
        # With a body's width around it, even a zone as thin as a rope closes a doorway.
        shape = zone.shape.buffer(BODY_RADIUS)
        cells = walkable.within(*shape.bounds)
        cells = cells[walkable.floor[cells] == zone.floor]
        closed[cells] |= shapely.contains_xy(shape, walkable.points[cells, :2])
    clearance = np.minimum(walkable.clearance, spread(walkable.links, closed)[0] * walkable.cell)
    fenced = copy.copy(site)
    fenced.renderer = site.renderer
    fenced.walkable = _Fenced(
        walkable.cell, walkable.surface, clearance, walkable.floor, walkable.lintels, closed
    )
    return fenced

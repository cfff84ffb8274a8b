"""Choosing among a site's walkable cells."""

import numpy as np
import shapely

from scanpose.geometry import Array
from scanpose.geometry.arrays import first_of_each
from scanpose.sites.labels import Room
from scanpose.sites.site import Site
from scanpose.sites.walkable import Walkable


def cells_within(walkable: Walkable, shape: shapely.Geometry, floor: int) -> Array:
    cells = walkable.within(*shape.bounds)
    cells = cells[walkable.floor[cells] == floor]
    return np.asarray(cells[shapely.contains_xy(shape, walkable.points[cells, :2])])


def cells_of(site: Site, room: Room) -> Array:
    """Without those that are closed to the agent."""
    cells = cells_within(site.walkable, room.shape, room.floor)
    return np.asarray(cells[site.walkable.clearance[cells] > 0])


def roomy_cells(site: Site) -> Array:
    """The cells of the largest connected part that have some elbow room."""
    walkable = site.walkable
    cells = np.flatnonzero(walkable.reachable)
    return np.asarray(cells[walkable.clearance[cells] >= min(0.35, np.median(walkable.clearance[cells]))])


def cells_by_room(site: Site) -> dict[str, Array]:
    """Each room's cells in the largest connected part. If no room has any, they are all given as one."""
    reachable = site.walkable.reachable
    rooms = {room.id: cells[reachable[cells]] for room in site.rooms for cells in [cells_of(site, room)]}
    return {room: cells for room, cells in rooms.items() if len(cells)} or {"": np.flatnonzero(reachable)}


def standpoints(walkable: Walkable, spacing: float) -> Array:
    """The roomiest cell of each square of a grid, on every storey."""
    roomiest = np.argsort(-walkable.clearance, kind="stable")
    return np.asarray(roomiest[first_of_each(walkable.points[roomiest] // (spacing, spacing, 2))])

"""Choosing among a site's walkable cells."""

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import first_of_each
from scanpose.sites.floors import Walkable
from scanpose.sites.labels import Room
from scanpose.sites.site import Site
from scanpose.sites.surface import EYE_HEIGHT


def cells_of(site: Site, room: Room) -> Array:
    """Return the indices of a room's cells, without those that are closed to the agent."""
    cells = site.walkable.cells_in(room.shape, room.floor)
    return np.asarray(cells[site.walkable.clearance[cells] > 0])


def roomy_cells(site: Site) -> Array:
    """The cells of the largest connected part that have some elbow room."""
    walkable = site.walkable
    cells = np.flatnonzero(walkable.reachable)
    return np.asarray(cells[walkable.clearance[cells] >= min(0.35, np.median(walkable.clearance[cells]))])


def cells_by_room(site: Site) -> dict[str, Array]:
    """Each room's cells in the largest connected part. If no room has any, they are all given as one."""
    reachable = site.walkable.reachable
    rooms = {room.id: cells_of(site, room) for room in site.rooms}
    found = {room: cells[reachable[cells]] for room, cells in rooms.items() if reachable[cells].any()}
    return found or {"": np.flatnonzero(reachable)}


def standpoints(walkable: Walkable, spacing: float) -> Array:
    """Return the roomiest cell of each square of a grid `spacing` metres wide, on every storey."""
    roomiest = np.argsort(-walkable.clearance, kind="stable")
    return np.asarray(roomiest[first_of_each(walkable.points[roomiest] // (spacing, spacing, 2))])


def panorama_poses(walkable: Walkable, cells: Array) -> list[Pose]:
    """Return four level poses at eye height for each cell in turn, a quarter turn apart."""
    eyes = walkable.points[cells] + (0, 0, EYE_HEIGHT)
    return [Pose.from_angles(eye, yaw) for eye in eyes for yaw in range(0, 360, 90)]

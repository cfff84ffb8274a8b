"""The ways that a scan does not show: labelled openings and lifts."""

from collections.abc import Sequence

import numpy as np
import scipy  # Its submodules load on first use, which keeps opening a site quick.
import shapely

from scanpose.geometry import Array
from scanpose.sites.floors import Walkable
from scanpose.sites.labels import Labels, Lift, Opening
from scanpose.sites.spans import column_keys, label_components
from scanpose.sites.surface import BODY_RADIUS, NavGrid

_REACH = BODY_RADIUS + 0.08
"""An outline that is drawn on a doorway ends this far short of the walkable area."""
_LIFT_REACH = 1.5


def opened(walkable: Walkable, openings: Sequence[Opening]) -> Walkable:
    """The walkable area with cells in each opening, which slope from the floor on one side to the other's."""
    for opening in openings:
        shape, cell = opening.shape.buffer(_REACH), walkable.cell
        near = walkable.cells_in(shape.buffer(0.3), opening.floor)
        if not len(near):
            continue
        west, south, east, north = np.round(np.divide(shape.bounds, cell))
        xy = cell * np.mgrid[west : east + 1, south : north + 1].reshape(2, -1).T
        xy = xy[shapely.contains_xy(shape, xy) & (walkable.cells_at(xy, opening.floor) < 0)]
        known = walkable.points[near[:: 1 + len(near) // 500]]
        weights = (scipy.spatial.distance.cdist(xy, known[:, :2]) + cell) ** -4
        room = np.minimum(shapely.distance(shape.boundary, shapely.points(xy)), 2 * BODY_RADIUS)
        keys = np.append(walkable.surface.keys, column_keys(xy, cell))
        heights = np.append(walkable.surface.heights, weights @ known[:, 2] / weights.sum(axis=1))
        clearance = np.append(walkable.clearance, np.maximum(room, cell)).astype(walkable.clearance.dtype)
        floors = np.append(walkable.floor, np.full(len(xy), opening.floor, walkable.floor.dtype))
        order = np.argsort(keys, kind="stable")
        surface = NavGrid(keys, heights).select(order)
        walkable = Walkable(cell, surface, clearance[order], floors[order], walkable.lintels)
    return walkable


def lift_rides(walkable: Walkable, lifts: Sequence[Lift]) -> Array:
    """(N, 2) cells from and to which a lift goes. Outlines above each other are one lift."""
    stops = []
    for lift in lifts:
        near = walkable.cells_in(lift.shape.buffer(_LIFT_REACH), lift.floor)
        if len(near := near[walkable.clearance[near] > 0]):
            stops.append(
                (lift, near[shapely.distance(lift.shape, shapely.points(walkable.points[near, :2])).argmin()])
            )
    rides = [
        (start, end)
        for first, start in stops
        for second, end in stops
        if first.floor != second.floor and first.shape.distance(second.shape) < _LIFT_REACH / 3
    ]
    return np.array(rides, int).reshape(-1, 2)


def wings(walkable: Walkable, rides: Array) -> Array:
    """For each of the walkable area's parts, a number that is equal for those that `rides` join."""
    return label_components(len(walkable.areas), *walkable.part[rides].T)


def reachable(walkable: Walkable, lifts: Sequence[Lift]) -> Array:
    """(N,) which cells have a way, on foot or by lift, to most of the others."""
    numbers = wings(walkable, lift_rides(walkable, lifts))
    return np.asarray(numbers[walkable.part] == np.bincount(numbers, walkable.areas).argmax())


def idle_passages(walkable: Walkable, labels: Labels) -> list[Opening | Lift]:
    """The openings and lifts that lead nowhere, in a `walkable` area that has the openings."""
    served = lift_rides(walkable, labels.lifts)[:, 0]
    openings = [
        one for one in labels.openings if not len(walkable.cells_in(one.shape.buffer(_REACH), one.floor))
    ]
    lifts = [
        one
        for one in labels.lifts
        if not np.isin(walkable.cells_in(one.shape.buffer(_LIFT_REACH), one.floor), served).any()
    ]
    return [*openings, *lifts]

"""A short simulated visit, which shows whether labels work before a dataset is made from them."""

import itertools
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Array
from scanpose.navigation.itinerary import nearest_first, plan_visit
from scanpose.navigation.keep_out import fence_off
from scanpose.navigation.observation import Stop
from scanpose.navigation.routes import SKETCH, Router
from scanpose.navigation.venue import Wing, survey_venue
from scanpose.sites import Site, passages
from scanpose.sites.cells import cells_of

TARGETS_PER_ROOM = 3
LEAST_REACHED = 0.25
"""The share of a room that a visitor must reach. The foot of its stairs is not enough."""


@dataclass(frozen=True, eq=False)
class TrialVisit:
    paths: list[Array]
    """(N, 3) points at floor level, for each part of the site that the entrance or a lift leads to"""
    missed: list[str]
    """names of the floors, then the rooms, then the exhibits that the visitor cannot reach or see"""


def try_visit(site: Site) -> TrialVisit:
    """Visit each room once, with a few of the simulator's targets and one look at each exhibit."""
    fenced = fence_off(site)
    reached = _reached_from_entrance(site, fenced)
    wings = [wing for wing in survey_venue(fenced, most_points=1) if reached[_a_cell_of(wing)]]
    router = Router(fenced.walkable, SKETCH)

    def is_reached(cells: Array) -> bool:
        return bool(reached[cells].sum() > LEAST_REACHED * len(cells))

    rooms = [room for room in site.rooms if not is_reached(cells_of(fenced, room))]
    open_floors = {room.floor for room in site.rooms if room not in rooms}
    seen = {exhibit for wing in wings for one in wing for exhibit in one.observation_points}
    missed = [f"Floor {floor.id}" for floor in site.floors if floor.id not in open_floors]
    missed += [room.title for room in rooms if room in site.labels.rooms]
    missed += [exhibit.title for exhibit in site.exhibits if exhibit.id not in seen]
    return TrialVisit([_walk_through(wing, router) for wing in wings], missed)


def _reached_from_entrance(site: Site, fenced: Site) -> Array:
    """(N,) the cells with a way, on foot or by lift, to most of the building's lowest floor.

    The largest part would not do, since a zone across the stairs may leave it upstairs.
    """
    walkable, lifts = fenced.walkable, site.labels.lifts
    building = passages.reachable(site.walkable, lifts)
    lowest = walkable.floor[np.where(building, walkable.points[:, 2], np.inf).argmin()]
    numbers = passages.wings(walkable, passages.lift_rides(walkable, lifts))[walkable.part]
    return np.asarray(numbers == np.bincount(numbers[building & (walkable.floor == lowest)]).argmax())


def _a_cell_of(wing: Wing) -> int:
    return next(itertools.chain(wing[0].targets, *wing[0].observation_points.values())).cell


def _walk_through(wing: Wing, router: Router) -> Array:
    stops: list[Stop] = []
    for visit in plan_visit(wing, np.random.default_rng(0))[: len(wing)]:
        due = [stop for stop in visit.stops if not stop.exhibit][:TARGETS_PER_ROOM]
        due += {stop.exhibit: stop for stop in visit.stops if stop.exhibit}.values()
        stops += nearest_first(due, stops[-1] if stops else due[-1])
    legs = [router.route(start.cell, end.cell) for start, end in itertools.pairwise([stops[0], *stops])]
    return np.concatenate(legs)

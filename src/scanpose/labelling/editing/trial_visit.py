"""A short simulated visit, which shows whether labels work before a dataset is made from them."""

import itertools
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Array
from scanpose.navigation.itinerary import nearest_first, plan_visit
from scanpose.navigation.keep_out import fence_off
from scanpose.navigation.observation import Stop
from scanpose.navigation.routes import QUICK, Router
from scanpose.navigation.venue import survey_venue
from scanpose.sites import Site

TARGETS_PER_ROOM = 3


@dataclass(frozen=True, eq=False)
class TrialVisit:
    paths: list[Array]
    """(N, 3) points at floor level, for each part of the site that has no path to the others"""
    missed_rooms: list[str]
    missed_exhibits: list[str]


def try_visit(site: Site) -> TrialVisit:
    """Visit each room once, with a few of the simulator's targets and one look at each exhibit."""
    site = fence_off(site)
    wings, router = survey_venue(site), Router(site.walkable, QUICK)
    paths = []
    for wing in wings:
        stops: list[Stop] = []
        for visit in plan_visit(wing, np.random.default_rng(0))[: len(wing)]:
            due = [stop for stop in visit.stops if not stop.exhibit][:TARGETS_PER_ROOM]
            due += {stop.exhibit: stop for stop in visit.stops if stop.exhibit}.values()
            stops += nearest_first(due, stops[-1] if stops else due[-1])
        legs = [router.route(start.cell, end.cell) for start, end in itertools.pairwise([stops[0], *stops])]
        paths.append(np.concatenate(legs))
    rooms = {one.room.id for wing in wings for one in wing}
    exhibits = {exhibit for wing in wings for one in wing for exhibit in one.observation_points}
    unreached = [room.id for room in site.labels.rooms if room.id not in rooms]
    unseen = [exhibit.id for exhibit in site.exhibits if exhibit.id not in exhibits]
    return TrialVisit(paths, unreached, unseen)

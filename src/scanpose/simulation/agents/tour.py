"""A short walk through a whole site, whose path is easy to follow on a plan."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Pose
from scanpose.navigation.itinerary import nearest_first
from scanpose.navigation.routes import Router
from scanpose.simulation import Visitor, survey_venue
from scanpose.sites import Site


@dataclass(frozen=True)
class Tour(Visitor):
    """One walk through the rooms in the order of their labels, with one look at each exhibit."""

    def walks(self, site: Site, seed: int, endless: bool) -> Iterator[Iterator[Pose]]:
        random = np.random.default_rng(seed)
        rooms = sorted(survey_venue(site, self.height, seed)[0], key=lambda one: site.rooms.index(one.room))
        stops = rooms[0].targets[:1]
        for room in rooms:
            unseen = [points[random.integers(len(points))] for points in room.observation_points.values()]
            stops += nearest_first(unseen, stops[-1])
        yield self.follow(stops, Router(site.walkable), random)

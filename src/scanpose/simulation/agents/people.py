"""Agents on foot, after Orlando, Furnari and Farinella (2020)."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from scanpose.geometry import Pose
from scanpose.navigation.itinerary import nearest_first, plan_stroll, plan_visit
from scanpose.navigation.keep_out import fence_off
from scanpose.navigation.observation import Stop
from scanpose.navigation.routes import Router
from scanpose.navigation.venue import Wing, stop_at, survey_venue
from scanpose.runtime.settings import Settings
from scanpose.simulation.agents.limits import EyeHeight, Fps, Share, Strength, WalkingSpeed
from scanpose.simulation.agents.shaking import HEAD_BOB, shake
from scanpose.simulation.agents.walker import Walker
from scanpose.sites import Site
from scanpose.sites.cells import roomy_cells
from scanpose.sites.surface import HEADROOM


@dataclass(frozen=True)
class Visitor(Settings):
    """An `Agent` that makes the museum paper's visit.

    Args:
        height: The camera's above the floor, in metres.
        speed: Its top speed, in metres a second.
        fps: Poses a second.
        lifelike: Makes each walk another person's stroll through the rooms.
        dwell: The usual seconds at an exhibit, if lifelike.
        skip: The share of exhibits that are passed by, if lifelike.
        bob: The strength of the head's bob, from 0 to 4, if lifelike.
    """

    height: EyeHeight = 1.7
    speed: WalkingSpeed = 1.2
    fps: Fps = 5.0
    lifelike: bool = False
    dwell: Annotated[float, Field(ge=0.5, le=600)] = 8.0
    skip: Share = 0.4
    bob: Strength = 1.0

    def walks(self, site: Site, seed: int, endless: bool) -> Iterator[Iterator[Pose]]:
        """Yield walks through the `site`. `seed` and `endless` are as in `Agent.walks`."""
        site = fence_off(site)
        wings = survey_venue(site, self.height, seed)
        router = Router(site.walkable)
        # Everyone finds the same works appealing.
        popularity = np.random.default_rng([seed, 2]).random(len(site.exhibits)).tolist()
        appeal = dict(zip((exhibit.id for exhibit in site.exhibits), popularity, strict=True))
        for number, wing in enumerate(itertools.cycle(wings) if endless else wings):
            random = np.random.default_rng([seed, 1, number])
            if self.lifelike:
                yield self._stroll(wing, appeal, router, random)
            else:
                stops = [stop for visit in plan_visit(wing, random) for stop in visit.stops]
                yield self.follow(stops, router, random)

    def follow(self, stops: Sequence[Stop], router: Router, random: np.random.Generator) -> Iterator[Pose]:
        """Reach the `stops` in turn along the `router`'s paths, looking around at `random`."""
        eyes = partial(router.walkable.eyes, height=self.height)
        walker = Walker(eyes(np.array([stops[0].position]))[0], self.speed, self.fps, random)
        yield walker.stand()
        for last, stop in itertools.pairwise([stops[0], *stops]):
            spot = None if stop.look_at is None else np.array(stop.look_at)
            yield from walker.walk(eyes(router.route(last.cell, stop.cell)), spot)
            if spot is not None:
                yield from walker.look_at(spot, stop.seconds)
            elif stop.cell == last.cell:
                yield from walker.look_around()

    def _stroll(
        self, wing: Wing, appeal: dict[str, float], router: Router, random: np.random.Generator
    ) -> Iterator[Pose]:
        height = min(max(self.height * random.normal(0.94, 0.05), 0.1), HEADROOM - 0.05)
        speed = min(max(self.speed * math.exp(random.normal(-0.15, 0.2)), 0.1), 3)
        person = replace(self, height=height, speed=speed)
        poses = person.follow(plan_stroll(wing, appeal, self.dwell, self.skip, random), router, random)
        return shake(poses, HEAD_BOB, self.bob, person.speed, self.fps, random)


@dataclass(frozen=True)
class Tour(Visitor):
    """One walk through the rooms in the order of their labels, with one look at each exhibit."""

    def walks(self, site: Site, seed: int, endless: bool) -> Iterator[Iterator[Pose]]:
        """Yield walks through the `site`. `seed` and `endless` are as in `Agent.walks`."""
        random = np.random.default_rng(seed)
        rooms = sorted(survey_venue(site, self.height, seed)[0], key=lambda one: site.rooms.index(one.room))
        stops = rooms[0].targets[:1]
        for room in rooms:
            unseen = [points[random.integers(len(points))] for points in room.observation_points.values()]
            stops += nearest_first(unseen, stops[-1])
        yield self.follow(stops, Router(site.walkable), random)


@dataclass(frozen=True)
class Wanderer(Settings):
    """An `Agent` of the museum paper's Stanford protocol, which walks through random targets.

    Args:
        heights: The camera's, in metres. They take turns from walk to walk.
        walks_per_height: How many walks each height gets.
        targets: How many a walk has. The last is the first.
        speed: Its top speed, in metres a second.
        fps: Poses a second.
    """

    heights: Annotated[tuple[EyeHeight, ...], Field(min_length=1)] = (1.5, 1.6, 1.7)
    walks_per_height: Annotated[int, Field(ge=1, le=10_000)] = 30
    targets: Annotated[int, Field(ge=3, le=10_000)] = 21
    speed: WalkingSpeed = 1.2
    fps: Fps = 5.0

    @property
    def height(self) -> float:
        """The mean of the `heights`, in metres."""
        return sum(self.heights) / len(self.heights)

    def walks(self, site: Site, seed: int, endless: bool) -> Iterator[Iterator[Pose]]:
        """Yield walks through the `site`. `seed` and `endless` are as in `Agent.walks`."""
        site = fence_off(site)
        cells, router = roomy_cells(site), Router(site.walkable)
        # Heights take turns, so that a run that is cut short has them all.
        for number in itertools.count() if endless else range(self.walks_per_height * len(self.heights)):
            random = np.random.default_rng([seed, 1, number])
            stops = [stop_at(site, cell) for cell in random.choice(cells, self.targets - 1).tolist()]
            person = Visitor(self.heights[number % len(self.heights)], self.speed, self.fps)
            yield person.follow([*stops, stops[0]], router, random)

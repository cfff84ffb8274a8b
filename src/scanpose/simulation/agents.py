"""Agents: whoever carries the camera."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from scanpose.geometry import Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation.keep_out import fence_off
from scanpose.simulation.motion import Walker
from scanpose.simulation.observation import Stop
from scanpose.simulation.routes import Router
from scanpose.simulation.venue import survey_venue
from scanpose.simulation.visit import plan_visit
from scanpose.sites import Site
from scanpose.sites.surface import HEADROOM


class Agent(Protocol):
    @property
    def fps(self) -> float:
        """Poses a second."""

    def walks(self, site: Site, seed: int, endless: bool) -> Iterable[Iterable[Pose]]:
        """Unbroken runs of `site_from_camera`: enough to cover the site once, or `endless` new ones."""


@dataclass(frozen=True)
class Visitor:
    """The museum visitor of Orlando, Furnari and Farinella (2020)."""

    height: float = 1.7
    """of the camera above the floor, in metres"""
    speed: float = 1.2
    """in metres a second"""
    fps: float = 5.0

    def __post_init__(self) -> None:
        for name, low, high in (("height", 0.1, HEADROOM), ("speed", 0.1, 3), ("fps", 1, 240)):
            if not low <= getattr(self, name) <= high:
                raise ScanposeError(
                    f"A visitor's {name} cannot be {getattr(self, name)}. Give {low} to {high}."
                )

    def walks(self, site: Site, seed: int, endless: bool) -> Iterator[Iterator[Pose]]:
        site = fence_off(site)
        wings = survey_venue(site, self.height, seed)
        router = Router(site.walkable)
        for number, wing in enumerate(itertools.cycle(wings) if endless else wings):
            random = np.random.default_rng([seed, 1, number])
            stops = [stop for visit in plan_visit(wing, random) for stop in visit.stops]
            yield self.follow(stops, router, random)

    def follow(self, stops: Sequence[Stop], router: Router, random: np.random.Generator) -> Iterator[Pose]:
        """Start at the first stop and reach the others in turn. Each path is found when it is needed."""
        eyes = partial(router.walkable.eyes, height=self.height)
        walker = Walker(eyes(np.array([stops[0].position]))[0], self.speed, self.fps, random)
        yield walker.stand()
        for last, stop in itertools.pairwise([stops[0], *stops]):
            spot = None if stop.look_at is None else np.array(stop.look_at)
            yield from walker.walk(eyes(router.route(last.cell, stop.cell)), spot)
            if spot is not None:
                yield from walker.look_at(spot)
            elif stop.cell == last.cell:
                yield from walker.look_around()


AGENTS: dict[str, Callable[[], Agent]] = {"visitor": Visitor}

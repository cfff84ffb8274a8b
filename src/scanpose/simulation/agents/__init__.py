"""Agents: whoever or whatever carries the camera."""

from collections.abc import Iterable
from typing import Protocol

from scanpose.geometry import Pose
from scanpose.simulation.agents.forklift import Forklift
from scanpose.simulation.agents.people import Visitor, Wanderer
from scanpose.simulation.agents.platforms import Conveyor, Grid, Meander
from scanpose.sites import Site

__all__ = ["AGENTS", "Agent", "Conveyor", "Forklift", "Grid", "Meander", "Visitor", "Wanderer"]


class Agent(Protocol):
    """It may also state its camera's `height`, that it is `wheeled`, and that it is not `continuous`."""

    @property
    def fps(self) -> float:
        """Poses a second."""

    def walks(self, site: Site, seed: int, endless: bool) -> Iterable[Iterable[Pose]]:
        """Unbroken runs of `site_from_camera`: enough to cover the site once, or `endless` new ones."""


AGENTS: dict[str, type[Visitor | Wanderer | Forklift | Conveyor | Meander | Grid]] = {
    kind.__name__.lower(): kind for kind in (Visitor, Wanderer, Forklift, Conveyor, Meander, Grid)
}

"""What goes into the localizer, and what comes out."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization.space import MAX_REACH
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Place, Site

Status = Literal["ok", "predicted", "lost", "ambiguous", "unreadable"]


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera's picture."""

    pixels: Array
    """(H, W, 3) uint8 RGB, upright"""
    camera: Camera | None = None
    """None to have the focal length estimated"""
    vehicle_from_camera: Pose | None = None
    """The camera's mount on a vehicle whose origin is on the floor. Poses are then the vehicle's."""
    exact_focal: bool = True
    """False to refine the camera's focal length, as one from EXIF needs"""


@dataclass(frozen=True)
class Prior:
    """Where the camera is known to be. Poses elsewhere are ruled out."""

    floor: int | None = None
    room: str | None = None
    position: tuple[float, float] | None = None
    """x and y"""
    radius: float | None = None
    """metres around `position`, 3 by default"""

    def check(self, site: Site) -> None:
        for kind, given, known in (
            ("floor", self.floor, [floor.id for floor in site.floors]),
            ("room", self.room, [room.id for room in site.rooms]),
        ):
            if given is not None and given not in known:
                choices = ", ".join(map(str, known))
                raise ScanposeError(f"{site.path} has no {kind} '{given}'. Choose one of: {choices}.")
        if self.position is None:
            if self.radius is not None:
                raise ScanposeError("A radius needs a rough position to be around. Add `position`.")
            return
        if not (self._reach > 0 and all(map(math.isfinite, self.position))):
            raise ScanposeError("A rough position needs a finite x and y and a positive radius, in metres.")
        low, high = site.walkable.extent
        if math.dist(self.position, np.clip(self.position, low, high)) > self._reach + MAX_REACH:
            raise ScanposeError(
                f"The rough position is outside {site.path}, whose floors span x {low[0]:.1f} to "
                f"{high[0]:.1f} and y {low[1]:.1f} to {high[1]:.1f}. Give it in the site's frame, in metres."
            )

    @property
    def _reach(self) -> float:
        return 3.0 if self.radius is None else self.radius

    def widened(self, metres: float) -> "Prior":
        return self if self.position is None else replace(self, radius=self._reach + metres)

    def allows(self, site: Site, position: Array, slack: float) -> bool:
        """Whether a camera may be within `slack` metres of a position."""
        if self.position is not None and math.dist(position[:2], self.position) > self._reach + slack:
            return False
        if self.floor is None and self.room is None:
            return True
        floor, spot = site.floor_at(position), shapely.Point(position[:2])
        rooms = (room for room in site.rooms if (room.id, room.floor) == (self.room, floor))
        in_room = self.room is None or any(room.shape.distance(spot) <= slack for room in rooms)
        return in_room and self.floor in (None, floor)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose whose render agrees with the photo."""

    pose: Pose
    error_m: float
    agreement: float
    """from 0 to 1: the share of the render's detail that is found in the photo"""
    camera: Camera
    """the first shot's, with the focal length that was found"""
    displaced: bool = False
    """whether only a picture or the like agrees, and it seems to have been moved since the scan"""


@dataclass(frozen=True, eq=False)
class Location:
    """`pose`, `error_m` and `place` are given only when `status` is `ok` or `predicted`."""

    status: Status
    pose: Pose | None = None
    """`site_from_camera`, or `site_from_vehicle` for mounted cameras"""
    error_m: float | None = None
    """the radius that holds the true position 95% of the time"""
    place: Place | None = None
    candidates: tuple[Candidate, ...] = ()
    """the best first: one if `ok`; several if `ambiguous`, or one that is displaced"""
    seconds: float | None = None
    """that it took, where that was measured"""

"""From a walk's evidence to places on the plan: where the building has changed, and where it was checked."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scanpose.detection.inventory import Change
from scanpose.detection.patches import PATCH_METRES, Patch, middles
from scanpose.geometry import Array
from scanpose.runtime.progress import counted
from scanpose.sites import Room, Site
from scanpose.sites.spans import label_components

_LEAST_PATCHES = 6
"""Fewer that touch each other are a reflection, a screen or a passer-by."""


@dataclass(frozen=True, eq=False)
class Spot:
    """A place that no longer matches the scan, with the id of its `floor`, and its `room`."""

    floor: int
    room: Room
    points: Array
    """(N, 3) the middles of its patches of surface, or the one place where the camera was lost"""
    lost_frames: int = 0
    """how many frames in a row could not be located from there on"""

    def __str__(self) -> str:
        x, y, _ = self.points.mean(axis=0)
        if self.lost_frames:
            return (
                f"{counted(self.lost_frames, 'frame')} in a row matched nothing from x {x:.1f}, y {y:.1f} on"
            )
        return f"about {len(self.points) * PATCH_METRES**2:.1f} m² differ at x {x:.1f}, y {y:.1f}"


@dataclass(frozen=True, eq=False)
class Survey:
    """The `spots` that `changes` found in so many `frames`, of which so many were `located`.

    Printing it gives the report.
    """

    spots: list[Spot]
    exhibits: list[Change]
    """those that seem to have moved or gone"""
    confirmed: Array
    """(N, 3) the middles of the patches that were seen to be as scanned"""
    unchecked: list[Room]
    """the rooms of which too little was seen, from too few places"""
    frames: int
    located: int

    @property
    def rescan(self) -> list[Room]:
        """The rooms to scan again, from the most changed."""
        return list({spot.room.id: spot.room for spot in self.spots}.values())

    def __str__(self) -> str:
        lines = [f"Located {self.located:,} of {counted(self.frames, 'frame')}."]
        for room in self.rescan:
            causes = "; ".join(str(spot) for spot in self.spots if spot.room is room)
            lines.append(f"Scan {room.title} on floor {room.floor} again: {causes}.")
        if not self.spots and len(self.confirmed):
            lines.append("What was checked matches the scan.")
        lines += map(str, self.exhibits)
        if self.unchecked:
            names = ", ".join(room.title for room in self.unchecked[:10]) + " and others" * (
                len(self.unchecked) > 10
            )
            lines.append(f"Not checked, since too little was seen from three places: {names}.")
        return "\n".join(lines)


def find_spots(site: Site, patches: dict[Patch, bool]) -> list[Spot]:
    """Join the changed patches that touch, the largest first."""
    cells = np.reshape([patch for patch, is_changed in patches.items() if is_changed], (-1, 3))
    numbers = label_components(len(cells), *KDTree(cells).query_pairs(1.8, output_type="ndarray").T)
    groups = sorted(
        (middles(cells[numbers == number]) for number in np.unique(numbers)), key=len, reverse=True
    )
    return [spot_at(site, points) for points in groups if len(points) >= _LEAST_PATCHES]


def spot_at(site: Site, points: Array, lost_frames: int = 0) -> Spot:
    room = room_of(site, points.mean(axis=0))
    return Spot(room.floor, room, points, lost_frames)


def room_of(site: Site, point: Array) -> Room:
    """The room that a point on a surface belongs to, though it may lie in a wall or just under the floor."""
    floor = site.floor_at(np.add(point, (0, 0, PATCH_METRES / 2)))
    return site.room_at(point[:2], floor) or site.rooms_near(point[:2], floor, 0.01)[0]

"""How good a scan is, and what to scan again."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.surfaces import resolution
from scanpose.runtime.progress import counted
from scanpose.runtime.threads import map_ordered
from scanpose.sites.cells import cells_within, standpoints
from scanpose.sites.indoors import SMALLEST_PART_M2
from scanpose.sites.site import Site
from scanpose.sites.surface import EYE_HEIGHT
from scanpose.sites.upright import survey
from scanpose.sites.walkable import Floor

WORST_GAP, COARSEST_DETAIL = 0.15, 0.02
_SPACING, _MOST_STANDPOINTS, _MOST_LISTED = 1.5, 600, 3
_FLAT_EDGE = 0.5
_LOOKOUT = Camera.from_fov(24, 24, 90)


@dataclass(frozen=True)
class Spot:
    floor: int
    room: str | None
    """its name"""
    x: float
    y: float
    amount: float

    def __str__(self) -> str:
        return f"{f'{self.room}, ' if self.room else ''}floor {self.floor}, at x {self.x:.1f}, y {self.y:.1f}"


@dataclass(frozen=True)
class Health:
    """Printing it gives the report."""

    floors: list[Floor]
    rooms: dict[int, int]
    """how many each floor has"""
    cut_off: list[Spot]
    """the parts with no path to the largest one, with their walkable m²"""
    unscanned: float
    """the share of a visitor's level views that shows no surface"""
    gaps: list[Spot]
    """the places where that share is highest"""
    floorless: list[str]
    """the names of the rooms that hold no walkable floor"""
    detail: float | None
    """the median distance in metres between texels or coloured vertices; None for flat colours"""

    def advice(self) -> list[str]:
        lines = [f"Scan the way to {spot}: open its door, or scan its stairs." for spot in self.cut_off]
        lines = lines[:_MOST_LISTED]
        lines += [
            f"Scan again around {spot}: {spot.amount:.0%} of the view is missing." for spot in self.gaps
        ]
        if self.floorless:
            more = " and others" * (len(self.floorless) > _MOST_LISTED)
            lines.append(f"Scan {', '.join(self.floorless[:_MOST_LISTED])}{more}: no floor was found there.")
        if self.detail is None:
            lines.append("Export with textures: photos cannot be located by flat colours.")
        elif self.detail > COARSEST_DETAIL:
            lines.append(
                "Export with larger textures, or scan from closer: close-ups will be hard to locate."
            )
        return lines

    def __str__(self) -> str:
        rows = [
            (
                f"Floor {floor.id}",
                f"{floor.walkable_m2:,.1f} m² walkable at {round(floor.elevation, 2) + 0:.2f} m, "
                f"{counted(self.rooms[floor.id], 'room')}",
            )
            for floor in self.floors
        ]
        area = sum(spot.amount for spot in self.cut_off)
        rows += [
            ("Unreachable", f"{counted(len(self.cut_off), 'part')}, {area:,.1f} m²" if area else "nothing"),
            ("Holes", f"{self.unscanned:.0%} of what a visitor sees was not scanned"),
            ("Texture", f"{1000 * self.detail:,.1f} mm a pixel" if self.detail else "none"),
        ]
        first, *others = self.advice() or ["nothing"]
        rows += [("To rescan", first), *(("", line) for line in others)]
        return "\n".join(f"{title:13}{text}" for title, text in rows)


def check_health(site: Site) -> Health:
    walkable = site.walkable

    def spot(cell: int, amount: float) -> Spot:
        x, y, _ = walkable.points[cell].tolist()
        room = site.room_at((x, y), floor := int(walkable.floor[cell]))
        return Spot(floor, room.title if room and room in site.labels.rooms else None, x, y, amount)

    roomiest = np.argsort(-walkable.clearance, kind="stable")
    areas = walkable.areas
    middles = roomiest[np.unique(walkable.part[roomiest], return_index=True)[1]]
    cut_off = [spot(middles[part], float(areas[part])) for part in np.argsort(-areas, kind="stable")[1:]]
    cut_off = [part for part in cut_off if part.amount >= SMALLEST_PART_M2]

    spacing = max(_SPACING, np.sqrt(areas.sum() / _MOST_STANDPOINTS))
    cells = standpoints(walkable, spacing)
    renderer = site.renderer

    def missing(ground: Array) -> float:
        poses = (Pose.from_angles(ground + np.array([0, 0, EYE_HEIGHT]), yaw) for yaw in range(0, 360, 90))
        depths = [renderer.render(pose, _LOOKOUT, colour=False, mask=False).depth for pose in poses]
        return float(np.mean(np.equal(depths, 0)))

    shares = np.array(list(map_ordered(missing, walkable.points[cells])))
    gaps: list[Spot] = []
    left, tree = shares.copy(), KDTree(walkable.points[cells] * (1, 1, 3))
    while len(gaps) < _MOST_LISTED and left.max() > WORST_GAP:
        gaps.append(spot(cells[worst := int(left.argmax())], float(left[worst])))
        left[tree.query_ball_point(tree.data[worst], 3 * spacing)] = 0
    rooms = {floor.id: sum(room.floor == floor.id for room in site.rooms) for floor in site.floors}
    edge, texel = resolution(site.mesh, survey(site.mesh)[0])
    floorless = [
        room.title for room in site.labels.rooms if not len(cells_within(walkable, room.shape, room.floor))
    ]
    detail = texel or (edge if edge < _FLAT_EDGE else None)
    return Health(site.floors, rooms, cut_off, float(shares.mean()), gaps, floorless, detail)

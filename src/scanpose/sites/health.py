"""How good a scan is, and what to scan again."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Camera, Pose
from scanpose.geometry.surfaces import resolution
from scanpose.runtime.progress import counted, log
from scanpose.sites.cells import cells_of, panorama_poses, standpoints
from scanpose.sites.floors import Floor
from scanpose.sites.indoors import SMALLEST_PART_M2
from scanpose.sites.labels import Room
from scanpose.sites.passages import idle_passages, reachable
from scanpose.sites.site import Site
from scanpose.sites.upright import sample_building

WORST_GAP, COARSEST_DETAIL = 0.15, 0.02
_SPACING, _MOST_STANDPOINTS, _MOST_LISTED = 1.5, 600, 3
_FLAT_EDGE = 0.5
_LARGEST_NOOK_M2 = 4.0
_PROBE = Camera.from_fov(24, 24, 90)


@dataclass(frozen=True)
class Defect:
    """A flaw of the scan at `x` and `y` in metres, in the room of that name. `Health` explains `amount`."""

    floor: int
    room: str | None
    x: float
    y: float
    amount: float

    def __str__(self) -> str:
        place = f"floor {self.floor}, at x {self.x:.1f}, y {self.y:.1f}"
        return f"{self.room}, {place}" if self.room else place


@dataclass(frozen=True)
class Health:
    """The measured quality of a site's scan. Printing it gives the report."""

    floors: list[Floor]
    rooms: dict[int, int]
    """the number of rooms, by floor id"""
    cut_off: list[Defect]
    """the parts with no path to the largest one, with their walkable m²"""
    unscanned: float
    """the share of a visitor's level views that shows no surface"""
    gaps: list[Defect]
    """the places where that share is highest"""
    floorless: list[str]
    """the names of the rooms whose floor the scan lacks"""
    detail: float | None
    """the median distance in metres between texels or coloured vertices; None for flat colours"""

    def advice(self) -> list[str]:
        """Return what to scan or export again, one sentence for each defect."""
        lines = [f"Scan the way to {spot}, or mark an opening or a lift there." for spot in self.cut_off]
        del lines[_MOST_LISTED:]
        for floor in self.floors:
            if floor.assumed:
                lines.append(f"Scan floor {floor.id} itself: it is assumed to lie at the foot of the walls.")
        for spot in self.gaps:
            lines.append(f"Scan again around {spot}: {spot.amount:.0%} of the view is missing.")
        if self.floorless:
            more = " and others" if len(self.floorless) > _MOST_LISTED else ""
            lines.append(f"Scan {', '.join(self.floorless[:_MOST_LISTED])}{more}: no floor was found there.")
        if self.detail is None:
            lines.append("Export with textures: photos cannot be located by flat colours.")
        elif self.detail > COARSEST_DETAIL:
            lines.append(
                "Export with larger textures, or scan from closer: close-ups will be hard to locate."
            )
        return lines

    def __str__(self) -> str:
        rows = []
        for floor in self.floors:
            elevation = round(floor.elevation, 2) + 0  # adding zero drops the sign of -0.0
            rooms = counted(self.rooms[floor.id], "room")
            walkable = f"{floor.walkable_m2:,.1f} m² walkable at {elevation:.2f} m"
            rows.append((f"Floor {floor.id}", f"{walkable}, {rooms}"))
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
    """Measure a scan's unreachable parts, holes and texture resolution."""
    walkable = site.walkable
    for label in idle_passages(walkable, site.labels):
        log.warning(f"'{label.title}' joins nothing: an opening needs floor beside it, and a lift two stops.")

    def spot(cell: int, amount: float) -> Defect:
        x, y, _ = walkable.points[cell].tolist()
        floor = int(walkable.floor[cell])
        room = site.room_at((x, y), floor)
        return Defect(floor, room.title if room and room in site.labels.rooms else None, x, y, amount)

    roomiest = np.argsort(-walkable.clearance, kind="stable")
    areas = walkable.areas
    middles = roomiest[np.unique(walkable.part[roomiest], return_index=True)[1]]
    reached = reachable(walkable, site.labels.lifts)

    def is_cut_off(cell: int, area: float) -> bool:
        """The strip behind a bed needs no way to it, if its room has one."""
        if reached[cell] or area < SMALLEST_PART_M2:
            return False
        room = site.room_at(walkable.points[cell, :2], int(walkable.floor[cell]))
        is_entered = room in site.labels.rooms and room and reached[cells_of(site, room)].mean() > 0.5
        return area >= _LARGEST_NOOK_M2 or not is_entered

    parts = [(int(middles[part]), float(areas[part])) for part in np.argsort(-areas, kind="stable")]
    cut_off = [spot(*part) for part in parts if is_cut_off(*part)]

    spacing = max(_SPACING, np.sqrt(areas.sum() / _MOST_STANDPOINTS))
    cells = standpoints(walkable, spacing)
    frames = site.renderer.render_batch(panorama_poses(walkable, cells), _PROBE, colour=False, mask=False)
    shares = np.reshape([frame.depth == 0 for frame in frames], (len(cells), -1)).mean(axis=1)
    gaps: list[Defect] = []
    left, tree = shares.copy(), KDTree(walkable.points[cells] * (1, 1, 3))
    while len(gaps) < _MOST_LISTED and left.max() > WORST_GAP:
        worst = int(left.argmax())
        gaps.append(spot(cells[worst], float(left[worst])))
        left[tree.query_ball_point(tree.data[worst], 3 * spacing)] = 0
    rooms = {floor.id: sum(room.floor == floor.id for room in site.rooms) for floor in site.floors}
    edge, texel = resolution(site.mesh, sample_building(site.mesh)[0])
    floorless = [room.title for room in site.labels.rooms if not _has_floor(site, room)]
    detail = texel or (edge if edge < _FLAT_EDGE else None)
    return Health(site.floors, rooms, cut_off, float(shares.mean()), gaps, floorless, detail)


def _has_floor(site: Site, room: Room) -> bool:
    """A bathroom may have a floor and yet be too cramped to walk in."""
    if len(site.walkable.cells_in(room.shape, room.floor)):
        return True
    height = next(floor.elevation for floor in site.floors if floor.id == room.floor) + 1.2
    eye = np.array([*room.shape.representative_point().coords[0], height])
    depth = site.renderer.render(Pose.from_angles(eye, 0, -90), _PROBE, colour=False, mask=False).depth
    return bool((np.abs(depth - 1.2) < 0.3).mean() > 0.1)

"""Where the editor's camera can stand, and how it gets there."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from scanpose.geometry import Array, Camera, Cuboid, Pose
from scanpose.sites import Site
from scanpose.sites.surface import EYE_HEIGHT

# People click on floor beside a wall too, where no person's centre can be.
FLOOR_REACH, FLOOR_TOLERANCE = 0.7, 0.12


class Stance(NamedTuple):
    eye: tuple[float, float, float]
    floor: int


class Ground:
    """The walkable area, for a camera at eye height."""

    def __init__(self, site: Site) -> None:
        self._site, self._walkable = site, site.walkable
        self._cells = KDTree(self._walkable.points, balanced_tree=False)

    def nearest(self, feet: ArrayLike, floor: int | None = None) -> Stance:
        cell = self._cell(feet)
        if floor is not None and self._walkable.floor[cell] != floor:
            distances = np.linalg.norm(self._walkable.points - np.asarray(feet), axis=1)
            cell = int(np.where(self._walkable.floor == floor, distances, np.inf).argmin())
        return self._stance(cell)

    def is_floor(self, point: Array) -> bool:
        offset = self._walkable.points[self._cell(point)] - point
        return math.hypot(*offset[:2]) < FLOOR_REACH and bool(abs(offset[2]) < FLOOR_TOLERANCE)

    def step(self, eye: ArrayLike, east: float, north: float) -> Stance:
        """Move as far as the floor goes, up and down stairs, and slide along what is in the way."""
        points, links, width = self._walkable.points, self._walkable.links, self._walkable.cell
        feet = np.subtract(eye, (0, 0, EYE_HEIGHT))
        cell = self._cell(feet)
        xy = np.clip(feet[:2], points[cell, :2] - 0.49 * width, points[cell, :2] + 0.49 * width)
        count = math.ceil(2 * math.hypot(east, north) / width)
        for _ in range(count):
            for axis, change in enumerate((east / count, north / count)):
                offset = xy[axis] + change - points[cell, axis]
                if abs(offset) > width / 2:
                    if (neighbour := links[cell, axis + (0 if offset > 0 else 2)]) < 0:
                        continue
                    cell = neighbour
                xy[axis] += change
        return self._stance(cell, xy)

    def entrance(self) -> tuple[Stance, Array]:
        """An open place in the largest connected part, and the far point that it looks at."""
        walkable = self._walkable
        main = walkable.reachable
        lowest = walkable.floor == walkable.floor[np.where(main, walkable.points[:, 2], np.inf).argmin()]
        stance = self._stance(int(np.where(main & lowest, walkable.clearance, -1).argmax()))
        probe = Camera.from_fov(16, 8, 60)

        def openness(pose: Pose) -> float:
            return float(np.sqrt(self._site.renderer.render(pose, probe, colour=False).depth).mean())

        best = max((Pose.from_angles(stance.eye, yaw) for yaw in range(0, 360, 15)), key=openness)
        return stance, best.apply((0, 0, 5))

    def viewpoint(self, cuboid: Cuboid) -> Stance:
        """A place from which much of a cuboid is seen, at a comfortable distance."""
        renderer = self._site.renderer.with_exhibits([cuboid])
        floor = self._site.floor_at(cuboid.center)
        elevation = next(one.elevation for one in self._site.floors if one.id == floor)
        diagonal = math.hypot(*cuboid.size)
        ideal = max(1.3, 1.4 * diagonal)
        bearings = np.radians(cuboid.yaw + np.arange(0, 360, 22.5))
        ring = np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(len(bearings))])
        wishes = np.array([*cuboid.center[:2], elevation]) + np.concatenate(
            [ring * ideal * n for n in (0.6, 1, 2)]
        )

        def merit(stance: Stance) -> float:
            distance = max(math.dist(stance.eye, cuboid.center), 0.01)
            fov = min(max(2 * math.degrees(math.atan2(diagonal / 2, distance)), 1), 120)
            pose = Pose.looking_at(stance.eye, cuboid.center)
            seen = renderer.render(pose, Camera.from_fov(32, 32, fov), colour=False).mask
            return (float(seen.mean()) + 1e-3) * math.sqrt(min(distance / ideal, ideal / distance))

        return max(map(self._stance, np.unique(self._cells.query(wishes)[1])), key=merit)

    def _cell(self, feet: ArrayLike) -> int:
        return int(self._cells.query(feet)[1])

    def _stance(self, cell: int, xy: Array | None = None) -> Stance:
        point = self._walkable.points[cell]
        x, y = (point[:2] if xy is None else xy).tolist()
        z = self._walkable.eyes(point[None], EYE_HEIGHT)[0, 2]
        return Stance((x, y, float(z)), int(self._walkable.floor[cell]))

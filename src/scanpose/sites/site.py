"""A site: one building's scan, floors, walkable area and labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from scanpose.formats.folders import PathLike
from scanpose.geometry import Array, Camera, Mesh, Pose
from scanpose.geometry.camera import ONE_RAY
from scanpose.rendering import MeshRenderer, Renderer
from scanpose.sites import mesh_files, storage
from scanpose.sites.label_files import read_labels
from scanpose.sites.labels import Exhibit, Labels, Room
from scanpose.sites.walkable import Floor, Walkable


@dataclass(frozen=True)
class Place:
    """Where a camera is and what it looks at. `None` where there is no such thing."""

    floor: int | None
    room: str | None
    exhibit: str | None
    exhibit_distance: float | None
    """metres from the camera to the exhibit's surface at the centre of the image"""


class Site:
    """An open site folder. The mesh, the walkable area and the renderer load on first use."""

    def __init__(self, path: Path, manifest: storage.Manifest, labels: Labels) -> None:
        self.path = path
        self._manifest = manifest
        self.labels = labels
        self.floors: list[Floor] = manifest.floors
        self.exhibits: list[Exhibit] = labels.exhibits
        self.triangles = manifest.triangles
        self.scan_digest = manifest.scan_digest
        self.frame = manifest.frame

    def __fspath__(self) -> str:
        return str(self.path)

    def __getstate__(self) -> dict[str, object]:
        """For a `DataLoader`'s processes, each of which makes its own renderer."""
        return {name: value for name, value in vars(self).items() if name != "renderer"}

    @classmethod
    def open(cls, path: PathLike) -> Site:
        folder = Path(path)
        manifest = storage.read_manifest(folder)
        labels = read_labels(folder / storage.LABELS)
        labels.require_floors([floor.id for floor in manifest.floors], folder / storage.LABELS)
        return cls(folder, manifest, labels)

    @cached_property
    def mesh(self) -> Mesh:
        return mesh_files.read_mesh(self.path / storage.MODEL)

    @cached_property
    def walkable(self) -> Walkable:
        return storage.read_walkable(self.path / storage.MODEL)

    @cached_property
    def renderer(self) -> Renderer:
        order = mesh_files.read_order(self.path / storage.MODEL, self.mesh)
        return MeshRenderer(self.mesh, [exhibit.cuboid for exhibit in self.exhibits], order)

    @cached_property
    def rooms(self) -> list[Room]:
        """The labelled rooms. A floor with none is one room."""
        labelled = {room.floor for room in self.labels.rooms}
        return self.labels.rooms + [self._whole(floor) for floor in self.floors if floor.id not in labelled]

    def with_labels(self, labels: Labels) -> Site:
        """The site with labels that need not be saved. The two share what is costly to load."""
        other = Site(self.path, self._manifest, labels)
        other.mesh, other.walkable = self.mesh, self.walkable
        other.renderer = self.renderer.with_exhibits([exhibit.cuboid for exhibit in labels.exhibits])
        return other

    def plan_path(self, floor: int) -> Path:
        """The picture of a floor that `init` drew."""
        return storage.plan_path(self.path, floor)

    def describe(self, site_from_camera: Pose, camera: Camera | None = None) -> Place:
        """Give `camera` if the centre of its image is off its optical axis."""
        floor = self.floor_at(site_from_camera.position)
        room = self.room_at(site_from_camera.position[:2], floor)
        return Place(floor, room.id if room else None, *self._exhibit_in_view(site_from_camera, camera))

    def floor_at(self, position: ArrayLike) -> int:
        """The floor of the ground under a point. A staircase changes floor halfway up."""
        if len(self.floors) == 1:
            return self.floors[0].id
        x, y, z = np.asarray(position, float)
        misfits = {}
        for floor, (tree, heights) in self._ground.items():
            sideways, nearest = tree.query((x, y))
            height = z - heights[nearest]
            # Nothing is under its own floor, and little is higher above it than a ceiling.
            misfits[floor] = sideways + (100 - height if height < 0 else 2 * max(height - 2.2, 0))
        return min(misfits, key=misfits.__getitem__)

    def room_at(self, xy: ArrayLike, floor: int) -> Room | None:
        """The smallest room whose outline holds a point."""
        rooms, tree = self._outlines[floor]
        found = tree.query(shapely.points(xy), predicate="intersects")
        return rooms[found.min()] if len(found) else None

    def rooms_near(self, xy: ArrayLike, floor: int, margin: float) -> list[Room]:
        """The room nearest to a point and those at most `margin` farther, the nearer and smaller first."""
        (rooms, tree), point = self._outlines[floor], shapely.points(xy)
        reach = tree.query_nearest(point, return_distance=True)[1][0] + margin
        found = np.sort(tree.query(point, "dwithin", reach))
        return [
            rooms[n] for n in found[np.argsort(shapely.distance(tree.geometries[found], point), stable=True)]
        ]

    def _exhibit_in_view(self, pose: Pose, camera: Camera | None) -> tuple[str | None, float | None]:
        if not self.exhibits:
            return None, None
        ray = camera.through((camera.width - 1) / 2, (camera.height - 1) / 2) if camera else ONE_RAY
        seen = self.renderer.render(pose, ray, colour=False)
        if not seen.mask[0, 0]:
            return None, None
        distance = np.linalg.norm(ray.unproject(np.zeros(2), seen.depth[0, 0]))
        return self.exhibits[seen.mask[0, 0] - 1].id, float(distance)

    def _whole(self, floor: Floor) -> Room:
        rim = self.walkable.points[self.walkable.floor == floor.id, :2]
        # Cells are sorted by x and then y, so the ends of each row hold the whole hull.
        ends = np.flatnonzero(np.diff(rim[:, 0], prepend=np.inf, append=np.inf))
        hull = shapely.multipoints(rim[np.concatenate([ends[:-1], ends[1:] - 1])]).convex_hull
        corners = np.round(hull.buffer(1.0, quad_segs=1).exterior.coords[:-1], 3)
        name = f"floor-{floor.id}"
        while any(room.id == name for room in self.labels.rooms):
            name += "+"
        return Room(id=name, name=f"Floor {floor.id}", floor=floor.id, polygon=corners.tolist())

    @cached_property
    def _ground(self) -> dict[int, tuple[KDTree, Array]]:
        on_floors = {floor.id: self.walkable.points[self.walkable.floor == floor.id] for floor in self.floors}
        return {
            floor: (KDTree(points[:, :2], balanced_tree=False), points[:, 2])
            for floor, points in on_floors.items()
        }

    @cached_property
    def _outlines(self) -> dict[int, tuple[list[Room], shapely.STRtree]]:
        by_size = sorted(self.rooms, key=lambda room: room.shape.area)
        on_floors = {floor.id: [room for room in by_size if room.floor == floor.id] for floor in self.floors}
        return {
            floor: (rooms, shapely.STRtree([room.shape for room in rooms]))
            for floor, rooms in on_floors.items()
        }


def open_site(site: Site | PathLike) -> Site:
    return site if isinstance(site, Site) else Site.open(site)

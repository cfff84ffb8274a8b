"""One rectangular room: its six faces, what stands in it, and its lamps, baked into a mesh."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from scanpose.geometry import Array, Mesh, Pose
from scanpose.samples.kit import shapes
from scanpose.samples.kit.lighting import Lamp, illuminate, lit_mesh
from scanpose.samples.kit.materials import Material
from scanpose.samples.kit.shapes import Rect, Shape

WALL_DEPTH = 0.16
"""Each of two neighbouring rooms builds this much of the wall between them."""
LIGHT_STEP = 0.25
"""Metres between the vertices of floors and walls, away from the edges of shadows."""


@dataclass(eq=False)
class Face:
    """A wall, floor or ceiling. As seen from the room, its x runs right, y up and z into the room."""

    site_from_face: Pose
    width: float
    height: float
    openings: list[Rect] = field(default_factory=list)

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, self.width, self.height)

    def bounds(self, rect: Rect, back: float, front: float) -> Array:
        """(2, 3) lowest and highest corner, in the site, of a box on this face."""
        return np.sort(self.site_from_face.apply([(*rect[:2], back), (*rect[2:], front)]), axis=0)

    def spans(self, margin: float = 0.0, below: float = np.inf) -> list[tuple[float, float]]:
        """The stretches that keep `margin` from the ends, and from openings that start `below` a height."""
        gaps = sorted((hole.left, hole.right) for hole in self.openings if hole.bottom < below)
        edges = [0.0, *itertools.chain(*gaps), self.width]
        stretches = zip(edges[::2], edges[1::2], strict=True)
        return [(left + margin, right - margin) for left, right in stretches if right - left > 2 * margin]


class Interior:
    """A room under construction. Its `walls` are the south, east, north and west one."""

    def __init__(self, plan: Rect, height: float) -> None:
        self.plan, self.height = plan, height
        self.floor = Face(Pose(np.eye(3), np.array([*plan[:2], 0.0])), plan.width, plan.height)
        overhead = Pose(np.diag([1.0, -1.0, -1.0]), np.array([plan.left, plan.top, height]))
        self.ceiling = Face(overhead, plan.width, plan.height)
        self.walls = []
        for end, start in itertools.pairwise(np.array([(x, y, 0) for x, y in [*plan.corners, plan[:2]]])):
            right, up = shapes.unit(end - start), (0, 0, 1)
            pose = Pose(np.column_stack([right, up, np.cross(right, up)]), start)
            self.walls.append(Face(pose, float(np.linalg.norm(end - start)), height))
        self._parts: list[tuple[Shape, Material, bool]] = []
        self._obstacles: list[Array] = []
        self.lamps: list[Lamp] = []

    def add(self, face: Face, shape: Shape, material: Material, *, shadowed: bool = True) -> None:
        """Add a shape given in a face's frame. One that lies inside its own obstacle is not `shadowed`."""
        if material.tile:
            shape = replace(shape, uvs=shape.vertices[:, :2] / material.tile)
        self._parts.append((shape.moved(face.site_from_face), material, shadowed))

    def obstruct(self, face: Face, rect: Rect, back: float, front: float) -> None:
        """Let a box cast shadows."""
        self._obstacles.append(face.bounds(rect, back, front))

    def add_solid(self, face: Face, rect: Rect, back: float, front: float, material: Material) -> None:
        """A box that casts shadows."""
        self.add(face, shapes.box(rect, back, front), material, shadowed=False)
        self.obstruct(face, rect, back, front)

    def add_soft_light(self, face: Face, rect: Rect, z: float, power: ArrayLike, step: float = 0.7) -> None:
        """Light from a whole rectangle, as lamps at most `step` apart that share the power."""
        points = face.site_from_face.apply(shapes.panel(rect, z, step).vertices)
        aim = face.site_from_face.rotation[:, 2]
        self.lamps += [Lamp(point, aim, np.divide(power, len(points)), 105) for point in points]

    def cover(self, face: Face, material: Material, step: float = LIGHT_STEP) -> None:
        """Surface a face. Do it last: it gets extra vertices for the shadows of the obstacles on it."""
        outlines = [face.rect, *face.openings]
        soft = [face.rect.grown(-0.08)]
        for obstacle in self._obstacles:
            low, high = np.sort(face.site_from_face.inverse().apply(obstacle), axis=0)
            if low[2] < 0.05 and high[2] < 2:
                outline = Rect(*low[:2], *high[:2])
                soft += [outline.grown(-0.02), outline.grown(0.08)]
        stations = []
        for axis, length in enumerate((face.width, face.height)):
            kept = {edge for rect in outlines for edge in rect[axis::2]}
            wanted = [edge for rect in soft for edge in rect[axis::2] if 0 < edge < length]
            for gap, candidates in ((0.03, wanted), (step / 3, shapes.spaced(0, length, step).tolist())):
                for station in candidates:
                    if all(abs(station - other) > gap for other in kept):
                        kept.add(station)
            stations.append(np.array(sorted(kept)))
        self.add(face, shapes.sheet(stations[0], stations[1], holes=face.openings), material)

    def bake(self, ambient: ArrayLike) -> Mesh:
        """Return the room as a mesh, with its lamps and the linear RGB `ambient` light in its colours."""
        shell = [face.bounds(face.rect.grown(1), -1, 0) for face in (self.floor, self.ceiling)]
        for wall in self.walls:
            shell += [wall.bounds(Rect(a, 0, b, self.height), -WALL_DEPTH, 0) for a, b in wall.spans()]
        groups: dict[tuple[Material, bool], list[Shape]] = {}
        for shape, material, shadowed in self._parts:
            groups.setdefault((material, shadowed), []).append(shape)
        parts = [shapes.join(group) for group in groups.values()]
        whole, counts = shapes.join(parts), [len(part.vertices) for part in parts]
        shaded = np.repeat([shadowed for _, shadowed in groups], counts)
        obstacles = np.array(self._obstacles).reshape(-1, 2, 3)
        light = illuminate(whole, shaded, self.lamps, ambient, np.array(shell), obstacles)
        materials = [material for material, _ in groups]
        return Mesh.join(list(map(lit_mesh, parts, materials, np.split(light, np.cumsum(counts)[:-1]))))

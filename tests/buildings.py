"""Buildings made of boxes, whose right answers are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from scanpose.geometry import Mesh
from scanpose.sites import Exhibit, Labels, Room

UPSTAIRS = 3.0


def box(x0, x1, y0, y1, z0, z1, colour=(200, 195, 185)):
    shape = trimesh.creation.box(bounds=[[x0, y0, z0], [x1, y1, z1]])
    return Mesh.from_arrays(shape.vertices, shape.faces, colour)


def quad(*corners, colour=(160, 120, 80)):
    return Mesh.from_arrays(np.array(corners, float), np.array([[0, 1, 2], [0, 2, 3]]), colour)


def sheet(x0, x1, y0, y1, z, colour=(160, 120, 80)):
    return quad((x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z), colour=colour)


def wall(axis, at, start, end, z, door=None, height=2.75):
    """A wall along `axis`. `door` is where a doorway starts and ends."""
    pieces = [(start, end, z)] if door is None else [(start, door[0], z), (*door, z + 2), (door[1], end, z)]
    across = (at - 0.05, at + 0.05)
    return [
        box(*((a, b, *across) if axis == "x" else (*across, a, b)), low, z + height) for a, b, low in pieces
    ]


def shell(x0, x1, y0, y1, z=0.0, door=None, height=2.75):
    return [
        *wall("x", y0, x0, x1, z, door, height),
        *wall("x", y1, x0, x1, z, None, height),
        *wall("y", x0, y0, y1, z, None, height),
        *wall("y", x1, y0, y1, z, None, height),
    ]


def house(*, stairs="steps", roof=True, garden=True):
    """10 by 7 m, two storeys. Below: a hall with stairs, a kitchen behind a 70 cm door, a sealed store."""
    parts = [sheet(0, 10, 0, 7, 0), *shell(0, 10, 0, 7, door=(1, 2)), *shell(0, 10, 0, 7, UPSTAIRS)]
    parts += wall("y", 6.2, 0, 7, 0, door=(2, 2.7)) + wall("x", 5, 6.2, 10, 0)
    parts += wall("y", 6.2, 0, 7, UPSTAIRS, door=(2, 2.7))
    for slab in ((0, 10, 0, 5.9), (0, 1.2, 5.9, 7), (5, 10, 5.9, 7)):
        parts.append(box(*slab, 2.75, UPSTAIRS, (170, 130, 90)))
    if stairs == "steps":
        parts += [box(1.25 + n / 4, 1.5 + n / 4, 5.95, 6.95, 0, (n + 1) / 5) for n in range(15)]
    elif stairs == "ramp":
        parts.append(quad((1.2, 5.95, 0), (5, 5.95, UPSTAIRS), (5, 6.95, UPSTAIRS), (1.2, 6.95, 0)))
    parts += [box(2.2, 4.2, 2.2, 3.8, 0.7, 0.75, (90, 60, 40)), box(3.1, 3.3, 2.9, 3.1, 0, 0.7)]
    parts.append(box(7.9, 9.95, 4.9, 6.95, UPSTAIRS, UPSTAIRS + 0.45, (80, 110, 190)))
    parts.append(box(9.9, 9.95, 1.5, 2.7, 1.1, 2.0, (220, 30, 30)))
    parts.append(box(2.8, 3.2, 2.8, 3.2, UPSTAIRS, UPSTAIRS + 1.6, (30, 200, 30)))
    parts.append(box(1.0, 2.0, 0.05, 0.1, UPSTAIRS + 1.2, UPSTAIRS + 1.9, (30, 30, 220)))
    if roof:
        eaves, ridge = UPSTAIRS + 2.75, UPSTAIRS + 5.9
        parts.append(sheet(0, 10, 0, 7, eaves))
        parts += [quad((0, y, eaves), (10, y, eaves), (10, 3.5, ridge), (0, 3.5, ridge)) for y in (0, 7)]
        parts += [quad((x, 0, eaves), (x, 7, eaves), (x, 3.5, ridge), (x, 3.5, ridge)) for x in (0, 10)]
    if garden:
        parts.append(sheet(-5, 15, -5, 12, -0.1, (70, 140, 60)))
    return Mesh.join(parts)


def low_doorway(lintel):
    """Two rooms of 3 by 3 m, with a thick wall between them."""
    between = [
        box(2.8, 3.2, 0, 1, 0, 2.75),
        box(2.8, 3.2, 1, 1.9, lintel, 2.75),
        box(2.8, 3.2, 1.9, 3, 0, 2.75),
    ]
    return Mesh.join([sheet(0, 6, 0, 3, 0), sheet(0, 6, 0, 3, 2.75), *shell(0, 6, 0, 3), *between])


def room(name, x0, x1, y0, y1, floor=0):
    return Room(id=name, name=name.title(), floor=floor, polygon=[(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


HOUSE_LABELS = Labels(
    rooms=[
        room("hall", 0, 6.2, 0, 7),
        room("kitchen", 6.2, 10, 0, 5),
        room("store", 6.2, 10, 5, 7),
        room("landing", 0, 6.2, 0, 7, floor=1),
        room("bedroom", 6.2, 10, 0, 7, floor=1),
    ],
    exhibits=[
        Exhibit(id="red", name="Rød", center=(9.9, 2.1, 1.55), size=(1.2, 0.08, 0.9), yaw=90, artist="Å"),
        Exhibit(id="green", center=(3, 3, UPSTAIRS + 1.1), size=(0.5, 0.5, 1.1)),
        Exhibit(id="blue", center=(1.5, 0.1, UPSTAIRS + 1.55), size=(1.0, 0.08, 0.7)),
    ],
)


def turn(points, degrees):
    return Rotation.from_euler("z", degrees, degrees=True).apply(np.array(points, float))


def as_scanned(mesh, degrees, noise=0.012):
    """Turned off the grid, cut into small triangles, with noisy corners and mixed winding."""
    random = np.random.default_rng(1)
    vertices, faces = trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, 0.5, max_iter=20)
    # Noise that depends only on the position opens no cracks.
    vertices = vertices + noise * np.sin(vertices @ random.normal(0, 9, (3, 3))) * np.sqrt(2)
    flipped = random.random(len(faces)) < 0.5
    return Mesh.from_arrays(turn(vertices, degrees), np.where(flipped[:, None], faces[:, ::-1], faces))


def moved(mesh, offset):
    return replace(mesh, vertices=mesh.vertices + offset)


def first_hits(mesh, origins, directions):
    """An independent ray caster (Möller and Trumbore). Distances are in lengths of the direction."""
    a, b, c = mesh.triangles.transpose(1, 0, 2)
    hits = []
    for origin, direction in zip(origins, directions, strict=True):
        p, s = np.cross(direction, c - a), origin - a
        q = np.cross(s, b - a)
        with np.errstate(divide="ignore", invalid="ignore"):
            u, v, t = np.array([(s * p).sum(1), q @ direction, ((c - a) * q).sum(1)]) / ((b - a) * p).sum(1)
            # The margin catches a ray that runs exactly along the edge between two triangles.
            inside = (u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9)
        hits.append(t[inside & (t >= 0)].min(initial=np.inf))
    return np.array(hits)


def contents(dataset):
    """Every file of a dataset."""
    files = filter(Path.is_file, dataset.path.rglob("*"))
    return {path.relative_to(dataset.path): path.read_bytes() for path in files}

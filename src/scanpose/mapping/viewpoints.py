"""Choosing the views that a map learns from."""

from typing import NamedTuple

import numpy as np

from scanpose.features.extractor import IMAGE_SIDE
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.geometry.camera import ONE_RAY
from scanpose.rendering import Renderer
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site

_CANDIDATES_A_VIEW = 2
_POINTS_A_VIEW = 32
_PROBE = 12, 9
"""The size of the depth image by which a candidate is judged."""
_CHUNK = 250
_CLEARANCE = 0.2
_STRAYING, _HOPS = 0.3, 3
"""The share of views that may leave the walkable area, and in how many steps."""
_LONGEST_HOP, _OPEN_AIR = 2.0, 1.0
"""Metres. Where nothing is ahead the scan ends, and a camera goes less far."""


class Viewpoint(NamedTuple):
    site_from_camera: Pose
    camera: Camera
    points: Array
    """(32, 3) a sample of the surface that it sees"""


def choose_viewpoints(site: Site, count: int, seed: int) -> list[Viewpoint]:
    """Views as people and vehicles might take them, favouring those that see what few others do.

    Drawn evenly from the floor, most views would show the same few walls of the largest room.
    """
    renderer, clearance = site.renderer, site.walkable.clearance
    ground = site.walkable.points[clearance >= min(_CLEARANCE, np.median(clearance))]

    def draw(chunk: int) -> list[Viewpoint]:
        rng, found = np.random.default_rng([seed, 0, chunk]), []
        for _ in range(_CHUNK):
            pose, camera = _random_view(renderer, ground[rng.integers(len(ground))], rng)
            probe = camera.resized(*_PROBE)
            depth = renderer.render(pose, probe, colour=False, mask=False).depth
            rows, columns = np.nonzero(depth)
            # Nearly empty views and views with the nose on a wall are kept only now and then.
            if len(rows) <= rng.uniform(0.03, 0.3) * depth.size:
                continue
            picked = rng.integers(len(rows), size=_POINTS_A_VIEW)
            depths = depth[rows[picked], columns[picked]]
            if depths.mean() > rng.uniform(0.3, 0.7):
                pixels = np.column_stack([columns[picked], rows[picked]])
                found.append(Viewpoint(pose, camera, pose.apply(probe.unproject(pixels, depths))))
        return found

    chunks = range(-(-_CANDIDATES_A_VIEW * count // _CHUNK))
    drawn = track(map_ordered(draw, chunks), "Choosing views", len(chunks))
    candidates = [view for chunk in drawn for view in chunk]
    if not candidates:
        raise ScanposeError(f"{site.path} shows almost nothing from its walkable area. Check its plan.")
    # A rare view is taken several times, each to be augmented in another way.
    return [candidates[row] for row in draw_evenly(_rarity(candidates), count, np.random.default_rng(seed))]


def draw_evenly(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Positions in random order, each within one of as often as its weight says."""
    totals = np.cumsum(weights, dtype=float)
    marks = (np.arange(count) + rng.uniform(0.01, 0.99)) / count * totals[-1]
    return rng.permutation(np.searchsorted(totals, marks))


def _random_view(renderer: Renderer, ground: Array, rng: np.random.Generator) -> tuple[Pose, Camera]:
    # Most cameras are held near eye level. The rest are on robots and masts, or look steeply up or down.
    usual = rng.random() < 0.8
    height = rng.normal(1.5, 0.2) if usual else rng.uniform(0.3, 2.4)
    pitch = rng.normal(-7, 15) if usual else rng.uniform(-70, 85)
    position = ground + np.array([*rng.normal(0, 0.1, 2), height])
    for _ in range(_HOPS if rng.random() < _STRAYING else 0):
        position = _hop(renderer, position, rng)
    pose = Pose.from_angles(position, rng.uniform(0, 360), pitch, rng.normal(0, 5))
    return pose, Camera.from_fov(IMAGE_SIDE, IMAGE_SIDE * 3 // 4, rng.uniform(48, 84))


def _hop(renderer: Renderer, position: Array, rng: np.random.Generator) -> Array:
    """A level step along a line of sight: over a table, or into a bathroom whose floor was missed."""
    facing = Pose.from_angles(position, rng.uniform(0, 360))
    ahead = renderer.render(facing, ONE_RAY, colour=False, mask=False).depth.item() or _OPEN_AIR
    return facing.apply((0, 0, rng.random() * np.clip(ahead - _CLEARANCE, 0, _LONGEST_HOP)))


def _rarity(views: list[Viewpoint]) -> Array:
    """How seldom other views see the same surfaces from a similar distance."""
    points = np.array([view.points for view in views])
    eyes = np.array([view.site_from_camera.position for view in views])
    octaves = np.rint(np.log2(np.linalg.norm(points - eyes[:, None], axis=2).clip(1, 8)))
    cubes = cell_keys(points.reshape(-1, 3) // 2.0 ** (octaves.reshape(-1, 1) - 1))
    sightings = np.empty(len(cubes))
    for octave in np.unique(octaves):
        members = octaves.ravel() == octave
        _, cube, counts = np.unique(cubes[members], return_inverse=True, return_counts=True)
        sightings[members] = counts[cube]
    return np.asarray(((sightings + _POINTS_A_VIEW) ** -0.6).reshape(octaves.shape).mean(axis=1))

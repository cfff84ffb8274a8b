"""Choosing the views that a map learns from."""

from typing import NamedTuple

import numpy as np

from scanpose.features.extractor import IMAGE_SIDE, SMALL_IMAGE_SIDE
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.localization.space import distance_ahead
from scanpose.localization.thresholds import EYE_LEVEL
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
_CLOSE_UP = 2.0
"""Metres. Half of the views that are this wide are small, and more of the narrower ones."""
_STRAYING, _HOPS = 0.2, 3
"""The share of views that may leave the `eyes`, and in how many steps."""
_LONGEST_HOP, _OPEN_AIR = 2.0, 1.0
"""Metres. Where nothing is ahead the scan ends, and a camera goes less far."""


class Viewpoint(NamedTuple):
    site_from_camera: Pose
    camera: Camera
    points: Array
    """(32, 3) a sample of the surface that it sees"""


def choose_viewpoints(site: Site, eyes: Array, count: int, seed: int) -> list[Viewpoint]:
    """Views as people and vehicles might take them, favouring those that see what few others do.

    Drawn evenly from the floor, most views would show the same few walls of the largest room.
    """
    renderer, ground = site.renderer, eyes - (0, 0, EYE_LEVEL)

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
            if depths.mean() > rng.uniform(0.25, 0.55):
                pixels = np.column_stack([columns[picked], rows[picked]])
                if depths.mean() * camera.width / camera.fx < _CLOSE_UP * rng.lognormal(0, 0.8):
                    camera = camera.resized(SMALL_IMAGE_SIDE, SMALL_IMAGE_SIDE * 3 // 4)
                found.append(Viewpoint(pose, camera, pose.apply(probe.unproject(pixels, depths))))
        return found

    chunks = range(-(-_CANDIDATES_A_VIEW * count // _CHUNK))
    drawn = track(map_ordered(draw, chunks), "Choosing views", len(chunks))
    candidates = [view for chunk in drawn for view in chunk]
    if not candidates:
        raise ScanposeError(f"{site.path} shows almost nothing from its walkable area. Check its plan.")
    rng = np.random.default_rng(seed)
    return [nudged(candidates[row], rng) for row in draw_evenly(_rarity(candidates), count, rng)]


def nudged(view: Viewpoint, rng: np.random.Generator) -> Viewpoint:
    """A rare view is taken several times, and each time should differ."""
    change = rng.normal(0, (0.03, 0.03, 0.25, 0.06, 0.06, 0.06))
    return view._replace(site_from_camera=view.site_from_camera.perturbed(change))


def draw_evenly(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Positions in random order, each within one of as often as its weight says."""
    totals = np.cumsum(weights, dtype=float)
    marks = (np.arange(count) + rng.uniform(0.01, 0.99)) / count * totals[-1]
    return rng.permutation(np.searchsorted(totals, marks))


def _random_view(renderer: Renderer, ground: Array, rng: np.random.Generator) -> tuple[Pose, Camera]:
    kind = rng.choice(("usual", "unusual", "overhead"), p=(0.78, 0.15, 0.07))
    height, pitch, roll, fov = rng.normal(1.5, 0.2), rng.normal(-7, 15), rng.normal(0, 6), rng.uniform(48, 84)
    if kind == "unusual":  # on robots and masts, or looking steeply up or down
        height, pitch, roll = rng.uniform(0.3, 2.4), rng.uniform(-70, 60), rng.normal(0, 12)
    elif kind == "overhead":  # The tops of the walls then lie at any angle in the picture.
        pitch, fov = rng.uniform(60, 90), rng.uniform(70, 105)
    position = ground + np.array([*rng.normal(0, 0.1, 2), height])
    for _ in range(_HOPS if rng.random() < _STRAYING else 0):
        position = _hop(renderer, position, rng)
    pose = Pose.from_angles(position, rng.uniform(0, 360), pitch, roll)
    return pose, Camera.from_fov(IMAGE_SIDE, IMAGE_SIDE * 3 // 4, fov)


def _hop(renderer: Renderer, position: Array, rng: np.random.Generator) -> Array:
    """A level step along a line of sight. A scan of one corner was taken from beyond its floor."""
    direction = Pose.from_angles(position, rng.uniform(0, 360)).rotation[:, 2]
    ahead = distance_ahead(renderer, position, direction)
    reach = _OPEN_AIR if np.isinf(ahead) else np.clip(ahead - _CLEARANCE, 0, _LONGEST_HOP)
    return np.asarray(position + rng.random() * reach * direction)


def _rarity(views: list[Viewpoint]) -> Array:
    """How seldom other views see the same surfaces from a similar distance."""
    points = np.array([view.points for view in views])
    eyes = np.array([view.site_from_camera.position for view in views])
    octaves = np.rint(np.log2(np.linalg.norm(points - eyes[:, None], axis=2).clip(0.5, 8)))
    cubes = cell_keys(points.reshape(-1, 3) // 2.0 ** (octaves.reshape(-1, 1) - 1))
    sightings = np.empty(len(cubes))
    for octave in np.unique(octaves):
        members = octaves.ravel() == octave
        _, cube, counts = np.unique(cubes[members], return_inverse=True, return_counts=True)
        sightings[members] = counts[cube]
    return np.asarray(((sightings + _POINTS_A_VIEW) ** -0.85).reshape(octaves.shape).mean(axis=1))

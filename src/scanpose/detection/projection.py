"""The exhibits that a located photo should show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scanpose.formats.coco import Region, regions
from scanpose.geometry import Array, Camera, Cuboid, Pose
from scanpose.rendering import Frame
from scanpose.sites import Site

_CORE = 0.38
"""Of a picture's width and height, from its middle. The rest may be its frame."""
_STEP = 4


class Projected(NamedTuple):
    exhibit: int
    region: Region
    core: Region | None
    distance: float


def shows_exhibits(site: Site, site_from_camera: Pose, camera: Camera) -> bool:
    """Check a small render for exhibits, which misses only what is a few pixels wide."""
    small = camera.resized(-(-camera.width // _STEP), -(-camera.height // _STEP))
    return bool(site.renderer.render(site_from_camera, small, colour=False).mask.any())


def project(site: Site, frame: Frame, site_from_camera: Pose, camera: Camera) -> Iterator[Projected]:
    """Yield each exhibit in a render: its index, its pixels, those of a picture's core, and metres to it."""
    for index, region in regions(frame.mask):
        left, top, width, height = region.box
        step = max(1, round((width * height) ** 0.5 / 40))
        columns, rows = np.meshgrid(np.arange(left, left + width, step), np.arange(top, top + height, step))
        rays = camera.rays(np.column_stack([columns.ravel(), rows.ravel()]))
        ranges = np.nan_to_num(frame.depth[rows, columns].ravel() / rays[:, 2])
        own = region.pixels[::step, ::step].ravel()
        middle = camera.width // 2, camera.height // 2
        if region.holds(*middle):
            distance = frame.depth[middle[::-1]] / camera.rays(np.array([middle]))[0, 2]
        else:
            distance = np.median(ranges[own] if own.any() else frame.depth[region.window][region.pixels])
        core = _core(site.exhibits[index].cuboid, site_from_camera.apply(rays * ranges[:, None]))
        if core is not None:
            core = core.reshape(rows.shape).repeat(step, 0).repeat(step, 1)[:height, :width] & region.pixels
        yield Projected(index, region, None if core is None else Region(left, top, core), float(distance))


def view_cosine(cuboid: Cuboid, site_from_camera: Pose) -> float:
    """Return the cosine of the angle from which a picture is seen, or 1 for anything else."""
    eye = cuboid.site_from_cuboid.inverse().apply(site_from_camera.position)
    return 1.0 if cuboid.thin_axis is None else float(abs(eye[cuboid.thin_axis]) / np.linalg.norm(eye))


def outline(cuboid: Cuboid, site_from_camera: Pose, camera: Camera) -> Array | None:
    """Return a row for each corner of its front, with a margin: the pixel, and metres from the top left."""
    local = cuboid.site_from_cuboid.inverse().apply(site_from_camera.position)
    axis = cuboid.thin_axis
    ahead = -local * (1, 1, 0) if axis is None else -np.sign(local[axis]) * np.eye(3)[axis]
    right = np.cross(ahead, (0, 0, 1)) / (np.linalg.norm(ahead) + 1e-9)
    size = 1.15 * np.array([max(cuboid.size[:2]), cuboid.size[2]])
    places = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size
    corners = cuboid.site_from_cuboid.apply((places - size / 2) @ np.array([right, (0, 0, -1)]))
    pixels = camera.project(site_from_camera.inverse().apply(corners))
    return np.hstack([pixels, places]) if np.abs(pixels).max() < 1e4 else None


def _core(cuboid: Cuboid, points: Array) -> Array | None:
    if cuboid.thin_axis is None:
        return None
    shares = np.abs(cuboid.site_from_cuboid.inverse().apply(points)) / cuboid.size
    return np.asarray(np.maximum(shares[:, 1 - cuboid.thin_axis], shares[:, 2]) < _CORE)

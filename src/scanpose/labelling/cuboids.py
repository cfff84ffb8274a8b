"""The cuboid of whatever a click lands on."""

import numpy as np

from scanpose.geometry import Array, Camera, Cuboid, Pose
from scanpose.labelling.objects import object_at
from scanpose.labelling.picture_edges import frame_at
from scanpose.labelling.walls import Wall, fit_wall, surface_points
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site

DEFAULT_SIDE, DEFAULT_DEPTH = 0.5, 0.1
_PATCH, _PATCH_PIXELS = 1.0, 97
_WALL_VIEWS = ((2.4, 0.006), (6.0, 0.012))
"""Widths and pixel sizes in metres: a close look for small pictures, then a wide one."""
_STEPS = ((-0.3, 0.3), (0.3, 0.3), (-0.3, -0.3), (0.3, -0.3), (-0.6, 0), (0.6, 0), (0, -0.6), (0, 0.6))
_CLICK_SLACK = 0.03
_LONGEST_ASPECT = 6
"""A longer rectangle is one side of a frame."""


def point_at(site: Site, site_from_camera: Pose, camera: Camera, pixel: tuple[float, float]) -> Array | None:
    """The scanned point that a pixel shows."""
    ray = camera.through(*pixel)
    depth = site.renderer.render(site_from_camera, ray, colour=False, mask=False).depth[0, 0]
    return site_from_camera.apply(ray.unproject(np.zeros(2), depth)) if depth else None


def fit_cuboid(site: Site, site_from_camera: Pose, camera: Camera, pixel: tuple[float, float]) -> Cuboid:
    """The cuboid of the picture or object at a pixel of a view. A bare wall or floor gets a small box."""
    point = point_at(site, site_from_camera, camera, pixel)
    if point is None:
        raise ScanposeError("Nothing was scanned there. Click on a picture or an object.")
    wall = _wall_at(site, site_from_camera.position, point)
    if wall is not None and (picture := _picture_at(site, wall, point)):
        return picture
    ground = _ground_under(site, point)
    if solid := object_at(site.mesh, point, ground):
        return solid
    if wall is not None:
        half = np.array([DEFAULT_SIDE, DEFAULT_SIDE, DEFAULT_DEPTH]) / 2
        return wall.cuboid(-half, half)
    x, y, z = point.round(3).tolist()
    return Cuboid((x, y, max(z, round(ground + DEFAULT_SIDE / 2 - 0.02, 3))), (DEFAULT_SIDE,) * 3)


def _picture_at(site: Site, wall: Wall, point: Array) -> Cuboid | None:
    """Fit the picture at a point. Nearby points are tried too, as a click on a frame sees it badly."""
    x, y, _ = wall.site_from_wall.inverse().apply(point)

    def around(step: tuple[float, float]) -> Cuboid | None:
        for width, size in _WALL_VIEWS:
            view = wall.shifted(x + step[0], y + step[1]).view(site.renderer, width, 0.85 * width, size)
            if found := frame_at(view, np.array([view.camera.cx, view.camera.cy])):
                offset = np.abs(found.site_from_cuboid.inverse().apply(point))
                across, _, down = offset - np.divide(found.size, 2)
                sides = sorted(found.size[::2])
                if max(across, down) < _CLICK_SLACK and sides[1] < _LONGEST_ASPECT * sides[0]:
                    return found
        return None

    return around((0, 0)) or next(filter(None, map_ordered(around, _STEPS)), None)


def _wall_at(site: Site, eye: Array, point: Array) -> Wall | None:
    """The upright plane that most of the surface around a point lies in, if there is one."""
    pose = Pose.looking_at(eye, point)
    focal = max(float(np.linalg.norm(point - eye)), 0.3) * _PATCH_PIXELS / _PATCH
    camera = Camera.from_focal(_PATCH_PIXELS, _PATCH_PIXELS, focal)
    depth = site.renderer.render(pose, camera, colour=False, mask=False).depth
    points, normals = surface_points(depth, camera, step=2)
    points, normals = pose.apply(points), normals @ pose.rotation.T
    near = np.linalg.norm(points - point, axis=1) < _PATCH / 2
    upright = near & (np.abs(normals[:, 2]) < 0.3)
    if upright.sum() < max(20, 0.4 * near.sum()):
        return None
    some = normals[upright][:: 1 + upright.sum() // 200]
    wall = fit_wall(points[upright], point, some[(some @ some.T > 0.97).sum(axis=1).argmax()])
    offsets = np.abs(wall.site_from_wall.inverse().apply(points[near])[:, 2])
    return wall if np.mean(offsets < 0.025) > 0.25 else None


def _ground_under(site: Site, point: Array) -> float:
    """The height of the nearest walkable ground that is not above the point."""
    for reach in (1.5, 6.0):
        ground = site.walkable.points[site.walkable.within(*(point[:2] - reach), *(point[:2] + reach))]
        ground = ground[ground[:, 2] < point[2] + 0.1]
        if len(ground):
            nearest = np.argsort(np.linalg.norm(ground - point, axis=1))[:200]
            return float(np.median(ground[nearest, 2]))
    below = [floor.elevation for floor in site.floors if floor.elevation < point[2] + 0.1]
    return max(below, default=float(point[2]))

"""How much of a cuboid a camera sees."""

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.geometry.camera import Camera
from scanpose.geometry.cuboid import Cuboid
from scanpose.geometry.pose import Pose

_STEPS = 12
_SLACK = 0.1
"""Metres by which a surface may lie before the cuboid without hiding it, as its own wall does."""


def _face_points() -> Array:
    """(3, N, 3): a grid on the positive face of each axis of the cube from -0.5 to 0.5."""
    steps = (np.arange(_STEPS) + 0.5) / _STEPS - 0.5
    face = np.column_stack([np.full(_STEPS**2, 0.5), np.repeat(steps, _STEPS), np.tile(steps, _STEPS)])
    return np.stack([np.roll(face, axis, axis=1) for axis in range(3)])


_FACES = _face_points()


def visible_share(cuboid: Cuboid, site_from_camera: Pose, camera: Camera, depth: Array) -> float:
    """The share of the cuboid's outline that is in the image and behind no surface of the `depth` map."""
    cuboid_from_camera, size = cuboid.site_from_cuboid.inverse() @ site_from_camera, np.array(cuboid.size)
    eye = cuboid_from_camera.position
    points = cuboid_from_camera.inverse().apply(_FACES * np.copysign(size, eye))
    # A point counts as much as the solid angle of its piece of the face.
    facing = np.maximum(np.abs(eye) - size / 2, 0) * size.prod() / size
    weights = (facing[:, None] / np.linalg.norm(points, axis=2) ** 3).ravel()
    if not weights.any():
        return 1.0
    points = points.reshape(-1, 3)
    pixels = np.rint(camera.project(points))
    seen = np.asarray(((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1))
    columns, rows = pixels[seen].astype(int).T
    surface = depth[rows, columns]
    seen[seen] = (surface == 0) | (surface > 0.98 * points[seen, 2] - _SLACK)
    return float(weights[seen].sum() / weights.sum())

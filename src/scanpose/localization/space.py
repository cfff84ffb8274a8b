"""Where in a site a camera can be."""

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import first_of_each
from scanpose.geometry.camera import ONE_RAY
from scanpose.localization import thresholds
from scanpose.sites import Site

_SPACING = 0.3


class FreeSpace:
    """The space around where people can stand."""

    def __init__(self, site: Site) -> None:
        points = site.walkable.points
        self._eyes = points[first_of_each(points // _SPACING)] + (0, 0, thresholds.EYE_LEVEL)
        self._tree = KDTree(self._eyes)
        self._renderer = site.renderer

    def offsets(self, positions: Array) -> Array:
        """From the nearest place of a standing person's eyes to each of (N, 3) positions."""
        return np.asarray(positions - self._eyes[self._tree.query(positions)[1]])

    def holds(self, position: Array) -> bool:
        """Whether someone standing nearby could see a camera there. In a wall or the floor, nobody can."""
        distances, nearest = self._tree.query(position, 200, distance_upper_bound=thresholds.MAX_REACH)
        eyes = self._eyes[nearest[np.isfinite(distances)][::5]]
        return any(
            position[2] > eye[2] - thresholds.EYE_LEVEL and self._sees(eye, position, 0) for eye in eyes
        )

    def viewpoint_of(self, place: Array, height: float) -> Array | None:
        """Where a camera, `height` metres above the floor, would stand for a close-up of a (3,) place."""
        lift = np.array([0, 0, height - thresholds.EYE_LEVEL])
        eyes = self._eyes[self._tree.query(place - lift, range(1, min(40, len(self._eyes)) + 1))[1]] + lift
        misfits = np.abs(np.linalg.norm(eyes - place, axis=1) - thresholds.VIEWING_DISTANCE)
        # A mean of votes may lie a little behind the surface.
        clear = [eye for eye in eyes[np.argsort(misfits)[:12]] if self._sees(eye, place, 0.25)]
        return np.asarray(np.mean(clear, axis=0)) if clear else None

    def _sees(self, eye: Array, point: Array, slack: float) -> bool:
        depth = self._renderer.render(Pose.looking_at(eye, point), ONE_RAY, colour=False, mask=False).depth[
            0, 0
        ]
        return bool(not depth or depth > np.linalg.norm(point - eye) - slack)

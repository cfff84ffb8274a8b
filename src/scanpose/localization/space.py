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
        for eye in self._eyes[nearest[np.isfinite(distances)][::5]]:
            if position[2] > eye[2] - thresholds.EYE_LEVEL:
                ray = Pose.looking_at(eye, position)
                depth = self._renderer.render(ray, ONE_RAY, colour=False, mask=False).depth[0, 0]
                if not depth or depth > np.linalg.norm(position - eye):
                    return True
        return False

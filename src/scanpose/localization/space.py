"""Where in a site a camera can be."""

import math

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Pose
from scanpose.geometry.camera import ONE_RAY
from scanpose.localization import thresholds
from scanpose.rendering import Renderer


class FreeSpace:
    """The space around a map's (N, 3) `eyes`."""

    def __init__(self, renderer: Renderer, eyes: Array) -> None:
        self._renderer, self._eyes, self._tree = renderer, eyes, KDTree(eyes, balanced_tree=False)

    def offsets(self, positions: Array) -> Array:
        """From the nearest place of a standing person's eyes to each of (N, 3) positions."""
        return np.asarray(positions - self._eyes[self._tree.query(positions)[1]])

    def holds(self, position: Array) -> bool:
        """Whether someone standing nearby could see a camera there. In a wall or the floor, nobody can."""
        distances, nearest = self._tree.query(position, 280, distance_upper_bound=thresholds.MAX_REACH)
        eyes = self._eyes[nearest[np.isfinite(distances)][::7]]
        return any(position[2] > eye[2] - thresholds.EYE_LEVEL and self.sees(eye, position) for eye in eyes)

    def sees(self, eye: Array, point: Array, slack: float = 0.0) -> bool:
        """Whether nothing is in the way, up to `slack` metres before the point."""
        return distance_ahead(self._renderer, eye, point - eye) > math.dist(eye, point) - slack


def distance_ahead(renderer: Renderer, eye: Array, direction: Array) -> float:
    """Metres to the first surface in a (3,) direction, or infinity."""
    frame = renderer.render(Pose.looking_at(eye, eye + direction), ONE_RAY, colour=False, mask=False)
    return float(frame.depth[0, 0]) or math.inf

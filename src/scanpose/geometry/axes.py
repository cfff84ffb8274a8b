"""The turns that stand each axis upright."""

import numpy as np

from scanpose.geometry.pose import Pose
from scanpose.runtime.errors import choose

UP_AXES = {
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
"""The rotation `site_from_scan` for each axis that can point up."""


def upright(up: str) -> Pose:
    """The rotation from a frame in which the axis `up` points up to one in which z does."""
    return Pose(np.array(choose("up axis", up.lower(), UP_AXES), float), np.zeros(3))

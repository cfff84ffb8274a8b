"""Upright boxes, the shape of an exhibit's label."""

import itertools
from dataclasses import dataclass

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.geometry.pose import Pose


@dataclass(frozen=True)
class Cuboid:
    """`size` is the full extent along the cuboid's own axes, and `yaw` is in degrees about Z."""

    center: tuple[float, float, float]
    size: tuple[float, float, float]
    yaw: float = 0.0

    @property
    def site_from_cuboid(self) -> Pose:
        return Pose.from_yaw(self.center, self.yaw)

    @property
    def corners(self) -> Array:
        """(8, 3)"""
        signs = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
        return self.site_from_cuboid.apply(signs * self.size)

    def contains(self, points: Array) -> Array:
        """Which of (..., 3) points lie inside."""
        local = self.site_from_cuboid.inverse().apply(points)
        return np.asarray((np.abs(local) <= np.divide(self.size, 2)).all(axis=-1))

"""Upright boxes, the shape of an exhibit's label."""

from __future__ import annotations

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

    @classmethod
    def around(cls, points: Array, margin: float = 0.0) -> Cuboid:
        """The one along the axes that holds (N, 3) points."""
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        return cls(tuple(((low + high) / 2).tolist()), tuple((high - low).tolist()))

    def moved(self, pose: Pose) -> Cuboid:
        """`pose` turns only about Z."""
        return Cuboid(tuple(pose.apply(self.center).tolist()), self.size, self.yaw + pose.z_rotation)

    def rounded(self) -> Cuboid:
        """To a tenth of a millimetre, for a file that people read."""
        center, size = np.round([self.center, self.size], 4).tolist()
        return Cuboid(tuple(center), tuple(size), round(self.yaw, 3))

    @property
    def site_from_cuboid(self) -> Pose:
        return Pose.from_z_rotation(self.center, self.yaw)

    @property
    def corners(self) -> Array:
        """(8, 3)"""
        signs = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
        return self.site_from_cuboid.apply(signs * self.size)

    @property
    def footprint(self) -> Array:
        """(4, 2) corners from above, in order."""
        return self.corners[[0, 2, 6, 4], :2]

    @property
    def thin_axis(self) -> int | None:
        """0 or 1 if it is flat and upright, as a picture is."""
        thin = int(self.size[1] < self.size[0])
        return thin if self.size[thin] < min(self.size[1 - thin], self.size[2]) / 2 else None

    def contains(self, points: Array) -> Array:
        """Which of (..., 3) points lie inside."""
        local = self.site_from_cuboid.inverse().apply(points)
        return np.asarray((np.abs(local) <= np.divide(self.size, 2)).all(axis=-1))

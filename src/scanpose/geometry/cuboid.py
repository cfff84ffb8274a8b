"""Upright boxes, the shape of an exhibit's label."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.geometry.pose import Pose


@dataclass(frozen=True)
class Cuboid:
    """A box that is turned only about Z.

    Args:
        center: Its middle, in metres.
        size: Its full extent along its own axes, in metres.
        yaw: Degrees about Z.
    """

    center: tuple[float, float, float]
    size: tuple[float, float, float]
    yaw: float = 0.0

    @classmethod
    def around(cls, points: Array, margin: float = 0.0) -> Cuboid:
        """The axis-aligned bounding box of (N, 3) points, with a `margin` in metres on every side."""
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        return cls(tuple(((low + high) / 2).tolist()), tuple((high - low).tolist()))

    def moved(self, pose: Pose) -> Cuboid:
        """The cuboid after `pose`, which must turn only about Z."""
        return Cuboid(tuple(pose.apply(self.center).tolist()), self.size, self.yaw + pose.z_rotation)

    def rounded(self) -> Cuboid:
        """The cuboid rounded to a tenth of a millimetre, for a file that people read."""
        center, size = np.round([self.center, self.size], 4).tolist()
        return Cuboid(tuple(center), tuple(size), round(self.yaw, 3))

    @property
    def site_from_cuboid(self) -> Pose:
        """The pose of the cuboid's own frame, whose origin is its middle."""
        return Pose.from_z_rotation(self.center, self.yaw)

    @property
    def corners(self) -> Array:
        """The (8, 3) corners, in metres."""
        signs = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
        return self.site_from_cuboid.apply(signs * self.size)

    @property
    def footprint(self) -> Array:
        """The (4, 2) corners seen from above, in order around it."""
        return self.corners[[0, 2, 6, 4], :2]

    @property
    def thin_axis(self) -> int | None:
        """Its thin axis, 0 or 1, if it is flat and upright as a picture is, or else None."""
        thin = int(self.size[1] < self.size[0])
        return thin if self.size[thin] < min(self.size[1 - thin], self.size[2]) / 2 else None

    def contains(self, points: Array) -> Array:
        """Which of (..., 3) points lie inside."""
        local = self.site_from_cuboid.inverse().apply(points)
        return np.asarray((np.abs(local) <= np.divide(self.size, 2)).all(axis=-1))

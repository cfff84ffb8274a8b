"""The transform between a scan file's coordinates and the site frame."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from scanpose.geometry import Array, Mesh, Pose

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class ScanFrame:
    """A similarity: a file's point `p` lies at `scale * rotation @ p + offset` in the site."""

    rotation: tuple[Triple, Triple, Triple] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    scale: float = 1.0
    """metres in one of the file's units"""
    offset: Triple = (0.0, 0.0, 0.0)

    @classmethod
    def of(cls, site_from_scan: Pose, scale: float) -> ScanFrame:
        """Build one from the rigid transform that follows the scaling to metres."""
        x, y, z = (tuple(row) for row in site_from_scan.rotation.tolist())
        return cls((x, y, z), scale, tuple(site_from_scan.position.tolist()))

    @property
    def rigid(self) -> Pose:
        """The rigid transform that follows the scaling to metres."""
        return Pose(np.array(self.rotation, float), np.array(self.offset, float))

    def apply(self, points: ArrayLike) -> Array:
        """Transform (..., 3) points from the file's coordinates to the site frame."""
        return self.rigid.apply(np.multiply(points, self.scale))

    def place(self, mesh: Mesh) -> Mesh:
        """Transform the file's mesh to the site frame."""
        return mesh if self == AS_IT_IS else replace(mesh, vertices=self.apply(mesh.vertices))

    def to_site(self, scan_from_camera: Pose) -> Pose:
        """Transform a pose from the file's axes and units to the site frame."""
        return self.rigid @ Pose(scan_from_camera.rotation, scan_from_camera.position * self.scale)

    def to_scan(self, site_from_camera: Pose) -> Pose:
        """Transform a pose from the site frame to the file's axes and units."""
        in_metres = self.rigid.inverse() @ site_from_camera
        return Pose(in_metres.rotation, in_metres.position / self.scale)

    def stands_as(self, other: ScanFrame) -> bool:
        """Whether both have the same scale, and about the same direction up."""
        is_level = np.dot(self.rotation[2], other.rotation[2]) > 0.99
        return bool(is_level and np.isclose(self.scale, other.scale, 1e-3, 0))

    def scaled(self, factor: float, centre: Array) -> ScanFrame:
        """Return this transform followed by a scaling about a (3,) point of the site."""
        return ScanFrame.of(
            Pose(self.rigid.rotation, centre + factor * (self.offset - centre)), factor * self.scale
        )

    def moved(self, change: Pose) -> ScanFrame:
        """Return this transform followed by a rigid `change`."""
        return ScanFrame.of(change @ self.rigid, self.scale)


AS_IT_IS = ScanFrame()

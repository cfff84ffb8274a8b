"""Cameras, and where on an agent they sit."""

import os
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, InstanceOf

from scanpose.formats.names import is_reserved
from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.settings import Settings


@dataclass(frozen=True)
class Mount(Settings):
    """One camera of a rig, in the agent's frame: x forward, y left, and z up from the floor."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")] = "front"
    """its folder's"""
    x: float = 0.0
    y: float = 0.0
    z: float | None = None
    """by default the agent's `height`"""
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    camera: InstanceOf[Camera] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if os.name == "nt" and is_reserved(self.name):
            raise ScanposeError(f"mount: Windows can have no folder '{self.name}'. Give another name.")

    def vehicle_from_camera(self, height: float) -> Pose:
        position = self.x, self.y, height if self.z is None else self.z
        return Pose.from_angles(position, self.yaw, self.pitch, self.roll)


def ring(cameras: int = 8, radius: float = 0.15) -> list[Mount]:
    """Cameras that face outwards at even angles. The default is the warehouse paper's platform."""
    yaws = [360 * number / cameras for number in range(cameras)]
    places = [Pose.from_z_rotation((0, 0, 0), yaw).apply((radius, 0, 0)).round(9).tolist() for yaw in yaws]
    return [
        Mount(f"cam{n}", x, y, yaw=yaw)
        for n, ((x, y, _), yaw) in enumerate(zip(places, yaws, strict=True), 1)
    ]

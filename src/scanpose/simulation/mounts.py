"""Cameras, and where on an agent they sit."""

import os
from typing import Annotated

from pydantic import Field, InstanceOf
from pydantic.dataclasses import dataclass

from scanpose.formats.names import is_reserved
from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.settings import Settings


@dataclass(frozen=True)
class Mount(Settings):
    """One camera of a rig, in the agent's frame.

    Args:
        name: The name of the folder that holds its frames.
        x: Metres forward.
        y: Metres to the left.
        z: Metres above the floor. By default, the agent's `height`.
        yaw: Degrees to the left of forward.
        pitch: Degrees upwards.
        roll: Degrees about the optical axis.
        camera: Its size and lens. By default, the simulation's `camera`.
    """

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")] = "front"
    x: float = 0.0
    y: float = 0.0
    z: float | None = None
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    camera: InstanceOf[Camera] | None = None

    def __post_init__(self) -> None:
        if os.name == "nt" and is_reserved(self.name):
            raise ScanposeError(f"mount: Windows can have no folder '{self.name}'. Give another name.")

    def vehicle_from_camera(self, height: float) -> Pose:
        """Return the camera's pose on an agent whose `height` is that many metres."""
        position = self.x, self.y, height if self.z is None else self.z
        return Pose.from_angles(position, self.yaw, self.pitch, self.roll)


def ring(cameras: int = 8, radius: float = 0.15) -> list[Mount]:
    """Return mounts that face outwards at even angles. The default is the warehouse paper's platform.

    Args:
        cameras: How many there are. They are named `cam1`, `cam2` and so on, and the first faces forward.
        radius: Metres from the agent's middle to each.
    """
    mounts = []
    for number in range(cameras):
        yaw = 360 * number / cameras
        x, y, _ = Pose.from_z_rotation((0, 0, 0), yaw).apply((radius, 0, 0)).round(9).tolist()
        mounts.append(Mount(f"cam{number + 1}", x, y, yaw=yaw))
    return mounts

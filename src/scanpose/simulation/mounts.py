"""Cameras, and where on an agent they sit."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, InstanceOf

from scanpose.formats.names import is_reserved
from scanpose.geometry import Camera, Pose
from scanpose.geometry.lenses import fisheye_focal
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.settings import Settings

_Side = Annotated[int, Field(ge=1, le=4096)]
_USUAL_DISTORTION = {"pinhole": (), "radial": (-0.12, 0.03, 0, 0), "fisheye": (0, 0, 0, 0)}


@dataclass(frozen=True)
class Lens(Settings):
    """A camera as a settings file gives it."""

    width: _Side = 640
    height: _Side = 480
    lens: Literal["pinhole", "radial", "fisheye"] = "pinhole"
    fov: Annotated[float, Field(ge=1, le=220)] | None = None
    distortion: tuple[float, ...] | None = None
    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None

    @classmethod
    def _title(cls) -> str:
        return "camera"

    @property
    def camera(self) -> Camera:
        distortion = _USUAL_DISTORTION[self.lens] if self.distortion is None else self.distortion
        if self.fx is not None and self.fov is not None:
            raise ScanposeError("camera: fov and fx both set the focal length. Give one of them.")
        if self.fx is not None:
            focal = self.fx
        elif self.lens == "fisheye":
            focal = fisheye_focal(self.width, self.fov or 180, distortion)
        else:
            focal = Camera.from_fov(self.width, self.height, self.fov or 60).fx
        usual = focal, (self.width - 1) / 2, (self.height - 1) / 2
        fy, cx, cy = (a if b is None else b for a, b in zip(usual, (self.fy, self.cx, self.cy), strict=True))
        return Camera(self.width, self.height, focal, fy, cx, cy, self.lens, distortion)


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
    places = [Pose.from_yaw((0, 0, 0), yaw).apply((radius, 0, 0)).round(9).tolist() for yaw in yaws]
    return [
        Mount(f"cam{n}", x, y, yaw=yaw)
        for n, ((x, y, _), yaw) in enumerate(zip(places, yaws, strict=True), 1)
    ]

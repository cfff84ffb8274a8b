"""A camera as a settings file or a stream's message describes it."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from scanpose.geometry import Camera
from scanpose.geometry.lenses import fisheye_focal
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.settings import AnyCase, Settings

_Side = Annotated[int, Field(ge=1, le=4096)]
_USUAL_DISTORTION = {"pinhole": (), "radial": (-0.12, 0.03, 0, 0), "fisheye": (0, 0, 0, 0)}


@dataclass(frozen=True)
class CameraSettings(Settings):
    """A camera as a settings file gives it."""

    width: _Side = 640
    height: _Side = 480
    lens: Annotated[Literal["pinhole", "radial", "fisheye"], AnyCase] = "pinhole"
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

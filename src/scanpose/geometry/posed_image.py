"""An image with the camera and the pose that took it, which turn together."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.geometry.camera import Camera
from scanpose.geometry.pose import Pose

_QUARTER_TURN = Pose(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), np.zeros(3))


@dataclass(frozen=True, eq=False)
class PosedImage:
    pixels: Array
    """(H, W, 3) uint8 RGB"""
    camera: Camera
    pose: Pose
    """from the camera to a frame whose z is up: a site's or a vehicle's"""

    def turned(self, turns: int) -> "PosedImage":
        """The same rays, with the image turned anticlockwise by quarters."""
        camera, pose = self.camera, self.pose
        for _ in range(turns % 4):
            camera, pose = camera.quarter_turned(), pose @ _QUARTER_TURN
        return PosedImage(np.ascontiguousarray(np.rot90(self.pixels, turns)), camera, pose)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> "PosedImage":
        """The pixels from `left` and `top` up to, but without, `right` and `bottom`."""
        width, height = int(right - left), int(bottom - top)
        cx, cy = self.camera.cx - left, self.camera.cy - top
        camera = replace(self.camera, width=width, height=height, cx=cx, cy=cy)
        return PosedImage(self.pixels[top:bottom, left:right], camera, self.pose)

    def upright(self) -> "PosedImage":
        """Turned so that +Z is at the top. A view straight up or down stays as it is."""
        right, down, _ = self.pose.rotation[2]
        turns = round(math.atan2(right, -down) / (math.pi / 2)) if math.hypot(right, down) > 0.2 else 0
        return self.turned(turns) if turns else self

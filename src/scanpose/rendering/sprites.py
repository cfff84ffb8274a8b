"""Drawing a small mesh that moves into a finished frame."""

from dataclasses import replace

import numpy as np

from scanpose.geometry import Array, Camera, Mesh, Pose
from scanpose.rendering.frame import Frame
from scanpose.rendering.mesh_renderer import MeshRenderer
from scanpose.runtime.kernels import kernel


class Sprite:
    """A small mesh that is drawn into the pixels around it alone. It hides the exhibits behind it."""

    def __init__(self, mesh: Mesh) -> None:
        self._renderer = MeshRenderer(mesh)
        self._bounds = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])

    def draw(self, frame: Frame, mesh_from_camera: Pose, camera: Camera) -> None:
        axes, eye = mesh_from_camera.rotation, mesh_from_camera.position
        left, top, right, bottom = _window(self._bounds, axes, eye, camera.matrix, frame.depth)
        if left < right:
            cx, cy = camera.cx - left, camera.cy - top
            crop = replace(camera, width=right - left, height=bottom - top, cx=cx, cy=cy)
            layer = self._renderer.render(mesh_from_camera, crop, mask=False)
            _merge(frame.colour, frame.depth, frame.mask, layer.colour, layer.depth, left, top)


@kernel
def _window(bounds: Array, axes: Array, eye: Array, lens: Array, depth: Array) -> tuple[int, int, int, int]:
    """The pixels that a box may cover. Empty if it is out of view or behind what is drawn."""
    low, high, nearest, farthest = np.full(2, np.inf), np.full(2, -np.inf), np.inf, -np.inf
    for corner in range(8):
        point = np.zeros(3)
        for axis in range(3):
            point += (bounds[corner >> axis & 1, axis] - eye[axis]) * axes[axis]
        nearest, farthest = min(nearest, point[2]), max(farthest, point[2])
        for axis in range(2):
            pixel = lens[axis, axis] * point[axis] / max(point[2], 0.01) + lens[axis, 2]
            low[axis], high[axis] = min(low[axis], pixel), max(high[axis], pixel)
    left, right = max(int(low[0]), 0), min(int(high[0]) + 2, depth.shape[1])
    top, bottom = max(int(low[1]), 0), min(int(high[1]) + 2, depth.shape[0])
    for row in range(top, bottom if farthest > 0 else top):
        for column in range(left, right):
            if not 0 < depth[row, column] < nearest:
                return left, top, right, bottom
    return 0, 0, 0, 0


@kernel
def _merge(colour: Array, depth: Array, mask: Array, paint: Array, near: Array, left: int, top: int) -> None:
    for row in range(near.shape[0]):
        for column in range(near.shape[1]):
            y, x = top + row, left + column
            if near[row, column] > 0 and not 0 < depth[y, x] < near[row, column]:
                depth[y, x] = near[row, column]
                for channel in range(3):
                    colour[y, x, channel] = paint[row, column, channel]
                if mask.size:
                    mask[y, x] = 0

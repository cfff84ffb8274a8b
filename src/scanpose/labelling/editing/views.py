"""First-person views, with the masks of cuboids that are not saved yet."""

from collections.abc import Sequence

import numpy as np

from scanpose.geometry import Array, Camera, Cuboid, Pose
from scanpose.rendering import Renderer
from scanpose.runtime.kernels import kernel


def draw_view(
    renderer: Renderer, site_from_camera: Pose, camera: Camera, cuboids: Sequence[Cuboid], tints: Array
) -> tuple[Array, list[int]]:
    """The (H, W, 3) picture, with each mask under its RGBA tint, and the positions of the cuboids in it."""
    frame = renderer.with_exhibits(cuboids).render(site_from_camera, camera)
    seen = _tint(frame.colour, frame.mask, np.asarray(tints, np.int32).reshape(-1, 4))
    return frame.colour, np.flatnonzero(seen).tolist()


@kernel
def _tint(colour: Array, mask: Array, tints: Array) -> Array:
    seen = np.zeros(len(tints), np.bool_)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if mask[row, column]:
                index = mask[row, column] - 1
                seen[index] = True
                alpha = tints[index, 3]
                for channel in range(3):
                    blend = colour[row, column, channel] * (256 - alpha) + tints[index, channel] * alpha
                    colour[row, column, channel] = blend >> 8
    return seen

"""The renderer's Python side: outputs, working memory and threads."""

from __future__ import annotations

import copy
import itertools
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Array, Camera, Cuboid, Mesh, Pose
from scanpose.rendering.canvas import TILE, Canvas, View, new_canvas
from scanpose.rendering.passes import draw_scene, write_images, write_mask
from scanpose.rendering.scene import drawing_order, middle_of, prepare_exhibits, prepare_scene
from scanpose.rendering.textures import TextureStore
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.threads import CORES

MAX_IMAGE_SIDE = 16_384
_MIN_BAND_TILES = 2_000
"""A smaller band takes less time to draw than to hand to a thread."""
_PER_THREAD = threading.local()


@dataclass(frozen=True, eq=False)
class Frame:
    """What a camera sees. An output that was not asked for is empty."""

    colour: Array
    """(H, W, 3) uint8 RGB, black where there is no surface"""
    depth: Array
    """(H, W) float32 metres along the optical axis, 0 where there is no surface"""
    mask: Array
    """(H, W) uint16: 1 + the position of the exhibit whose cuboid holds the surface, or 0"""


class Renderer:
    """Draws a mesh from any pose. Threads can share one."""

    def __init__(self, mesh: Mesh, exhibits: Sequence[Cuboid] = (), order: Array | None = None) -> None:
        """`order` is the mesh's `drawing_order`, if that is known. Finding it takes the longest."""
        self._origin, self._textures = middle_of(mesh), TextureStore(mesh.textures)
        order = drawing_order(mesh) if order is None else order
        self._scene = prepare_scene(mesh, order, self._origin, self._textures.textures)
        self._exhibits = prepare_exhibits(exhibits, self._origin)
        self._pool = ThreadPoolExecutor(CORES)

    def with_exhibits(self, exhibits: Sequence[Cuboid]) -> Renderer:
        """A renderer of the same mesh with other exhibits. The two share everything that is costly."""
        other = copy.copy(self)
        other._exhibits = prepare_exhibits(exhibits, self._origin)
        return other

    def render(
        self,
        site_from_camera: Pose,
        camera: Camera,
        *,
        colour: bool = True,
        mask: bool = True,
        workers: int | None = None,
    ) -> Frame:
        """Draw one frame through a pinhole camera, on all cores unless `workers` says otherwise.

        For many frames it is faster to give each thread its own frames, with `workers=1`.
        """
        if camera.lens != "pinhole":
            raise ScanposeError(f"The renderer draws pinhole cameras, not a {camera.lens} lens.")
        if max(camera.width, camera.height) > MAX_IMAGE_SIDE:
            raise ScanposeError(f"A frame is at most {MAX_IMAGE_SIDE:,} pixels a side. Use a smaller camera.")
        columns, rows = -(-camera.width // TILE), -(-camera.height // TILE)
        shape = rows * TILE, columns * TILE
        colours = np.empty((*(shape if colour else (0, 0)), 3), np.uint8)
        depths = np.empty(shape, np.float32)
        masks = np.zeros(shape if mask else (0, 0), np.uint16)
        canvas = _canvas(depths.size)

        projection = (camera.matrix @ site_from_camera.rotation.T).astype(np.float32, order="C")
        eye = (site_from_camera.position - self._origin).astype(np.float32)
        # Float32 places an edge to a few ten-millionths of the pixel coordinates involved.
        overlap = 1e-6 * max(*shape, camera.fx, camera.fy)

        def draw(band: tuple[int, int]) -> None:
            view = View(
                projection, eye, shape[1] - 1, band[0] * TILE, band[1] * TILE - 1, columns, bool(colour)
            )
            draw_scene(self._scene, view, canvas, overlap)
            if colour:
                self._textures.decode_wanted()
            write_images(self._scene, view, canvas, colours, depths)
            if mask and len(self._exhibits.values):
                scene_from_pixel = np.eye(4)
                scene_from_pixel[:3, :3], scene_from_pixel[:3, 3] = np.linalg.inv(projection), eye
                write_mask(self._exhibits, view, canvas, scene_from_pixel, masks)

        count = max(1, min(workers or CORES, rows, rows * columns // _MIN_BAND_TILES))
        first, *others = itertools.pairwise(rows * band // count for band in range(count + 1))
        elsewhere = self._pool.map(draw, others)
        draw(first)
        list(elsewhere)
        return Frame(
            *(
                np.ascontiguousarray(image[: camera.height, : camera.width])
                for image in (colours, depths, masks)
            )
        )


def _canvas(pixels: int) -> Canvas:
    canvas: Canvas | None = getattr(_PER_THREAD, "canvas", None)
    if canvas is None or len(canvas.nearness) < pixels:
        canvas = _PER_THREAD.canvas = new_canvas(pixels)
    return canvas

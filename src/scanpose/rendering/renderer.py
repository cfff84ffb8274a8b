"""The interface of a renderer, whatever it draws a site from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Self

from scanpose.geometry import Camera, Cuboid, Pose
from scanpose.rendering.frame import Frame
from scanpose.rendering.optics import resample_lens
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.threads import map_ordered

MAX_IMAGE_SIDE = 16_384


class Renderer(ABC):
    """Draws a site from any pose, through any lens. Threads can share one.

    A new kind implements `render_pinhole` and `with_exhibits`, and gets lenses and batches from here.
    """

    @abstractmethod
    def render_pinhole(self, site_from_camera: Pose, camera: Camera, *, colour: bool, mask: bool) -> Frame:
        """Like `render`, from `site_from_camera`, with `colour` and `mask`, for a pinhole `camera` only."""

    @abstractmethod
    def with_exhibits(self, exhibits: Sequence[Cuboid]) -> Self:
        """A renderer of the same scene whose masks show these `exhibits`. The two share what is costly."""

    @property
    def for_thumbnails(self) -> "Renderer":
        """A renderer that may leave out what is too small to show in a picture some 64 pixels wide."""
        return self

    def render(
        self, site_from_camera: Pose, camera: Camera, *, colour: bool = True, mask: bool = True
    ) -> Frame:
        """Draw one frame.

        Args:
            site_from_camera: Where the camera is, in metres.
            camera: Its size and lens, at most 16,384 pixels a side.
            colour: False leaves `Frame.colour` empty, which is faster.
            mask: False leaves `Frame.mask` empty.

        Returns:
            The colour, depth and exhibit mask.

        Example:
            >>> frame = site.renderer.render(Pose.from_angles((4, 2, 1.7), yaw=90), Camera.from_fov())
            >>> frame.colour.shape, frame.depth.shape
            ((480, 640, 3), (480, 640))
        """
        if max(camera.width, camera.height) > MAX_IMAGE_SIDE:
            raise ScanposeError(f"A frame is at most {MAX_IMAGE_SIDE:,} pixels a side. Use a smaller camera.")
        if camera.lens == "pinhole":
            return self.render_pinhole(site_from_camera, camera, colour=colour, mask=mask)
        frame = resample_lens(partial(self.render_pinhole, colour=True, mask=True), site_from_camera, camera)
        colours = frame.colour if colour else frame.colour[:0, :0]
        return Frame(colours, frame.depth, frame.mask if mask else frame.mask[:0, :0])

    def render_batch(
        self, poses: Iterable[Pose], camera: Camera, *, colour: bool = True, mask: bool = True
    ) -> Iterator[Frame]:
        """Draw from each of the `poses` in order, on all cores, with `render`'s `camera`, `colour`, `mask`.

        Returns:
            The frames in order. Each is drawn only a little ahead of its use, so memory stays flat.
        """
        return map_ordered(partial(self.render, camera=camera, colour=colour, mask=mask), poses)

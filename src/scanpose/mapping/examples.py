"""Training examples: the backbone's features of disguised views, each with the landmark that it shows."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from scanpose.geometry import Array
from scanpose.localization.detail import cell_detail
from scanpose.localization.network import cell_centres
from scanpose.mapping.posed_photos import Crop
from scanpose.mapping.viewpoints import Viewpoint, draw_evenly
from scanpose.rendering import Renderer
from scanpose.runtime.threads import map_ordered
from scanpose.training.augmentation import augment, inpaint_holes
from scanpose.training.backbone import CHANNELS, Backbone
from scanpose.training.devices import in_turn, one_core_a_thread

CELLS_A_VIEW = 144
_BLANK_WORTH = 0.05
_HELD_VIEWS = 12_000
"""About 1.3 GB of features. A larger site's views pass through, so memory stays the same."""
_REFILL_VIEWS = 1_000
_VIEWS_A_TASK = 4
_CLUTTER_PICTURES = 200
_BATCH_VIEWS, _BATCH_CELLS = 256, 4
"""Cells of one view show neighbouring landmarks, which are the hardest to tell apart."""


class Examples:
    """The backbone is frozen, so each view goes through it once and is then learnt from many times."""

    def __init__(
        self,
        renderer: Renderer,
        views: Sequence[Viewpoint | Crop],
        landmarks: Array,
        backbone: Backbone,
        seed: int,
    ) -> None:
        self._renderer, self._views, self._backbone, self._seed = renderer, views, backbone, seed
        self._landmarks = KDTree(landmarks)
        self._clutter = _clutter(renderer, views[:_CLUTTER_PICTURES])
        self.held = min(len(views), _HELD_VIEWS)
        self.features = torch.empty((self.held, CELLS_A_VIEW, CHANNELS), dtype=torch.bfloat16)
        self._labels = torch.empty((self.held, CELLS_A_VIEW), dtype=torch.int64)

    def load(self, start: int, stop: int) -> Iterator[int]:
        """Put a range of views in the place of the oldest ones, yielding each one's number."""
        tasks = [
            range(first, min(first + _VIEWS_A_TASK, stop)) for first in range(start, stop, _VIEWS_A_TASK)
        ]
        with one_core_a_thread():
            for numbers in map_ordered(self._load_views, tasks):
                yield from numbers

    def batches(self, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
        """(N, CHANNELS) features and (N,) landmarks. Views not yet loaded come in along the way."""
        generator, loaded = torch.Generator().manual_seed(self._seed), self.held
        for step in range(steps):
            if (
                loaded < len(self._views)
                and (loaded - self.held) / (len(self._views) - self.held) < step / steps
            ):
                loaded = max(self.load(loaded, min(loaded + _REFILL_VIEWS, len(self._views)))) + 1
            views = torch.randint(self.held, (_BATCH_VIEWS, 1), generator=generator)
            cells = torch.randint(CELLS_A_VIEW, (_BATCH_VIEWS, _BATCH_CELLS), generator=generator)
            rows = (views * CELLS_A_VIEW + cells).flatten()
            yield self.features.view(-1, CHANNELS).index_select(0, rows), self._labels.view(-1)[rows]

    @in_turn()
    def _load_views(self, numbers: range) -> range:
        pictures, cells, points = zip(*map(self._photograph, numbers), strict=True)
        features = self._backbone(torch.from_numpy(np.stack(pictures))).flatten(1, 2)
        labels = torch.from_numpy(self._landmarks.query(np.stack(points))[1])
        for position, number in enumerate(numbers):
            self.features[number % self.held] = features[position, cells[position]]
            self._labels[number % self.held] = labels[position]
        return numbers

    def _photograph(self, number: int) -> tuple[Array, Array, Array]:
        """A picture, a sample of its cells, and the points of the site that they show."""
        rng = np.random.default_rng([self._seed, 1, number])
        view = self._views[number]
        pose, camera = view.site_from_camera, view.camera
        frame = self._renderer.render(pose, camera, mask=False)
        colour, scanned = frame.colour, frame.depth > 0
        shown = scanned
        if isinstance(view, Crop):
            colour, photographed = view.paint_over(colour)
            shown = scanned | photographed
        centres = cell_centres(camera.width, camera.height)
        pixels = (centres + rng.integers(-3, 4, centres.shape)).clip(0, (camera.width - 1, camera.height - 1))
        clutter = self._clutter[rng.integers(len(self._clutter))]
        picture, known = augment(colour, shown, clutter, rng)
        worth = (known & scanned)[pixels[:, 1], pixels[:, 0]] * (cell_detail(colour, scanned) + _BLANK_WORTH)
        if not worth.any():
            return self._photograph((number + 1) % len(self._views))
        cells = draw_evenly(worth, CELLS_A_VIEW, rng)
        depths = frame.depth[pixels[cells, 1], pixels[cells, 0]]
        return picture, cells, pose.apply(camera.unproject(pixels[cells], depths))


def _clutter(renderer: Renderer, views: Sequence[Viewpoint | Crop]) -> list[Array]:
    """Pictures with no holes: each view's show the picture before it."""
    pictures: list[Array] = []
    for view in views:
        frame = renderer.render(view.site_from_camera, view.camera, mask=False)
        known = frame.depth > 0
        behind = cv2.flip(pictures[-1], 0) if pictures else inpaint_holes(frame.colour, known)
        pictures.append(cv2.copyTo(frame.colour, known.view(np.uint8), behind))
    return pictures

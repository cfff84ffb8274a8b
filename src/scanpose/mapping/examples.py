"""The training buffer: the backbone's features of augmented views, each with the landmark that it shows."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from scanpose.features.extractor import IMAGE_SIDE, FeatureExtractor, cell_centres
from scanpose.geometry import Array
from scanpose.localization.detail import cell_detail
from scanpose.mapping.posed_photos import Crop
from scanpose.mapping.viewpoints import Viewpoint, draw_evenly
from scanpose.rendering import Renderer
from scanpose.rendering.holes import inpaint_holes
from scanpose.runtime.threads import map_ordered
from scanpose.training.augmentation import augment

CELLS_A_VIEW = 80
_BLANK_WEIGHT = 0.05
_BUFFER_BYTES = 1_330_000_000
"""21,000 views with the default backbone. A larger site's views pass through, so memory stays the same."""
_REFILL_VIEWS = 1_000
_CLUTTER_IMAGES = 200
_BATCH_VIEWS, _BATCH_CELLS = 256, 4
"""Cells of one view show neighbouring landmarks, which are the hardest to tell apart."""


class TrainingViews:
    """Augmented images of the chosen views. The same number always gives the same image."""

    def __init__(self, renderer: Renderer, views: Sequence[Viewpoint | Crop], seed: int) -> None:
        self._renderer, self._views, self._seed = renderer, views, seed
        self._clutter = _clutter(renderer, views[:_CLUTTER_IMAGES])

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, number: int) -> tuple[Array, Array, Array]:
        """An (H, W, 3) image, a (80,) sample of its cells, and the (80, 3) points that they show."""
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
        clutter = cv2.resize(self._clutter[rng.integers(len(self._clutter))], colour.shape[1::-1])
        image, known = augment(colour, shown, clutter, rng)
        visible = (known & scanned)[pixels[:, 1], pixels[:, 0]]
        weights = visible * (cell_detail(colour, scanned) + _BLANK_WEIGHT)
        if not weights.any():
            return self[(number + 1) % len(self)]
        cells = draw_evenly(weights, CELLS_A_VIEW, rng)
        depths = frame.depth[pixels[cells, 1], pixels[cells, 0]]
        return image, cells, pose.apply(camera.unproject(pixels[cells], depths))


class FeatureBuffer:
    """The backbone is frozen, so each view goes through it once and is then learnt from many times."""

    def __init__(self, views: TrainingViews, landmarks: Array, extractor: FeatureExtractor) -> None:
        self._views, self._landmarks, self._extractor = views, KDTree(landmarks), extractor
        channels = extractor.cell_features(views[0][0][None]).shape[-1]
        self.capacity = min(len(views), _BUFFER_BYTES // (CELLS_A_VIEW * channels * torch.bfloat16.itemsize))
        self.features = torch.empty((self.capacity, CELLS_A_VIEW, channels), dtype=torch.bfloat16)
        self._labels = torch.empty((self.capacity, CELLS_A_VIEW), dtype=torch.int64)

    def load(self, start: int, stop: int) -> Iterator[int]:
        """Put a range of views in the place of the oldest ones, yielding each one's number."""
        return map_ordered(self._load_view, range(start, stop))

    def batches(self, steps: int, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
        """(N, channels) features and their (N,) landmarks. Views that did not fit come in along the way."""
        generator, loaded, total = torch.Generator().manual_seed(seed), self.capacity, len(self._views)
        for step in range(steps):
            if loaded < self.capacity + (total - self.capacity) * step / steps:
                loaded = max(self.load(loaded, min(loaded + _REFILL_VIEWS, total))) + 1
            views = torch.randint(self.capacity, (_BATCH_VIEWS, 1), generator=generator)
            cells = torch.randint(CELLS_A_VIEW, (_BATCH_VIEWS, _BATCH_CELLS), generator=generator)
            rows = (views * CELLS_A_VIEW + cells).flatten()
            yield self.features.flatten(0, 1).index_select(0, rows), self._labels.view(-1)[rows]

    def _load_view(self, number: int) -> int:
        image, cells, points = self._views[number]
        features = self._extractor.cell_features(image[None])[0, cells]
        # The upper half of a float32 is a bfloat16. PyTorch's own cast would wake a thread for each core.
        self.features.view(torch.int16).numpy()[number % self.capacity] = features.view(np.int32) >> 16
        self._labels.numpy()[number % self.capacity] = self._landmarks.query(points)[1]
        return number


def _clutter(renderer: Renderer, views: Sequence[Viewpoint | Crop]) -> list[Array]:
    """Images with no holes: the holes of each view show the image before it."""
    images: list[Array] = []
    for view in views:
        camera = view.camera.resized(IMAGE_SIDE, IMAGE_SIDE * 3 // 4)
        frame = renderer.render(view.site_from_camera, camera, mask=False)
        known = frame.depth > 0
        behind = cv2.flip(images[-1], 0) if images else inpaint_holes(frame.colour, known)
        images.append(cv2.copyTo(frame.colour, known.view(np.uint8), behind))
    return images

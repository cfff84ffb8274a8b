"""Matching a photo to a render of a rough pose, for poses too far off for patches to be found.

In a close-up, a few decimetres change the whole view, and landmarks lie no closer than that.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanpose.geometry import Array
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.fitting import Estimate
from scanpose.localization.network import PICTURE_SIDE, cell_centres
from scanpose.localization.query import Query
from scanpose.rendering import Renderer
from scanpose.training.augmentation import inpaint_holes
from scanpose.training.backbone import FINE_STRIDE, Backbone
from scanpose.training.devices import in_turn

_SHARPNESS = 20.0
_MARGIN = 48
"""Pixels rendered around the photo's view."""


class Rematcher:
    def __init__(self, backbone: Backbone, renderer: Renderer, query: Query) -> None:
        self._backbone, self._renderer = backbone, renderer
        picture, self._camera = query.scaled(PICTURE_SIDE)
        self._features = self._describe(picture)
        centres = cell_centres(self._camera.width, self._camera.height, FINE_STRIDE)
        self._pixels = query.camera.project(self._camera.unproject(centres))

    @in_turn()
    def guess(self, estimate: Estimate) -> Correspondences | None:
        """For each cell of the photo, the two most alike cells of the render at a camera's pose."""
        camera = estimate.zoomed(self._camera)
        size = camera.width + 2 * _MARGIN, camera.height + 2 * _MARGIN
        camera = replace(
            camera, width=size[0], height=size[1], cx=camera.cx + _MARGIN, cy=camera.cy + _MARGIN
        )
        frame = self._renderer.render(estimate.site_from_body, camera, mask=False)
        centres = cell_centres(*size, FINE_STRIDE)
        depths = frame.depth[centres[:, 1], centres[:, 0]]
        drawn = np.flatnonzero(depths)
        if len(drawn) < 20:
            return None
        features = self._describe(inpaint_holes(frame.colour, frame.depth > 0))[drawn]
        logits = _SHARPNESS * self._features @ features.T
        # A pair counts when each cell prefers the other.
        chances, best = (logits.softmax(0) * logits.softmax(1)).topk(2)
        points = estimate.site_from_body.apply(camera.unproject(centres[drawn], depths[drawn]))
        return Correspondences(self._pixels, points[best.cpu().numpy()], chances.sqrt().float().cpu().numpy())

    @in_turn()
    def _describe(self, picture: Array) -> Tensor:
        """(cells, channels) unit features, less what the whole picture has in common."""
        fine, coarse = self._backbone.stages(torch.from_numpy(picture)[None])
        # Coarse cells are centred on every other fine one.
        coarse = functional.pad(coarse, (0, 1, 0, 1), mode="replicate")
        doubled = [2 * side - 1 for side in coarse.shape[2:]]
        coarse = functional.interpolate(coarse, doubled, mode="bilinear", align_corners=True)
        stages = (stage[0, :, : fine.shape[2], : fine.shape[3]].flatten(1).T for stage in (fine, coarse))
        return torch.cat([functional.normalize(stage - stage.mean(0)) for stage in stages], dim=1) / 2**0.5

"""The network that describes each cell of a picture, so that it can be looked up among the landmarks."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scanpose.geometry import Array
from scanpose.training.backbone import CHANNELS, STRIDE, Backbone
from scanpose.training.devices import in_turn

PICTURE_SIDE = 320
"""The longer side of the pictures that it is trained on."""
DESCRIPTOR_LENGTH = 128
SHARPNESS = 28.0
"""Turns the cosine between a descriptor and a landmark into a log likelihood."""
_WIDTH = 512
_DROPOUT, _DROPOUT_MASKS = 0.1, 32


class Head(nn.Module):
    """The part that is trained on a site: the backbone's features to unit descriptors."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CHANNELS))
        self.register_buffer("spread", torch.ones(CHANNELS))
        self.widen = nn.Linear(CHANNELS, _WIDTH)
        self.mix = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.ReLU())
        self.narrow = nn.Linear(_WIDTH, DESCRIPTOR_LENGTH)

    def forward(self, features: Tensor) -> Tensor:
        standard = (features - self.mean.to(features.dtype)) / self.spread.to(features.dtype)
        if self.training:
            # Rows share dropout masks, since drawing a number for each feature costs more than the layers.
            masks = functional.dropout(standard.new_ones(_DROPOUT_MASKS, CHANNELS), _DROPOUT)
            standard = (standard.unflatten(0, (-1, _DROPOUT_MASKS)) * masks).flatten(0, 1)
        hidden = self.widen(standard).relu()
        return functional.normalize(self.narrow(hidden + self.mix(hidden)), dim=-1)


class Network(nn.Module):
    def __init__(self, backbone: Backbone, head: Head) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    @in_turn()
    @torch.inference_mode()
    def describe(self, picture: Array) -> Array:
        """(H, W, 3) uint8 to (cells, 128) float32, in the order of `cell_centres`."""
        descriptors: Tensor = self.head(self.backbone(torch.from_numpy(picture)[None]))
        return descriptors.flatten(0, 2).float().cpu().numpy()


def cell_centres(width: int, height: int, stride: int = STRIDE) -> Array:
    """(cells, 2) pixels, row by row."""
    return np.stack(np.meshgrid(np.arange(0, width, stride), np.arange(0, height, stride)), -1).reshape(-1, 2)

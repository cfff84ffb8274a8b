"""The part of the network that is trained on a site: it turns a cell's features into a descriptor."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanpose.localization.landmarks import DESCRIPTOR_LENGTH

_WIDTH = 512
_DROPOUT, _DROPOUT_MASKS = 0.1, 32


class Head(nn.Module):
    """A small MLP from (N, channels) features to (N, 128) unit descriptors."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, sample: Tensor) -> None:
        """Inputs are standardised by a `sample` of (N, channels) features."""
        super().__init__()
        deviation, mean = torch.std_mean(sample.float(), dim=0)
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation + 0.1 * deviation.mean())
        self.widen = nn.Linear(len(mean), _WIDTH)
        self.mix = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.ReLU())
        self.narrow = nn.Linear(_WIDTH, DESCRIPTOR_LENGTH)

    def forward(self, features: Tensor) -> Tensor:
        standard = (features - self.mean.to(features.dtype)) / self.deviation.to(features.dtype)
        if self.training:
            # Rows share dropout masks, since drawing a number for each feature costs more than the layers.
            masks = functional.dropout(standard.new_ones(_DROPOUT_MASKS, len(self.mean)), _DROPOUT)
            standard = (standard.unflatten(0, (-1, _DROPOUT_MASKS)) * masks).flatten(0, 1)
        hidden = self.widen(standard).relu()
        return functional.normalize(self.narrow(hidden + self.mix(hidden)), dim=-1)

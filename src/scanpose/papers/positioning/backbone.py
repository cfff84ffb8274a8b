"""An image network whose first layers may be frozen, so that each frame passes through them only once."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from scanpose.formats.datasets import Dataset
from scanpose.geometry import Array
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.simulation.scenario import Scenario
from scanpose.training.backbones import timm_model
from scanpose.training.devices import fast_dtype, mixed_precision

Frames = Dataset | Scenario
_CHUNK = 32
_MOST_STORED_BYTES = 3_000_000_000


class SplitBackbone(nn.Module):
    """A frozen `trunk` and a trained `top`, which turn (N, 3, H, W) images into (N, width) features."""

    def __init__(self, backbone: str, frozen_to: str | None, pretrained: bool) -> None:
        super().__init__()
        self.trunk: nn.Module = nn.Sequential()
        self.top: nn.Module
        if backbone == "googlenet":
            from torchvision.models import GoogLeNet

            self.top, self.width = GoogLeNet(aux_logits=False, init_weights=False), 1024
            self.top.fc = self.top.dropout = nn.Identity()
            return
        self.top = timm_model(backbone, pretrained, num_classes=0)
        self.width = int(vars(self.top)["head_hidden_size"])
        if frozen_to:
            names, layers = zip(*self.top.named_children(), strict=True)
            cut = names.index(frozen_to) + 1
            self.trunk = nn.Sequential(*layers[:cut]).requires_grad_(False)
            self.top = nn.Sequential(*layers[cut:])
        self.eval()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def trunk_features(self, images: Sequence[Array]) -> Tensor:
        """Run (H, W, 3) float32 images through the frozen layers."""
        batch = torch.from_numpy(np.stack(images)).to(self.device).permute(0, 3, 1, 2)
        with mixed_precision(self.device):
            features: Tensor = self.trunk(batch)
        return features.to(fast_dtype(self.device))


class PoseModel(nn.Module):
    """A model on a `SplitBackbone`, which keeps site coordinates in float64."""

    def __init__(self, backbone: str, frozen_to: str | None, pretrained: bool) -> None:
        super().__init__()
        self.stages = SplitBackbone(backbone, frozen_to, pretrained)  # Its name is a key of stored models.

    def on(self, device: torch.device) -> Self:
        """Like `to`, but float64 buffers stay on the CPU, since not every device has that type."""
        for child in self.children():
            child.to(device)
        for name, values in self.named_buffers(recurse=False):
            setattr(self, name, values if values.dtype == torch.float64 else values.to(device))
        return self


class FeatureCache:
    """The frozen layers' features for each of some frames. They are computed once, if they fit in memory."""

    def __init__(self, frames: Frames, prepare: Callable[[Array], Array], backbone: SplitBackbone) -> None:
        """`prepare` turns a photo into the network's (H, W, 3) float32 input."""
        self.poses, self._frames, self._prepare, self._backbone = frames.poses, frames, prepare, backbone
        self._stored: Tensor | None = None
        rows, first = np.arange(len(self.poses)), self._compute(np.array([0]))
        if list(backbone.trunk.parameters()) and len(rows) * first.nbytes <= _MOST_STORED_BYTES:
            shape = len(rows), *first.shape[1:]
            self._stored = torch.empty(shape, dtype=first.dtype, memory_format=torch.channels_last)
            for some in track(chunks(rows), "Describing frames"):
                self._stored[some] = self._compute(some).cpu()

    def __getitem__(self, rows: Array) -> Tensor:
        return self._compute(rows) if self._stored is None else self._stored[rows].to(self._backbone.device)

    def _compute(self, rows: Array) -> Tensor:
        images = map_ordered(lambda row: self._prepare(self._frames.colour(row)), rows.tolist())
        return self._backbone.trunk_features(list(images))


def chunks(rows: Array) -> list[Array]:
    return np.array_split(rows, -(-len(rows) // _CHUNK))


def held_out(rows: Array, seed: int) -> tuple[Array, Array]:
    """Split rows into those to train on, and a random twentieth to validate on."""
    shuffled, count = np.random.default_rng(seed).permutation(rows), max(1, round(0.05 * len(rows)))
    return shuffled[count:], shuffled[:count]

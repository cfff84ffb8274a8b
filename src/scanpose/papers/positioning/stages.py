"""An image network whose first layers may be frozen, so that each frame passes through them only once."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.training.backbones import timm_model
from scanpose.training.devices import fast_dtype, mixed_precision

_CHUNK, _MOST_STORED_BYTES = 32, 3_000_000_000


class Frames(Protocol):
    """A dataset, or a scenario that renders on demand."""

    @property
    def poses(self) -> PoseTable: ...

    def colour(self, row: int, /) -> Array: ...


class Stages(nn.Module):
    """(N, 3, H, W) pictures to (N, width) features."""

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
            self.trunk, self.top = (
                nn.Sequential(*layers[:cut]).requires_grad_(False),
                nn.Sequential(*layers[cut:]),
            )
        self.eval()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Positioner(nn.Module):
    """A model that keeps site coordinates in float64."""

    def on(self, device: torch.device) -> Self:
        """Like `to`, but those stay on the CPU, since not every device has that type."""
        for child in self.children():
            child.to(device)
        for name, values in self.named_buffers(recurse=False):
            setattr(self, name, values if values.dtype == torch.float64 else values.to(device))
        return self


class Inputs:
    """What the trained layers get for each of some frames. It is worked out once, if it fits in memory."""

    def __init__(self, frames: Frames, prepare: Callable[[Array], Array], stages: Stages) -> None:
        """`prepare` turns a photo into the network's (H, W, 3) float32 input."""
        self.poses, self._frames, self._prepare, self._stages = frames.poses, frames, prepare, stages
        self._stored: Tensor | None = None
        rows, first = np.arange(len(self.poses)), self._compute(np.array([0]))
        if list(stages.trunk.parameters()) and len(rows) * first.nbytes <= _MOST_STORED_BYTES:
            self._stored = torch.empty(
                (len(rows), *first.shape[1:]), dtype=first.dtype, memory_format=torch.channels_last
            )
            for some in track(chunks(rows), "Describing frames"):
                self._stored[some] = self._compute(some).cpu()

    def __getitem__(self, rows: Array) -> Tensor:
        return self._compute(rows) if self._stored is None else self._stored[rows].to(self._stages.device)

    def _compute(self, rows: Array) -> Tensor:
        pictures = map_ordered(lambda row: self._prepare(self._frames.colour(row)), rows.tolist())
        return through_trunk(self._stages, list(pictures))


@torch.no_grad()
def through_trunk(stages: Stages, pictures: Sequence[Array]) -> Tensor:
    batch = torch.from_numpy(np.stack(pictures)).to(stages.device).permute(0, 3, 1, 2)
    with mixed_precision(stages.device):
        features: Tensor = stages.trunk(batch)
    return features.to(fast_dtype(stages.device))


def chunks(rows: Array) -> list[Array]:
    return np.array_split(rows, -(-len(rows) // _CHUNK))


def held_out(rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rows to train on, and a random share to validate on."""
    shuffled, count = np.random.default_rng(seed).permutation(rows), max(1, round(share * len(rows)))
    return shuffled[count:], shuffled[:count]

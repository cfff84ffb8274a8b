"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import OneCycleLR

from scanpose.runtime.progress import track
from scanpose.training.devices import fast_dtype

Batch = TypeVar("Batch")


def train(
    loss_of: Callable[[Batch], Tensor],
    batches: Iterable[Batch],
    steps: int,
    optimisers: Sequence[Optimizer],
    device: torch.device,
) -> None:
    """Take a step for each batch, in mixed precision. Each optimiser's rate is the peak of one cycle."""
    schedules = [
        OneCycleLR(optimiser, optimiser.defaults["lr"], total_steps=steps, pct_start=0.1)
        for optimiser in optimisers
    ]
    mixed = fast_dtype(device) == torch.bfloat16
    for batch in track(batches, "Training", steps):
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            loss = loss_of(batch)
        loss.backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()

"""The one training loop."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import OneCycleLR

from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.training.checkpoints import Checkpointer, parameters_of
from scanpose.training.devices import mixed_precision
from scanpose.training.distributed import rank, world_size

Batch = TypeVar("Batch")


class _Objective(nn.Module):
    """A network with its loss as `forward`, which is the call that DDP watches."""

    def __init__(self, network: nn.Module, loss_of: Callable[[Batch], Tensor]) -> None:
        super().__init__()
        self.network, self.forward = network, loss_of


def train(
    loss_of: Callable[[Batch], Tensor],
    batches: Callable[[range], Iterable[Batch]],
    steps: int,
    optimisers: Sequence[Optimizer],
    device: torch.device,
    checkpointer: Checkpointer | None = None,
    *,
    cycle: bool = True,
) -> None:
    """Take a step for each batch, in mixed precision. With `cycle`, each optimiser's rate is its peak.

    `batches` is given the numbers of those that are wanted. A resumed run then ends as an unbroken one.
    """
    cycled = optimisers if cycle else []
    schedules = [OneCycleLR(one, one.defaults["lr"], max(steps, 20), pct_start=0.1) for one in cycled]
    done = checkpointer.resume(optimisers) if checkpointer else 0
    with warnings.catch_warnings(action="ignore"):  # that the schedule is ahead of the optimiser
        for schedule in schedules * done:
            schedule.step()
    parameters = [one for optimiser in optimisers for one in parameters_of(optimiser)]
    if checkpointer and world_size() > 1:
        # Every process starts from the same seed, and a batch need not use every layer.
        objective = _Objective(checkpointer.network, loss_of)
        loss_of = nn.parallel.DistributedDataParallel(
            objective, broadcast_buffers=False, init_sync=False, find_unused_parameters=True
        )
    numbers = range(done * world_size() + rank(), steps * world_size(), world_size())
    for step, batch in enumerate(track(batches(numbers), "Training", len(numbers)), done + 1):
        if checkpointer:
            torch.manual_seed(hash((checkpointer.seed, step, rank())))
        with mixed_precision(device):
            loss = loss_of(batch)
        loss.backward()
        if checkpointer and not torch.nn.utils.clip_grad_norm_(parameters, 1000.0).isfinite():
            raise ScanposeError(f"Training diverged at step {step}. Try another `seed`.")
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        for schedule in schedules:
            schedule.step()
        if checkpointer:
            checkpointer.check(step, steps, optimisers)

"""Training on several devices at once, under `torchrun`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def size() -> int:
    return distributed.get_world_size() if _joined() else 1


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """This process's own device. Nothing changes outside `torchrun`."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or _joined():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def average_gradients(parameters: Iterable[Tensor]) -> None:
    if size() > 1:
        for parameter in parameters:
            # A layer that this batch did not use must still take part, or the others would wait for it.
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            distributed.all_reduce(parameter.grad)
            parameter.grad /= size()

"""Where networks run, and at what precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import torch

from scanpose.runtime.errors import ScanposeError, choose

Network = TypeVar("Network", bound=torch.nn.Module)
_ON_MPS, _TURN = threading.Event(), threading.RLock()


def pick_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA when present. MPS, on which threads have to take turns, must be asked for."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if not choose("device", name, {"auto": True, **present}):
        raise ScanposeError(f"PyTorch finds no {name} device on this machine. Use `device=cpu`.")
    if name == "mps":
        _ON_MPS.set()
    return torch.device(name if name != "auto" else "cuda" if present["cuda"] else "cpu")


@contextmanager
def in_turn() -> Iterator[None]:
    """Around whatever threads run on a device. Two at once on MPS kill the process (PyTorch issue 197805)."""
    with _TURN if _ON_MPS.is_set() else nullcontext():
        yield


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, which is twice as fast. Emulated, it is far slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


def for_inference(network: Network, device: torch.device) -> Network:
    """On the device, in the precision and memory layout that run fastest there."""
    return network.eval().to(device, fast_dtype(device)).to(memory_format=torch.channels_last)


_SHARERS: list[int] = []
"""An entry for each open `one_core_a_thread`. The first is the setting to restore."""
_SHARERS_LOCK = threading.Lock()


@contextmanager
def one_core_a_thread() -> Iterator[None]:
    """For threads started inside, each running a network on its own pictures."""
    with _SHARERS_LOCK:
        _SHARERS.append(torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _SHARERS_LOCK:
            torch.set_num_threads(_SHARERS.pop())

"""What a long training run keeps, so that it can go on after a stop and end with its best weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from scanpose.formats.models import read_model, write_model
from scanpose.runtime.progress import log
from scanpose.training.devices import to_arrays, to_tensors
from scanpose.training.distributed import rank, world_size


@dataclass(eq=False)
class Checkpointer:
    """Validates a network during training, saves its state, and restores its best weights at the end."""

    network: nn.Module
    seed: int
    validate: Callable[[], float]
    """Scores the network on held-out data. The higher, the better."""
    measure: str
    checks: int
    """How often it is validated and saved."""
    checkpoint: Path | None = None
    fingerprint: str = ""
    """A checkpoint of another fingerprint is not resumed."""
    best_score: float = -math.inf
    _best: dict[str, Tensor] = field(default_factory=dict)

    def resume(self, optimisers: Sequence[Optimizer]) -> int:
        """Restore the checkpoint, if there is one, and return the number of steps that are done."""
        if not self.checkpoint or not self.checkpoint.is_file():
            return 0
        with read_model(self.checkpoint, "Delete it to train from the start.") as (arrays, header):
            tensors = to_tensors(arrays)
            if header["recipe"] != self._identity:
                log.warning("%s is from other labels or settings, so training starts anew.", self.checkpoint)
                return 0
            self.network.load_state_dict(_part(tensors, "network"))
            self._best, self.best_score = _part(tensors, "best"), float(header["score"])
            for number, optimiser in enumerate(optimisers):
                parameters = parameters_of(optimiser)
                state: dict[int, dict[str, Tensor]] = {}
                for key, value in _part(tensors, str(number)).items():
                    index, name = int(key.split("/")[0]), key.split("/")[1]
                    # Fused optimisers need each state laid out in memory as its parameter is.
                    laid_out = torch.empty_like(parameters[index]).copy_(value) if value.dim() else value
                    state.setdefault(index, {})[name] = laid_out
                optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
            log.info("Resuming after step %s", header["step"])
            return int(header["step"])

    def check(self, step: int, steps: int, optimisers: Sequence[Optimizer]) -> None:
        """Validate and save, if that is due after this step."""
        if rank() or step * self.checks // steps == (step - 1) * self.checks // steps:
            return
        modes = {module: module.training for module in self.network.modules()}
        self.network.eval()
        score = self.validate()
        for module, mode in modes.items():
            module.training = mode
        log.info(f"Step {step:,} of {steps:,}: {self.measure} {abs(score):.3f} on held-out frames")
        if score >= self.best_score:
            self._best = {name: value.clone() for name, value in self.network.state_dict().items()}
            self.best_score = score
        if step == steps:
            self.network.load_state_dict(self._best or self.network.state_dict())
        elif self.checkpoint:
            parts = {"network": self.network.state_dict(), "best": self._best}
            for number, optimiser in enumerate(optimisers):
                states = optimiser.state_dict()["state"].items()
                parts[str(number)] = {f"{index}/{name}": one[name] for index, one in states for name in one}
            tensors = {f"{part}/{name}": some[name] for part, some in parts.items() for name in some}
            header = {"step": str(step), "score": str(self.best_score), "recipe": self._identity}
            write_model(self.checkpoint, to_arrays(tensors), **header)

    @property
    def _identity(self) -> str:
        return f"{self.fingerprint} on {world_size()}"


def parameters_of(optimiser: Optimizer) -> list[Tensor]:
    return [one for group in optimiser.param_groups for one in group["params"]]


def _part(tensors: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    return {key.removeprefix(f"{name}/"): tensors[key] for key in tensors if key.startswith(f"{name}/")}

"""The two papers' experiments, on the sample buildings."""

from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.papers.reruns.experiment import Experiment
from scanpose.papers.reruns.museum import reproduce_museum
from scanpose.papers.reruns.warehouse import reproduce_warehouse
from scanpose.runtime.errors import choose


def reproduce(paper: str, out: PathLike, *, preset: str = "cpu", device: str = "auto") -> Path:
    """Rerun a paper's experiments on the sample buildings, beside our default method.

    Args:
        paper: `museum` (Orlando et al. 2020) or `warehouse` (Löffler et al. 2018).
        out: A new folder, or that of a stopped run, which then goes on.
        preset: `cpu`, `paper` for the papers' sizes on a GPU, or `smoke` for a trial run.
        device: Where PyTorch runs: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The path of `report.html`. Its tables are also in `report.json` beside it.
    """
    run = choose("paper", paper, {"museum": reproduce_museum, "warehouse": reproduce_warehouse})
    choose("preset", preset, dict.fromkeys(("smoke", "cpu", "paper")))
    return run(Experiment(Path(out), paper, preset, device))

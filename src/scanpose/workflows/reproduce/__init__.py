"""The two papers' experiments, on the sample buildings."""

from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.runtime.errors import choose
from scanpose.workflows.reproduce.museum import reproduce_museum
from scanpose.workflows.reproduce.study import Study
from scanpose.workflows.reproduce.warehouse import reproduce_warehouse


def reproduce(paper: str, out: PathLike, *, preset: str = "cpu", device: str = "auto") -> Path:
    """Run the `museum` or `warehouse` paper's experiments, and return the report. A stopped run goes on."""
    run = choose("paper", paper, {"museum": reproduce_museum, "warehouse": reproduce_warehouse})
    choose("preset", preset, dict.fromkeys(("smoke", "cpu", "paper")))
    return run(Study(Path(out), paper, preset, device))

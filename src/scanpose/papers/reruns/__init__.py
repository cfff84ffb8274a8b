"""The two papers' experiments, on the sample buildings."""

from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.papers.reruns.museum import reproduce_museum
from scanpose.papers.reruns.study import Study
from scanpose.papers.reruns.warehouse import reproduce_warehouse
from scanpose.runtime.errors import choose


def reproduce(paper: str, out: PathLike, *, preset: str = "cpu", device: str = "auto") -> Path:
    """Run the `museum` or `warehouse` paper's experiments, and return the report. A stopped run goes on."""
    run = choose("paper", paper, {"museum": reproduce_museum, "warehouse": reproduce_warehouse})
    choose("preset", preset, dict.fromkeys(("smoke", "cpu", "paper")))
    return run(Study(Path(out), paper, preset, device))

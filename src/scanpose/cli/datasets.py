"""Commands that make datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import Seed, SitePath

commands = Typer()


@commands.command()
def simulate(
    site: SitePath,
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A new folder.")],
    agent: Annotated[str, Option(metavar="NAME", help="Who carries the camera.")] = "visitor",
    frames: Annotated[int | None, Option(help="Exactly this many frames. [default: one visit]")] = None,
    stride: Annotated[int, Option(help="Keep every n-th frame.")] = 1,
    seed: Seed = 0,
    poses: Annotated[Path | None, Option(metavar="TABLE", help="Render these poses instead.")] = None,
    workers: Annotated[int | None, Option(help="Threads. [default: all cores]")] = None,
) -> None:
    """Render a labelled dataset: colour, depth, masks and poses."""
    print(
        scanpose.simulate(
            site, dataset, agent=agent, frames=frames, stride=stride, seed=seed, poses=poses, workers=workers
        ).path
    )

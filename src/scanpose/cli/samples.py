"""Commands that generate sites."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import Seed, SitePath

commands = Typer()


@commands.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new folder.")] = Path("scanpose-demo"),
    rooms: Annotated[int | None, Option(help="Fewer are quicker. [default: 10]")] = None,
    serve: Annotated[bool, Option("--serve", help="Then serve it, with simulated visitors.")] = False,
) -> None:
    """Run the main job on a generated museum, and write a report."""
    print(scanpose.demo(folder, rooms=rooms, visitors=50 if serve else 0), flush=True)
    if serve:
        scanpose.serve(folder / "museum")


@commands.command()
def sample(
    kind: Annotated[str, Argument(metavar="KIND", help="museum, office or warehouse.")],
    site: SitePath,
    art: Annotated[Path | None, Option(metavar="FOLDER", help="Hang these pictures.")] = None,
    rooms: Annotated[int | None, Option(help="How many rooms.")] = None,
    seed: Seed = 0,
) -> None:
    """Generate a labelled site."""
    print(scanpose.sample(kind, site, art=art, rooms=rooms, seed=seed).path)

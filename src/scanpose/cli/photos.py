"""Commands for real photos whose poses are known."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import NewFolder, SitePath

commands = Typer()

_Source = Annotated[Path, Argument(metavar="SOURCE", help="A pose table, a COLMAP model or an E57 file.")]
_Photos = Annotated[Path | None, Option(metavar="FOLDER", help="The photos, if not beside the source.")]
_Camera = Annotated[Path | None, Option(metavar="FILE", help="A pose table's calibration.")]


@commands.command()
def add(site: SitePath, source: _Source, photos: _Photos = None, camera: _Camera = None) -> None:
    """Store posed photos in a site, for build to learn from."""
    if folder := scanpose.add(site, source, photos=photos, camera=camera):
        print(folder)


@commands.command()
def extract(
    source: _Source,
    out: NewFolder,
    site: Annotated[
        Path | None, Option("--site", metavar="SITE", help="Use its frame, and skip photos added to it.")
    ] = None,
    photos: _Photos = None,
    camera: _Camera = None,
) -> None:
    """Write posed photos as a test set for locate and evaluate."""
    print(scanpose.extract(source, out, site=site, photos=photos, camera=camera))

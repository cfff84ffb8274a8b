"""Commands that describe or make a site, and give it real photos."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import (
    AsJson,
    CameraFile,
    Fov,
    Inputs,
    NewFolder,
    Seed,
    SitePath,
)

commands = Typer()

_Source = Annotated[Path, Argument(metavar="SOURCE", help="A pose table, a COLMAP model or an E57 file.")]
_Photos = Annotated[Path | None, Option(metavar="FOLDER", help="The photos, if not beside the source.")]
_Camera = Annotated[Path | None, Option(metavar="FILE", help="A pose table's calibration.")]


@commands.command()
def info(site: SitePath, as_json: AsJson = False) -> None:
    """Say what a site holds."""
    summary = scanpose.info(site).summary()
    lines = (f"{key:12}{value:,}" for key, value in summary.items())
    print(json.dumps(summary) if as_json else "\n".join(lines))


@commands.command()
def health(site: SitePath) -> None:
    """Report a scan's areas, holes and resolution, and what to rescan."""
    print(scanpose.health(site))


@commands.command()
def changes(
    site: SitePath,
    inputs: Inputs,
    out: Annotated[Path | None, Option(metavar="FOLDER", help="A new folder for the marked plans.")] = None,
    camera: CameraFile = None,
    fov: Fov = None,
) -> None:
    """Find where a filmed walk no longer matches the scan, and what to scan again."""
    print(scanpose.changes(site, inputs, out=out, camera=camera, fov=fov))


@commands.command()
def history(site: SitePath) -> None:
    """List the scans that a site has held."""
    print(*scanpose.history(site), sep="\n")


@commands.command()
def revert(
    site: SitePath,
    to: Annotated[
        int | None, Option(metavar="N", help="As history lists it. [default: the one before]")
    ] = None,
) -> None:
    """Go back to an earlier scan. The present one is kept."""
    history(scanpose.revert(site, to=to).path)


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

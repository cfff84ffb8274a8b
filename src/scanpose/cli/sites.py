"""Commands that import a scan and describe a site."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import AsJson, SitePath

commands = Typer()


@commands.command()
def init(
    scan: Annotated[
        Path, Argument(metavar="SCAN", help="A mesh or a point cloud: a file, a folder or a zip.")
    ],
    site: SitePath,
    up: Annotated[
        str | None, Option(metavar="AXIS", help="x, y, z, -x, -y or -z. [default: worked out]")
    ] = None,
    units: Annotated[
        str | None, Option(metavar="UNIT", help="m, cm, mm, ft or in. [default: worked out]")
    ] = None,
) -> None:
    """Import a scan, find its floors and rooms, and report on its health."""
    print(scanpose.health(scanpose.init(scan, site, up=up, units=units)))


@commands.command()
def health(site: SitePath) -> None:
    """Report a scan's areas, holes and resolution, and what to rescan."""
    print(scanpose.health(site))


@commands.command()
def info(site: SitePath, as_json: AsJson = False) -> None:
    """Say what a site holds."""
    summary = scanpose.info(site).summary()
    print(
        json.dumps(summary) if as_json else "\n".join(f"{key:12}{value:,}" for key, value in summary.items())
    )

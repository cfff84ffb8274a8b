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
    scan: Annotated[Path, Argument(metavar="SCAN", help="An OBJ, glTF, GLB or PLY mesh.")],
    site: SitePath,
    up: Annotated[
        str | None, Option(metavar="AXIS", help="x, y, z, -x, -y or -z. [default: y for glTF, else z]")
    ] = None,
    units: Annotated[str | None, Option(metavar="UNIT", help="m, cm, mm, ft or in. [default: m]")] = None,
) -> None:
    """Import a scan, and find its floors and walkable area."""
    print(scanpose.init(scan, site, up=up, units=units).path)


@commands.command()
def info(site: SitePath, as_json: AsJson = False) -> None:
    """Say what a site holds."""
    summary = scanpose.info(site).summary()
    print(
        json.dumps(summary) if as_json else "\n".join(f"{key:12}{value:,}" for key, value in summary.items())
    )

"""Commands that label a site."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import Port, SitePath

commands = Typer()


@commands.command()
def label(
    site: SitePath,
    port: Port = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Label rooms and exhibits in a browser."""
    scanpose.label(site, port=port, browser=browser)


@commands.command()
def match(
    site: SitePath,
    catalogue: Annotated[Path, Argument(metavar="CATALOGUE", help="A CSV or xlsx table of works.")],
    pictures: Annotated[
        Path | None, Option(metavar="FOLDER", help="The works' pictures. [default: the table's folder]")
    ] = None,
) -> None:
    """Find a catalogue's works on the walls, and label them."""
    print(scanpose.match(site, catalogue, pictures=pictures).report())

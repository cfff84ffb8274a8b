"""Commands for a site in service."""

import datetime
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import AsJson, Device, Fov, Locator, Port, SitePath

commands = Typer()

_Store = Annotated[Path | None, Option(metavar="FILE", help="Of visits. [default: beside the site]")]
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y"]


@commands.command()
def serve(
    site: SitePath,
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Port = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Where phones reach it.")] = None,
    title: Annotated[str | None, Option(help="Of the pages. [default: the folder's name]")] = None,
    certificate: Annotated[Path | None, Option(metavar="PEM", help="For HTTPS.")] = None,
    key: Annotated[Path | None, Option(metavar="PEM", help="The certificate's private key.")] = None,
    store: _Store = None,
    retention: Annotated[float | None, Option(metavar="DAYS", help="Remembered. [default: 365]")] = None,
    rate: Annotated[float, Option(metavar="N", help="Requests a second from one address.")] = 60,
    new_token: Annotated[bool, Option("--new-token", help="Replace the admin token.")] = False,
    method: Locator = "default",
    device: Device = "auto",
) -> None:
    """Serve the API, the visitors' guide and the dashboard."""
    scanpose.serve(**locals())


@commands.command()
def visits(
    site: SitePath,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]", help="Videos, tables or datasets to add.")
    ] = None,
    simulated: Annotated[bool, Option("--simulated", help="Simulated visits, not real ones.")] = False,
    vehicles: Annotated[bool, Option("--vehicles", help="Vehicles, not people.")] = False,
    date: Annotated[
        datetime.datetime | None, Option(formats=_DAYS, metavar="DAY", help="Of the inputs.")
    ] = None,
    since: Annotated[
        datetime.datetime | None, Option(formats=_DAYS, metavar="DAY", help="The first day.")
    ] = None,
    until: Annotated[
        datetime.datetime | None, Option(formats=_DAYS, metavar="DAY", help="The last day.")
    ] = None,
    fov: Fov = None,
    erase: Annotated[list[str] | None, Option(metavar="ID", help="Erase this visit.")] = None,
    csv: Annotated[Path | None, Option(metavar="FOLDER", help="Write tables and plans.")] = None,
    store: _Store = None,
    as_json: AsJson = False,
) -> None:
    """Sum up a site's visits, and add recorded ones."""
    arguments = locals() | {"inputs": inputs or [], "erase": erase or []}
    del arguments["as_json"]
    summary = scanpose.visits(**arguments)
    print(json.dumps(summary.figures) if as_json else summary)


@commands.command()
def anchor(
    site: SitePath,
    points: Annotated[Path, Argument(metavar="POINTS", help="A table of x,y with lat,lon or map_x,map_y.")],
    map_id: Annotated[str, Option(metavar="NAME", help="Of the vehicles' map.")] = "site",
) -> None:
    """Tie the site to the earth, or to a vehicle's own map."""
    print(scanpose.anchor(site, points, map_id=map_id))

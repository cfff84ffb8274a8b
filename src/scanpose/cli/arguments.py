"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SitePath = Annotated[Path, Argument(metavar="SITE", help="The site's folder.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="NAME", help="Where networks run: auto, cpu, cuda or mps.")]

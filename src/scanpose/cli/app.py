"""The commands, in the order of the help. Each calls the function of the same name."""

from importlib import metadata
from typing import Annotated

import typer
from typer import Option

from scanpose.cli import assessing, datasets, detecting, labelling, locating, photos, samples, serving, sites

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for group in (samples, sites, labelling, photos, datasets, locating, detecting, assessing, serving):
    app.add_typer(group.commands)


def _show_version(asked: bool) -> None:
    if asked:
        print(metadata.version("scanpose"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """From a 3D scan of a building to a labelled dataset and camera positioning on real photos."""

"""The commands, grouped by who uses them. Each calls the function of the same name."""

from importlib import metadata
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from scanpose.cli import assessing, datasets, detecting, labelling, locating, photos, samples, serving, sites

SECTIONS = {
    "Every day": ("demo", "init", "build", "locate", "serve"),
    "For museums": ("label", "match", "detect", "visits"),
    "For researchers": ("simulate", "split", "evaluate", "export", "convert", "annotate", "reproduce"),
    "For robots and AR": ("assess", "anchor"),
    "Sites and real photos": ("info", "health", "sample", "add", "extract"),
}


class _Sectioned(TyperGroup):
    """Typer's own panels need Rich, which would make the help several times slower."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", self.commands[name].get_short_help_str(90)) for name in names]
                )


app = typer.Typer(
    cls=_Sectioned,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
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

"""The commands, grouped by who uses them. Each calls the function of the same name."""

from importlib import metadata
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from scanpose.cli import everyday, museums, research, robotics, sites

_SECTIONS = {
    "Every day": everyday.commands,
    "For museums": museums.commands,
    "For researchers": research.commands,
    "For robots and AR": robotics.commands,
    "Sites and real photos": sites.commands,
}


class _Sectioned(TyperGroup):
    """Typer's own panels need Rich, which would make the help several times slower."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, section in _SECTIONS.items():
            commands = typer.main.get_group(section).commands.items()
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", one.get_short_help_str(90)) for name, one in commands])


app = typer.Typer(
    cls=_Sectioned,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _section in _SECTIONS.values():
    app.add_typer(_section)


def _show_version(asked: bool) -> None:
    if asked:
        print(metadata.version("scanpose"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """From a 3D scan of a building to a labelled dataset and camera positioning on real photos."""

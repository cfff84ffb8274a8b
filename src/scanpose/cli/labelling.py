"""Commands that label a site."""

from typer import Typer

commands = Typer()

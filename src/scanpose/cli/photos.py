"""Commands for real photos whose poses are known."""

from typer import Typer

commands = Typer()

"""Datasets in other projects' layouts, going out and coming in."""

from scanpose.exchange.exporting import export
from scanpose.exchange.importing import convert

__all__ = ["convert", "export"]

"""Datasets in other projects' layouts, going out and coming in."""

from scanpose.exchange.exporting import export_layout
from scanpose.exchange.importing import convert

__all__ = ["convert", "export_layout"]

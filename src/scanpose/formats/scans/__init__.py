"""Scans as scanners and modelling programs export them."""

from scanpose.formats.scans.reader import read_scan
from scanpose.formats.scans.scan import Scan
from scanpose.formats.scans.shading import shade

__all__ = ["Scan", "read_scan", "shade"]

"""Scans as scanners and modelling programs export them."""

from scanpose.formats.scans.reader import read_scan, read_scans
from scanpose.formats.scans.scan import Groups, Scan
from scanpose.formats.scans.shading import needs_shading, shade

__all__ = ["Groups", "Scan", "needs_shading", "read_scan", "read_scans", "shade"]

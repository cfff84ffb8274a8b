"""Scans as scanners and modelling programs export them."""

from scanpose.formats.scans.reader import UNITS, UP_AXES, read_scan

__all__ = ["UNITS", "UP_AXES", "read_scan"]

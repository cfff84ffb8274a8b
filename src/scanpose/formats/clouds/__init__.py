"""Coloured point clouds, turned into surfaces."""

from scanpose.formats.clouds.reader import CLOUD_SUFFIXES, read_cloud_scan

__all__ = ["CLOUD_SUFFIXES", "read_cloud_scan"]

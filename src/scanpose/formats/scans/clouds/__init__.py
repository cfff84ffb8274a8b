"""Coloured point clouds, turned into surfaces."""

from scanpose.formats.scans.clouds.reader import CLOUD_SUFFIXES, read_cloud

__all__ = ["CLOUD_SUFFIXES", "read_cloud"]

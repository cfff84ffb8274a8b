"""The sample museum."""

from scanpose.samples.museum.building import build_museum

__all__ = ["build_museum"]

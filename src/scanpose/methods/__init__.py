"""Ways to find poses and exhibits: one interface, and one registry in which a name becomes a method."""

from scanpose.methods.interface import BuildOptions, Method, TrackingOptions
from scanpose.methods.registry import create_method, open_method

__all__ = ["BuildOptions", "Method", "TrackingOptions", "create_method", "open_method"]

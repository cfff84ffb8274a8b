"""The images that a renderer returns."""

from dataclasses import dataclass

from scanpose.geometry import Array


@dataclass(frozen=True, eq=False)
class Frame:
    """What a camera sees. An output that was not asked for is empty."""

    colour: Array
    """(H, W, 3) uint8 RGB, black where there is no surface"""
    depth: Array
    """(H, W) float32 metres along the optical axis, 0 where there is no surface"""
    mask: Array
    """(H, W) uint16: 1 + the position of the exhibit whose cuboid holds the surface, or 0"""

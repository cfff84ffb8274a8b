"""Works of art, before they are put on show."""

from dataclasses import dataclass

from scanpose.samples.kit.materials import Material
from scanpose.samples.kit.shapes import Shape


@dataclass(frozen=True)
class Picture:
    title: str
    texture: bytes
    aspect: float
    """Width over height"""
    medium: str = ""


@dataclass(frozen=True)
class Sculpture:
    title: str
    shape: Shape
    """In metres, standing on the origin"""
    material: Material
    medium: str

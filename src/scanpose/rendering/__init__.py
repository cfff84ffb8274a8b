"""The rasteriser: colour, depth and exhibit masks of a mesh, on the CPU."""

from scanpose.rendering.renderer import Frame, Renderer

__all__ = ["Frame", "Renderer"]

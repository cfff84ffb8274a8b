"""The rasteriser: colour, depth and exhibit masks of a mesh, on the CPU."""

from scanpose.rendering.renderer import Frame, Renderer
from scanpose.rendering.scene import drawing_order

__all__ = ["Frame", "Renderer", "drawing_order"]

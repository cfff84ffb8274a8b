"""Colour, depth and exhibit masks of a site: the renderer's interface, and a rasteriser of meshes."""

from scanpose.rendering.frame import Frame
from scanpose.rendering.mesh_renderer import MeshRenderer
from scanpose.rendering.renderer import Renderer
from scanpose.rendering.scene import drawing_order

__all__ = ["Frame", "MeshRenderer", "Renderer", "drawing_order"]

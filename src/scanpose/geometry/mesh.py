"""Triangle meshes."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from scanpose.geometry.arrays import Array
from scanpose.geometry.pose import Pose


@dataclass(frozen=True, eq=False)
class Mesh:
    """Two-sided, unlit triangles. A point shows its vertex colour times its face's texture, if it has one."""

    vertices: Array
    """(V, 3) float64"""
    faces: Array
    """(F, 3) int32"""
    colours: Array
    """(V, 3) uint8 sRGB; white leaves a texture as it is"""
    uvs: Array
    """(V, 2) float32; (0, 0) is a texture's top left corner, (1, 1) its bottom right, and it repeats"""
    face_textures: Array
    """(F,) int32 positions in `textures`, or -1"""
    textures: tuple[bytes, ...] = ()
    """JPEG, PNG or WebP files. They stay compressed because a large scan's would fill the memory."""

    @classmethod
    def from_arrays(
        cls,
        vertices: Array,
        faces: Array,
        colours: Array | tuple[int, int, int] = (255, 255, 255),
        uvs: Array | None = None,
        texture: bytes | None = None,
    ) -> Mesh:
        """Make a mesh with at most one texture. Shapes are those of the attributes, or one RGB colour."""
        count = len(vertices)
        return cls(
            np.asarray(vertices, np.float64),
            np.asarray(faces, np.int32),
            np.array(np.broadcast_to(colours, (count, 3)), np.uint8),
            np.zeros((count, 2), np.float32) if uvs is None else np.asarray(uvs, np.float32),
            np.full(len(faces), -1 if texture is None else 0, np.int32),
            () if texture is None else (texture,),
        )

    @classmethod
    def join(cls, parts: Sequence[Mesh]) -> Mesh:
        """One mesh of all the parts, with equal textures stored once."""
        textures: dict[bytes, int] = {}
        faces, face_textures, first_vertex = [], [], 0
        for part in parts:
            positions = [textures.setdefault(texture, len(textures)) for texture in part.textures]
            face_textures.append(np.array([*positions, -1], np.int32)[part.face_textures])
            faces.append(part.faces + first_vertex)
            first_vertex += len(part.vertices)
        vertices = np.concatenate([part.vertices for part in parts])
        colours = np.concatenate([part.colours for part in parts])
        uvs = np.concatenate([part.uvs for part in parts])
        return cls(
            vertices, np.concatenate(faces), colours, uvs, np.concatenate(face_textures), tuple(textures)
        )

    def select(self, chosen: Array) -> Mesh:
        """The faces that an (F,) mask chooses, and only the vertices that they use."""
        faces = self.faces[chosen]
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        renumbered = (np.cumsum(used, dtype=np.int32) - 1)[faces]
        vertices, colours, uvs = self.vertices[used], self.colours[used], self.uvs[used]
        return Mesh(vertices, renumbered, colours, uvs, self.face_textures[chosen], self.textures)

    def moved(self, pose: Pose) -> Mesh:
        """The mesh with `pose` applied to its vertices."""
        return replace(self, vertices=pose.apply(self.vertices))

    @property
    def has_colours(self) -> bool:
        """Whether it has a texture, or more than one colour."""
        return bool(self.textures) or bool((self.colours != self.colours[:1]).any())

    @property
    def triangles(self) -> Array:
        """(F, 3, 3) corner positions."""
        return np.asarray(self.vertices[self.faces])


class TextureHeader(NamedTuple):
    size: tuple[int, int]
    """width and height"""
    format: str


def texture_header(texture: bytes) -> TextureHeader:
    """Pillow would refuse the usual 16,384² JPEG atlas as too large."""
    if texture.startswith(b"\xff\xd8"):
        height, width, *_ = simplejpeg.decode_jpeg_header(texture, strict=False)
        return TextureHeader((width, height), "jpeg")
    with Image.open(io.BytesIO(texture)) as image:
        return TextureHeader(image.size, str(image.format).lower())

"""Light for models whose colours hold none."""

import numpy as np

from scanpose.geometry import Array, Mesh

_KEY_LIGHT = np.array([0.8, 0.45, 0.4]) / np.linalg.norm([0.8, 0.45, 0.4])


def shade(mesh: Mesh) -> Mesh:
    """Darken each triangle by the way it faces, whatever its winding. Z is up."""
    first, second, third = (mesh.vertices[corner] for corner in mesh.faces.T)
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    return _lit(mesh, 0.55 + 0.33 * np.abs(normals[:, 2]) + 0.3 * np.abs(normals @ _KEY_LIGHT))


def _lit(mesh: Mesh, brightness: Array) -> Mesh:
    """Split a vertex wherever its triangles differ in brightness, so that edges stay sharp."""
    levels = np.rint(255 * np.minimum(brightness, 1)).astype(np.int64)
    pairs, faces = np.unique(mesh.faces.astype(np.int64) << 8 | levels[:, None], return_inverse=True)
    sources = pairs >> 8
    colours = (mesh.colours[sources] * (pairs & 255)[:, None] + 127) // 255
    return Mesh(
        mesh.vertices[sources],
        faces.reshape(-1, 3).astype(np.int32),
        colours.astype(np.uint8),
        mesh.uvs[sources],
        mesh.face_textures,
        mesh.textures,
    )

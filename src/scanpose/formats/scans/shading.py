"""Light for models whose colours hold none."""

from dataclasses import replace

import numpy as np

from scanpose.formats.scans.scan import Scan
from scanpose.geometry import Mesh
from scanpose.geometry.surfaces import face_areas

_KEY_LIGHT = np.array([0.8, 0.45, 0.4]) / np.linalg.norm([0.8, 0.45, 0.4])
_MOST_USES, _MOST_FLAT_COLOURS, _LEAST_SCANNED_FACES = 8, 1000, 1000


def needs_shading(scan: Scan) -> bool:
    """Whether this is a model without baked light: one with repeated textures, or flat or vast faces."""
    if scan.baked is not None:
        return not scan.baked
    mesh = scan.mesh
    packed = mesh.colours.astype(np.int32) @ np.array([1, 1 << 8, 1 << 16], np.int32)
    if len(np.unique(packed[:: 1 + len(packed) // 200_000])) > _MOST_FLAT_COLOURS:
        return False
    uses = np.bincount(mesh.face_textures + 1, face_areas(mesh.uvs, mesh.faces))
    uses[0] = np.inf
    areas = face_areas(mesh.vertices, mesh.faces)
    vast = scan.expects_lights & (areas > areas.sum() / _LEAST_SCANNED_FACES)
    plain = ((uses > _MOST_USES)[mesh.face_textures + 1] | vast) & (np.ptp(packed[mesh.faces], axis=1) == 0)
    return bool(areas[plain].sum() > areas.sum() / 2)


def shade(mesh: Mesh) -> Mesh:
    """Darken each triangle by the way it faces, whatever its winding. Z is up."""
    first, second, third = (mesh.vertices[corner] for corner in mesh.faces.T)
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    brightness = 0.66 + 0.22 * np.abs(normals[:, 2]) + 0.3 * np.abs(normals @ _KEY_LIGHT)
    # A vertex is split wherever its triangles differ in brightness, so that edges stay sharp.
    levels = np.rint(255 * np.minimum(brightness, 1)).astype(np.int64)
    pairs, faces = np.unique(mesh.faces.astype(np.int64) << 8 | levels[:, None], return_inverse=True)
    sources = pairs >> 8
    colours = (mesh.colours[sources] * (pairs & 255)[:, None] + 127) // 255
    split = Mesh.from_arrays(mesh.vertices[sources], faces.reshape(-1, 3), colours, mesh.uvs[sources])
    return replace(split, face_textures=mesh.face_textures, textures=mesh.textures)

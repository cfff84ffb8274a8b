"""glTF 2.0 and GLB: the default scene, flattened into one mesh."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.gltf_document import Document
from scanpose.geometry import Array, Mesh
from scanpose.runtime.progress import log

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_REPEAT = 10497
_FEATURE_NAMES = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "KHR_texture_basisu": "KTX2 textures",
}
# Materials and lights change only the shading, which an unlit mesh has none of.
_READ_EXTENSIONS = (
    "KHR_materials_",
    "KHR_lights_",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
)


def read_gltf(data: bytes, assets: Assets) -> Mesh:
    try:
        return _flatten(Document(data, assets))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, struct.error) as error:
        raise assets.damaged(f"it is not valid glTF ({type(error).__name__}: {error})") from error


def _flatten(document: Document) -> Mesh:
    assets = document.assets
    required = document.json.get("extensionsRequired", [])
    if unread := [
        _FEATURE_NAMES.get(name, name) for name in required if not name.startswith(_READ_EXTENSIONS)
    ]:
        raise assets.unsupported(" and ".join(unread), "Export it uncompressed, with JPEG or PNG textures.")
    placements: dict[int, list[Array]] = {}
    for index, matrices in _placements(document):
        placements.setdefault(index, []).append(matrices)
    parts, triangles = [], 0
    cautions: set[str] = set()
    for index, placed in placements.items():
        matrices = np.concatenate(placed)
        for primitive in document.json["meshes"][index]["primitives"]:
            if primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]:
                part = _primitive(document, primitive, cautions)
                triangles += len(part.faces) * len(matrices)
                assets.limit_triangles(triangles)
                parts.append(_instanced(part, matrices))
    if not triangles:
        raise assets.no_faces()
    for caution in sorted(cautions):
        log.warning(f"{assets.scan}: {caution}")
    return Mesh.join(parts)


def _placements(document: Document) -> Iterator[tuple[int, Array]]:
    """Each node's mesh, with the (N, 4, 4) `scan_from_mesh` of its instances."""
    nodes = document.json.get("nodes", [])
    if scenes := document.json.get("scenes"):
        roots = scenes[document.json.get("scene", 0)].get("nodes", [])
    else:
        roots = sorted(
            set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])}
        )
    pending = [(root, np.eye(4)) for root in reversed(roots)]
    visited = set()
    while pending:
        index, scan_from_parent = pending.pop()
        if index in visited:
            raise ValueError(f"node {index} has two parents")
        visited.add(index)
        node = nodes[index]
        local = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _matrices(node)[0]
        scan_from_node = scan_from_parent @ local
        pending += [(child, scan_from_node) for child in reversed(node.get("children", []))]
        if "mesh" in node:
            instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
            instances = {name.lower(): document.array(accessor) for name, accessor in instancing.items()}
            yield node["mesh"], scan_from_node @ _matrices(instances)


def _matrices(transform: dict[str, Any]) -> Array:
    """(N, 4, 4) from one or N translations, rotations and scales."""
    translation = np.reshape(transform.get("translation", (0, 0, 0)), (-1, 3))
    rotation = Rotation.from_quat(np.array(transform.get("rotation", (0, 0, 0, 1)), float).reshape(-1, 4))
    linear = rotation.as_matrix() * np.reshape(transform.get("scale", (1, 1, 1)), (-1, 1, 3))
    matrices = np.tile(np.eye(4), (max(len(translation), len(linear)), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, translation
    return matrices


def _instanced(part: Mesh, matrices: Array) -> Mesh:
    copies = len(matrices)
    vertices = part.vertices @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    faces = part.faces + len(part.vertices) * np.arange(copies, dtype=np.int32)[:, None, None]
    mirrored = np.linalg.det(matrices) < 0
    faces[mirrored] = faces[mirrored, :, ::-1]
    return replace(
        part,
        vertices=vertices.reshape(-1, 3),
        faces=faces.reshape(-1, 3),
        colours=np.tile(part.colours, (copies, 1)),
        uvs=np.tile(part.uvs, (copies, 1)),
        face_textures=np.tile(part.face_textures, copies),
    )


def _primitive(document: Document, primitive: dict[str, Any], cautions: set[str]) -> Mesh:
    attributes = primitive["attributes"]
    vertices = document.array(attributes["POSITION"])
    ids = document.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
    if vertices.shape[1] != 3 or ids.min(initial=0) < 0 or (ids >= len(vertices)).any():
        raise ValueError("a triangle uses a vertex that is not in the file")
    material = document.json["materials"][primitive["material"]] if "material" in primitive else {}
    if material.get("alphaMode", "OPAQUE") != "OPAQUE":
        cautions.add("transparent materials are drawn opaque.")
    factor, reference = _base_colour(material)
    colours = factor * (document.array(attributes["COLOR_0"])[:, :3] if "COLOR_0" in attributes else 1)
    uvs = None if reference is None else _uvs(document, attributes, reference)
    picture = None
    if reference is not None and uvs is None:
        cautions.add("a textured part has no texture coordinates, and is drawn plain.")
    elif reference is not None and uvs is not None:
        if len(uvs) != len(vertices):
            raise ValueError("positions and texture coordinates differ in number")
        texture = document.json["textures"][reference["index"]]
        picture = document.image(texture.get("extensions", {}).get("EXT_texture_webp", texture)["source"])
        sampler = document.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        unrepeated = [sampler.get(wrap, _REPEAT) != _REPEAT for wrap in ("wrapS", "wrapT")]
        if (np.abs(uvs[:, unrepeated] - 0.5) > 0.51).any():
            cautions.add("clamped and mirrored textures are drawn repeating.")
    faces = _faces(ids, primitive.get("mode", _TRIANGLES))
    return Mesh.from_arrays(vertices, faces, _srgb(colours), uvs, picture)


def _faces(ids: Array, mode: int) -> Array:
    if mode == _TRIANGLES:
        return ids.reshape(-1, 3)
    steps = np.arange(len(ids) - 2)
    if mode == _FAN:
        return np.asarray(ids[np.stack([steps + 1, steps + 2, 0 * steps], axis=1)])
    if mode == _STRIP:
        return np.asarray(ids[np.stack([steps, steps + 1 + steps % 2, steps + 2 - steps % 2], axis=1)])
    raise ValueError(f"primitive mode {mode} is unknown")


def _base_colour(material: dict[str, Any]) -> tuple[Array, dict[str, Any] | None]:
    """A material's linear colour and its reference to a texture."""
    pbr = material.get("pbrMetallicRoughness", {})
    factor, reference = pbr.get("baseColorFactor", (1, 1, 1)), pbr.get("baseColorTexture")
    if glossy := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        factor, reference = glossy.get("diffuseFactor", (1, 1, 1)), glossy.get("diffuseTexture")
    # Some exporters keep a scan unlit by making it black and glowing.
    glow = material.get("emissiveFactor", (0, 0, 0))
    if any(glow) and (not any(factor[:3]) or (reference is None and "emissiveTexture" in material)):
        factor, reference = glow, material.get("emissiveTexture")
    return np.array(factor[:3], float), reference


def _uvs(document: Document, attributes: dict[str, int], reference: dict[str, Any]) -> Array | None:
    transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
    name = f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}"
    if name not in attributes:
        return None
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    scaled = document.array(attributes[name]) * np.array(transform.get("scale", (1, 1)), float)
    return np.asarray(scaled @ np.array([[cos, -sin], [sin, cos]]) + transform.get("offset", (0, 0)))


def _srgb(linear: Array) -> Array:
    """glTF's factors and vertex colours are linear light, unlike its textures."""
    linear = np.clip(np.nan_to_num(linear), 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * encoded), np.uint8)

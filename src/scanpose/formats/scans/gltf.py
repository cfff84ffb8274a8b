"""glTF 2.0 and GLB: the default scene, flattened into one mesh.

trimesh is not used because it reads neither meshopt, sparse accessors, GPU instancing nor texture transforms.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.formats.files import parsing
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.gltf_compression import DRACO, KTX2, MESHOPT
from scanpose.formats.scans.gltf_document import Document
from scanpose.formats.scans.polygons import srgb, strip_or_fan
from scanpose.formats.scans.scan import Scan
from scanpose.geometry import Array, Mesh
from scanpose.runtime.progress import log

_TRIANGLES, _FAN = 4, 6  # A strip is 5.
_REPEAT = 10497
# Materials and lights change only the shading, which an unlit mesh has none of.
_READ_EXTENSIONS = (
    "KHR_materials_",
    "KHR_lights_",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    DRACO,
    KTX2,
    *MESHOPT,
)


def read_gltf(assets: Assets) -> Scan:
    with parsing(assets.scan, "glTF"):
        document = Document(assets.contents(), assets)
        unlit = "KHR_materials_unlit" in document.json.get("extensionsUsed", ())
        return Scan(assets.scan, _flatten(document), "y", 1.0, unlit or None, expects_lights=True)


def _flatten(document: Document) -> Mesh:
    assets = document.assets
    required = document.json.get("extensionsRequired", [])
    if unread := [name for name in required if not name.startswith(_READ_EXTENSIONS)]:
        raise assets.unsupported(" and ".join(unread), "Export it as plain GLB, with JPEG or PNG textures.")
    if "KHR_gaussian_splatting" in document.json.get("extensionsUsed", ()):
        raise assets.unsupported("a Gaussian splat", "Export the scan as a mesh or a point cloud.")
    placements: dict[int, list[Array]] = {}
    for index, matrices in _placements(document):
        placements.setdefault(index, []).append(matrices)
    copies = {index: np.concatenate(placed) for index, placed in placements.items()}
    warnings: set[str] = set()
    mesh = assets.assemble(
        (_primitive(document, primitive, len(matrices), warnings), matrices)
        for index, matrices in copies.items()
        for primitive in document.json["meshes"][index]["primitives"]
        if primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]
    )
    for warning in sorted(warnings):
        log.warning(f"{assets.scan}: {warning}")
    return mesh


def _placements(document: Document) -> Iterator[tuple[int, Array]]:
    """Each node's mesh, with the (N, 4, 4) `scan_from_mesh` of its instances."""
    nodes = document.json.get("nodes", [])
    if scenes := document.json.get("scenes"):
        roots = scenes[document.json.get("scene", 0)].get("nodes", [])
    else:
        children = {child for node in nodes for child in node.get("children", [])}
        roots = sorted(set(range(len(nodes))) - children)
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


def _primitive(document: Document, primitive: dict[str, Any], copies: int, warnings: set[str]) -> Mesh:
    ids, attributes = document.geometry(primitive)
    vertices = attributes["POSITION"]
    if vertices.shape[1] != 3 or not ((ids >= 0) & (ids < len(vertices))).all():
        raise ValueError("a triangle uses a vertex that is not in the file")
    material = document.json["materials"][primitive["material"]] if "material" in primitive else {}
    factor, reference = _base_colour(material)
    colours = factor[:3] * (attributes["COLOR_0"][:, :3] if "COLOR_0" in attributes else 1)
    uvs = None if reference is None else _uvs(attributes, reference)
    picture = None
    if reference is not None and uvs is None:
        warnings.add("a textured part has no texture coordinates, and is drawn plain.")
    elif reference is not None and uvs is not None:
        if len(uvs) != len(vertices):
            raise ValueError("positions and texture coordinates differ in number")
        texture = document.json["textures"][reference["index"]]
        others = texture.get("extensions", {})
        holder = texture if "source" in texture else others.get(KTX2) or others["EXT_texture_webp"]
        picture = document.image(holder["source"])
        sampler = document.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        unrepeated = [sampler.get(wrap, _REPEAT) != _REPEAT for wrap in ("wrapS", "wrapT")]
        if (np.abs(uvs[:, unrepeated] - 0.5) > 0.51).any():
            warnings.add("clamped and mirrored textures are drawn repeating.")
    if (topology := primitive.get("mode", _TRIANGLES)) > _FAN:
        raise ValueError(f"primitive mode {topology} is unknown")
    faces = ids.reshape(-1, 3) if topology == _TRIANGLES else strip_or_fan(ids, fan=topology == _FAN)
    part = Mesh.from_arrays(vertices, faces, srgb(colours), uvs, picture)
    if (mode := material.get("alphaMode", "OPAQUE")) == "OPAQUE":
        return part
    cutoff = material.get("alphaCutoff", 0.5) if mode == "MASK" else 0.5
    return document.assets.cut_out(part, factor[3] if len(factor) > 3 else 1.0, cutoff, copies)


def _base_colour(material: dict[str, Any]) -> tuple[Array, dict[str, Any] | None]:
    """A material's linear colour, perhaps with alpha, and its reference to a texture."""
    pbr = material.get("pbrMetallicRoughness", {})
    factor, reference = pbr.get("baseColorFactor", (1, 1, 1)), pbr.get("baseColorTexture")
    if glossy := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        factor, reference = glossy.get("diffuseFactor", (1, 1, 1)), glossy.get("diffuseTexture")
    # Some exporters keep a scan unlit by making it black and glowing.
    glow = material.get("emissiveFactor", (0, 0, 0))
    if any(glow) and (not any(factor[:3]) or (reference is None and "emissiveTexture" in material)):
        factor, reference = glow, material.get("emissiveTexture")
    return np.array(factor, float), reference


def _uvs(attributes: dict[str, Array], reference: dict[str, Any]) -> Array | None:
    transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
    name = f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}"
    if name not in attributes:
        return None
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    scaled = attributes[name] * np.array(transform.get("scale", (1, 1)), float)
    return np.asarray(scaled @ np.array([[cos, -sin], [sin, cos]]) + transform.get("offset", (0, 0)))

"""Meshes as scanners' files."""

from dataclasses import replace

import numpy as np
from pye57 import libe57


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def save_obj(mesh, path, groups=None):
    """With its textures beside it. Untextured faces keep their vertex colours."""
    lines = [f"mtllib {path.stem}.mtl"]
    lines += [
        "v " + " ".join(map(repr, row)) for row in np.hstack([mesh.vertices, mesh.colours / 255]).tolist()
    ]
    lines += [f"vt {u} {1 - v}" for u, v in mesh.uvs.tolist()]
    last = None
    for face, *state in zip(
        (mesh.faces + 1).tolist(), mesh.face_textures, groups or ["all"] * len(mesh.faces), strict=True
    ):
        if state != last:
            lines += [f"g {state[1]}", f"usemtl m{state[0]}"]
        lines.append("f " + " ".join(f"{corner}/{corner}" for corner in face))
        last = state
    materials = "newmtl m-1\n"
    for number, texture in enumerate(mesh.textures):
        materials += f"newmtl m{number}\nmap_Kd {write(path.with_name(f'{number}.jpg'), texture).name}\n"
    write(path.with_suffix(".mtl"), materials)
    return write(path, "\n".join([*lines, ""]))


def transformed(mesh, rotation=None, scale=1.0, offset=0.0):
    turned = mesh.vertices if rotation is None else rotation.apply(mesh.vertices)
    return replace(mesh, vertices=turned * scale + offset)


def e57_structure(file, /, **fields):
    node = libe57.StructureNode(file)
    for name, value in fields.items():
        node.set(name, libe57.FloatNode(file, float(value)) if np.isscalar(value) else value)
    return node

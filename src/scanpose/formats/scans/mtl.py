"""An OBJ file's material libraries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scanpose.formats.files import decode, read_bytes
from scanpose.formats.scans.assets import MAX_BYTES, Assets
from scanpose.runtime.errors import ScanposeError

_NUMBER = r"\s+[-+]?[\d.]+(?:[eE][-+]?\d+)?(?=\s)"
_MAP_OPTION = re.compile(
    rf"-(?:(o|s|t|mm)((?:{_NUMBER}){{1,3}})|(?:blendu|blendv|bm|boost|cc|clamp|imfchan|texres|type)\s+\S+)\s+"
)


@dataclass
class Material:
    folder: Path | None = None
    """Where its library lies."""
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    texture: str | None = None
    uv_scale: tuple[float, ...] = (1.0, 1.0)
    uv_offset: tuple[float, ...] = (0.0, 0.0)


def read_materials(statements: Sequence[str], assets: Assets) -> dict[str, Material]:
    """The materials, by name, of the libraries that `mtllib` statements list."""
    materials: dict[str, Material] = {}
    for statement in dict.fromkeys(statements):
        # Spaces separate libraries by the standard, but exporters also leave them in names.
        for name in [statement] if assets.find(statement) else re.split(r"(?i)(?<=\.mtl)\s+", statement):
            materials |= _read_library(assets.require("material file", name))
    return materials


def _read_library(path: Path) -> dict[str, Material]:
    materials: dict[str, Material] = {}
    material = Material()
    for number, line in enumerate(decode(read_bytes(path, MAX_BYTES)).splitlines(), 1):
        keyword, rest = [*line.strip().split(maxsplit=1), "", ""][:2]
        try:
            match keyword.lower():
                case "newmtl":
                    material = materials[rest] = Material(path.parent)
                case "kd":
                    values = tuple(map(float, rest.partition("#")[0].replace(",", ".").split()))
                    material.colour = values[:3] if len(values) >= 3 else (values[0],) * 3
                case "map_kd" if rest:
                    _set_texture(material, re.sub(r"\s+#\s.*", "", rest))
        except (ValueError, IndexError) as error:
            raise ScanposeError(
                f"{path}, line {number}: cannot read '{line.strip()[:80]}'. Export or copy it again."
            ) from error
    return materials


def _set_texture(material: Material, statement: str) -> None:
    while option := _MAP_OPTION.match(statement):
        if option[1] == "s":
            material.uv_scale = (*map(float, option[2].split()), 1.0)[:2]
        elif option[1] == "o":
            material.uv_offset = (*map(float, option[2].split()), 0.0)[:2]
        statement = statement[option.end() :]
    material.texture = statement

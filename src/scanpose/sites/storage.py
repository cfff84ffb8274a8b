"""The files of a site folder."""

import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from scanpose.runtime.errors import ScanposeError
from scanpose.sites.damage import reading
from scanpose.sites.frame import ScanFrame
from scanpose.sites.surface import Surface
from scanpose.sites.walkable import Floor, Walkable

VERSION = 1
MANIFEST, LABELS, MODEL, PLANS = "site.json", "labels.json", "model", "plans"


class Manifest(BaseModel):
    """`site.json`"""

    format: str = "scanpose-site"
    version: int = VERSION
    scan_digest: str
    triangles: int
    floors: list[Floor]
    frame: ScanFrame = ScanFrame()


def read_manifest(site: Path) -> Manifest:
    path = site / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if site.exists() else "there is no such folder"
        raise ScanposeError(f"{site} is not a site: {cause}. Make one with 'scanpose init SCAN SITE'.")
    with reading(path):
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise ScanposeError(f"{path} has the newer format version {stored['version']}. Upgrade scanpose.")
        return Manifest.model_validate(stored)


def plan_path(site: Path, floor: int) -> Path:
    return site / PLANS / f"floor-{floor}.png"


def write_walkable(folder: Path, walkable: Walkable) -> None:
    np.savez_compressed(
        folder / "walkable.npz",
        cell=walkable.cell,
        key_steps=np.diff(walkable.surface.keys, prepend=0),
        heights=walkable.surface.heights,
        clearance=walkable.clearance,
        floor=walkable.floor,
        lintels=walkable.lintels,
    )


def read_walkable(folder: Path) -> Walkable:
    with reading(folder / "walkable.npz"), np.load(folder / "walkable.npz") as stored:
        surface = Surface(np.cumsum(stored["key_steps"]), stored["heights"])
        return Walkable(
            float(stored["cell"]), surface, stored["clearance"], stored["floor"], stored["lintels"]
        )

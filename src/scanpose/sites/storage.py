"""The files of a site folder."""

import json
import shutil
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from scanpose.formats.files import mistaken_for
from scanpose.formats.folders import workspace
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.damage import reading
from scanpose.sites.scan_frame import ScanFrame
from scanpose.sites.surface import Surface
from scanpose.sites.walkable import Floor, Walkable

VERSION = 1
MANIFEST, LABELS, MODEL, PLANS = "site.json", "labels.json", "model", "plans"
INCOMING = ".incoming"
"""A new scan, written whole. Whoever opens the site moves it in, so a stop on the way loses nothing."""


class Manifest(BaseModel):
    """`site.json`"""

    format: str = "scanpose-site"
    version: int = VERSION
    scan_digest: str
    triangles: int
    floors: list[Floor]
    frame: ScanFrame = ScanFrame()


def read_manifest(site: Path) -> Manifest:
    if (site / INCOMING).is_dir():
        with workspace(site / MANIFEST):
            _move_in(site / INCOMING, site)
    path = site / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if site.exists() else "there is no such folder"
        remedy = mistaken_for(site, "Make one with 'scanpose init SCAN SITE'.")
        raise ScanposeError(f"{site} is not a site: {cause}. {remedy}")
    with reading(path):
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise ScanposeError(f"{path} has the newer format version {stored['version']}. Upgrade scanpose.")
        return Manifest.model_validate(stored)


def _move_in(new: Path, site: Path) -> None:
    """Replace only what `init` itself writes. Each step can be repeated."""
    if (new / MODEL).exists():
        if (site / MODEL).exists():
            shutil.rmtree(site / MODEL)
        (new / MODEL).rename(site / MODEL)
    if (new / MANIFEST).exists():
        for plan in (site / PLANS).glob("floor-*.png"):
            if plan.stem.removeprefix("floor").lstrip("-").isdigit():
                plan.unlink()
        shutil.copytree(new / PLANS, site / PLANS, dirs_exist_ok=True)
        if not (site / LABELS).exists():
            (new / LABELS).rename(site / LABELS)
        (new / MANIFEST).replace(site / MANIFEST)
    shutil.rmtree(new, ignore_errors=True)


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

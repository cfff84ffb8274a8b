"""From a scan file's coordinates to the site frame."""

from dataclasses import replace

import numpy as np

from scanpose.formats.scans import Scan
from scanpose.geometry import Mesh
from scanpose.runtime.errors import choose

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
UP_AXES = {
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
"""The rotation `site_from_scan` for each axis that can point up."""


def in_site_frame(scan: Scan, up: str | None = None, units: str | None = None) -> Mesh:
    rotation = np.array(choose("up axis", (up or scan.claimed_up or "z").lower().removeprefix("+"), UP_AXES))
    scale = choose("unit", (units or "m").lower(), UNITS)
    return replace(scan.mesh, vertices=scan.mesh.vertices @ (scale * rotation.T))

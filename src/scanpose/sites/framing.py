"""From a scan file's coordinates to the site frame."""

import numpy as np

from scanpose.formats.scans import Scan
from scanpose.geometry import Pose
from scanpose.runtime.errors import choose
from scanpose.sites.frame import ScanFrame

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


def find_frame(scan: Scan, up: str | None = None, units: str | None = None) -> ScanFrame:
    rotation = np.array(choose("up axis", (up or scan.claimed_up or "z").lower().removeprefix("+"), UP_AXES))
    scale = choose("unit", (units or "m").lower(), UNITS)
    return ScanFrame.of(Pose(rotation.astype(float), np.zeros(3)), scale)

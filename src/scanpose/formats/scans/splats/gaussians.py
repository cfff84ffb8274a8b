"""A splat's Gaussians, in the form in which they are drawn."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError

MOST_GAUSSIANS = 30_000_000
FAINTEST = 1 / 255
SH_C0 = 0.28209479177387814
"""The constant spherical harmonic. Higher ones, which vary with the view, are not read."""
MEAN, AXES, OPACITY, COLOUR = 0, 3, 12, 13
"""Where each starts in a row."""
_FARTHEST = 1e12


class Stored(NamedTuple):
    """Gaussians as a 3DGS PLY file holds them."""

    means: Array
    """(N, 3)"""
    log_scales: Array
    """(N, 3)"""
    wxyz: Array
    """(N, 4) of any length"""
    logits: Array
    """(N,) of the opacities"""
    harmonics: Array
    """(N, 3) the coefficients of `SH_C0`"""


@dataclass(frozen=True, eq=False)
class Splats:
    """Gaussians in their file's axes and unit."""

    path: Path
    origin: Array
    """(3,) float64, among them, so that float32 loses nothing of survey coordinates"""
    rows: Array
    """(N, 16) float32: the mean from `origin`, three axes one deviation long, the opacity, and RGB to 1"""

    @classmethod
    def of(cls, path: Path, stored: Stored) -> "Splats":
        """Leave out the Gaussians that are unseen, or whose values are no numbers."""
        with np.errstate(over="ignore", invalid="ignore"):
            opacities, scales = 1 / (1 + np.exp(-stored.logits)), np.exp(stored.log_scales)
            values = np.hstack([stored.means, scales, stored.wxyz, stored.harmonics])
            kept = (
                (np.abs(values) < _FARTHEST).all(axis=1) & (opacities >= FAINTEST) & stored.wxyz.any(axis=1)
            )
        if not kept.any():
            raise ScanposeError(f"{path} holds no visible Gaussians. Export the splat again.")
        origin = np.median(stored.means[kept], axis=0).astype(float)
        rotations = Rotation.from_quat(stored.wxyz[kept], scalar_first=True).as_matrix()
        # A disc has no thickness, and depth divides by it.
        scales = np.maximum(scales[kept], 1e-3 * scales[kept].max(axis=1, keepdims=True) + 1e-12)
        rows = np.empty((len(scales), 16), np.float32)
        rows[:, MEAN:AXES] = stored.means[kept] - origin
        rows[:, AXES:OPACITY] = (rotations.transpose(0, 2, 1) * scales[..., None]).reshape(-1, 9)
        rows[:, OPACITY] = opacities[kept]
        rows[:, COLOUR:] = np.maximum(0.5 + SH_C0 * stored.harmonics[kept], 0)
        return cls(path, origin, rows)

    @cached_property
    def scales(self) -> Array:
        """(N, 3) the deviations along the axes."""
        return np.asarray(np.linalg.norm(self.rows[:, AXES:OPACITY].reshape(-1, 3, 3), axis=2))

    @cached_property
    def spheres(self) -> Array:
        """(N, 4) float32 centres and radii, beyond which nothing is drawn."""
        return np.column_stack([self.rows[:, MEAN:AXES], 3.4 * self.scales.max(axis=1)])


def limit_gaussians(path: Path, count: int) -> None:
    if count > MOST_GAUSSIANS:
        raise ScanposeError(
            f"{path} has over {MOST_GAUSSIANS:,} Gaussians. Export it with fewer, or in parts."
        )

"""Which unit a scan is in: the one that makes its rooms, doors and furniture their usual size."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.sites.upright import UpHypothesis

_Mixture = tuple[tuple[float, float, float], ...]
"""Each term's share, its median in metres, and the deviation of its logarithm."""


class _Kind(NamedTuple):
    share: float
    height: _Mixture
    width: _Mixture
    furniture: _Mixture


_SEATS_AND_TABLES = ((0.2, 0.45, 0.15), (0.3, 0.74, 0.05), (0.1, 0.9, 0.06), (0.4, 0.75, 0.5))
_HOMES = _Kind(0.55, ((0.85, 2.62, 0.11), (0.15, 2.3, 0.3)), ((1, 6, 0.55),), _SEATS_AND_TABLES)
_PUBLIC_ROOMS = _Kind(0.3, ((1, 4, 0.3),), ((1, 14, 0.6),), _SEATS_AND_TABLES)
_HALLS = _Kind(0.15, ((0.9, 8.5, 0.35), (0.1, 15, 0.6)), ((1, 27, 0.65),), ((1, 1.8, 0.7),))
_DOORS = ((1, 2.08, 0.08),)
_SCANNED_EDGES = ((0.5, 0.018, 0.6), (0.5, 0.2, 0.7))
_TEXELS = ((1, 0.005, 0.8),)


def weigh_units(
    upright: UpHypothesis, edge: float, texel: float | None, priors: Mapping[float, float]
) -> Array:
    """The probability of each of `priors`' lengths in metres. `edge` and `texel` are typical sizes."""
    metres, odds = np.array(list(priors.items())).T
    height, width = upright.room_height, np.sqrt(upright.floor_area)
    if not (height > 0 and width > 0):
        return np.asarray(odds / odds.sum())
    furniture = _commonest(upright.level_heights, 0.08 * height, 0.55 * height, least=0.01)
    odds = odds * sum(
        kind.share
        * _density(height * metres, kind.height)
        * _density(width * metres, kind.width)
        * (_density(furniture * metres, kind.furniture) if furniture else 1)
        for kind in (_HOMES, _PUBLIC_ROOMS, _HALLS)
    )
    # What hangs low over the floor is as often a beam as a lintel.
    if lintel := _commonest(upright.headrooms, 0.55 * height, 0.9 * height, least=0.002):
        odds *= 1 + _density(lintel * metres, _DOORS)
    # A model's triangles and textures can be of any size, but a scanner's cannot.
    if edge < height / 10:
        odds *= _density(edge * metres, _SCANNED_EDGES) * (_density(texel * metres, _TEXELS) if texel else 1)
    return np.asarray(odds / odds.sum())


def _commonest(lengths: Array, low: float, high: float, least: float) -> float | None:
    """Where the lengths between two limits crowd, if they are at least a share of all."""
    some = np.sort(lengths[(lengths > low) & (lengths < high)])
    if len(some) <= least * len(lengths):
        return None
    counts = np.searchsorted(some, some * 1.06) - np.arange(len(some))
    return float(some[counts.argmax() + counts.max() // 2])


def _density(metres: Array, mixture: _Mixture) -> Array:
    """Evaluate a mixture of log-normals. Its heavy tails keep one odd measure from deciding alone."""
    shares, medians, deviations = np.array(mixture).T
    misses = np.log(metres[:, None] / medians) / deviations
    terms = shares / deviations * 0.4 * (np.exp(-(misses**2) / 2) + 0.01 / (1 + misses**2))
    return np.asarray(terms.sum(axis=1))

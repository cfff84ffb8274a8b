"""Where a splat's photos were likely taken: in its enclosed free space. Its unit and up are not known.

From anywhere else a splat is fog, which must get neither into the surface nor into its colours.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from scanpose.formats.scans.splats.gaussians import AXES, MEAN, OPACITY, Splats
from scanpose.geometry import Array
from scanpose.geometry.arrays import first_of_each
from scanpose.runtime.kernels import kernel

_GAUSSIANS_A_CELL, _FEWEST_CELLS, _MOST_CELLS = 0.5, 300_000, 40_000_000
_SOLID = 0.25
"""The share of a cell's cross-section that its Gaussians must cover."""
_RAYS, _ENCLOSED = 48, 0.82
"""The second is a share of how enclosed the best places are, so that a scan of a corner has some too."""
_LEAST_CLEARANCE, _SPACING = 0.5, 1.8
"""In the usual clearance of a room's middle."""


class Standpoints(NamedTuple):
    eyes: Array
    """(N, 3) from the splat's origin"""
    clearance: float
    """how far the middle of a room is from its nearest surface"""
    bounds: Array
    """(2, 3) corners, beyond which there are only strays"""


def find_standpoints(splats: Splats) -> Standpoints:
    """Choose places from which, together, all of the inside is seen from near."""
    solid, low, cell = _solid_cells(splats)
    clearances = ndimage.distance_transform_edt(~solid)
    cells = np.argwhere(clearances >= 2)
    cells = cells[np.argsort(-clearances[tuple(cells.T)], kind="stable")]
    cells = cells[np.sort(first_of_each(cells // 3))]
    bounds = np.array([low, low + cell * np.array(solid.shape)])
    if not len(cells) or not solid.any():
        return Standpoints(np.empty((0, 3)), 0.0, bounds)
    rays = np.random.default_rng(0).normal(size=(_RAYS // 2, 3))
    enclosure = _enclosure(solid, cells + 0.5, np.vstack([rays, -rays]))
    cells = cells[enclosure >= _ENCLOSED * np.quantile(enclosure, 0.99)]
    room = clearances[tuple(cells.T)]
    usual = float(np.quantile(room, 0.8))
    centres = cells[room >= _LEAST_CLEARANCE * usual] + 0.5
    tree, served, chosen = KDTree(centres), np.zeros(len(centres), bool), []
    for row, centre in enumerate(centres):
        if not served[row]:
            chosen.append(row)
            near = np.array(tree.query_ball_point(centre, _SPACING * np.sqrt(usual * max(usual, room[row]))))
            served[near[~_are_blocked(solid, centre, centres[near] - centre, 1.0)]] = True
    return Standpoints(low + cell * centres[chosen], cell * usual, bounds)


def _solid_cells(splats: Splats) -> tuple[Array, Array, float]:
    """A grid of what is opaque, its lowest corner and its cells' side."""
    means = splats.rows[:, MEAN:AXES]
    low, high = np.quantile(means[:: 1 + len(means) // 200_000], (0.005, 0.995), axis=0)
    margin = 0.1 * np.maximum(high - low, 0.1 * (high - low).max() + 1e-9)
    low, high = low - margin, high + margin
    count = np.clip(len(means) / _GAUSSIANS_A_CELL, _FEWEST_CELLS, _MOST_CELLS)
    cell = float(np.prod(high - low) / count) ** (1 / 3)
    shape = np.ceil((high - low) / cell).astype(int)
    scales = np.sort(splats.scales, axis=1)
    cover = splats.rows[:, OPACITY] * 2 * np.pi * scales[:, 1] * scales[:, 2] / cell**2
    at = np.floor((means - low) / cell).astype(int)
    inside = ((at >= 0) & (at < shape)).all(axis=1)
    # No Gaussian fills a cell alone, so that fog and floaters enclose nothing.
    cells, weights = np.ravel_multi_index(tuple(at[inside].T), shape), np.minimum(cover[inside], 0.6 * _SOLID)
    return np.bincount(cells, weights, shape.prod()).reshape(shape) > _SOLID, low, cell


@kernel
def _enclosure(solid: Array, places: Array, rays: Array) -> Array:
    shares = np.empty(len(places))
    for row in range(len(places)):
        shares[row] = _are_blocked(solid, places[row], rays, np.inf).mean()
    return shares


@kernel
def _are_blocked(solid: Array, start: Array, steps: Array, reach: float) -> Array:
    """Whether each ray meets a solid cell within `reach` of its steps."""
    blocked = np.zeros(len(steps), np.bool_)
    for ray in range(len(steps)):
        stride = 0.6 / max(abs(steps[ray, 0]), abs(steps[ray, 1]), abs(steps[ray, 2]), 1e-9)
        gone = stride
        while gone < reach and not blocked[ray]:
            x, y, z = (
                start[0] + gone * steps[ray, 0],
                start[1] + gone * steps[ray, 1],
                start[2] + gone * steps[ray, 2],
            )
            if not (0 <= x < solid.shape[0] and 0 <= y < solid.shape[1] and 0 <= z < solid.shape[2]):
                break
            blocked[ray] = solid[int(x), int(y), int(z)]
            gone += stride
    return blocked

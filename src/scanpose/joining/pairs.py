"""Placing a scan by points that the user knows in both it and the site."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from scanpose.geometry import Array, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.up_and_units import UNITS, Stated, typed_numbers

LARGEST_MISS = 0.5
_LEAST_SPAN = 0.5
_SAME_UNIT = 0.35
"""Metres by which the points' spread may differ from what a usual unit makes it."""


def read_pairs(pairs: Sequence[str | ArrayLike]) -> Array:
    """(N, 2, 3) each point in the file and in the site. None, or at least two that lie apart."""
    rows = []
    for pair in pairs:
        try:
            numbers = typed_numbers(pair, 6) if isinstance(pair, str) else np.asarray_chkfinite(pair, float)
            rows.append(np.reshape(numbers, (2, 3)))
        except ValueError:
            raise ScanposeError(
                f"`pairs` cannot be {pair!r}. Give a point in the file and in the site, as in 1,2,0:14,6.5,0."
            ) from None
    points = np.reshape(rows, (-1, 2, 3))
    if len(points) and (
        np.ptp(points[:, 1, :2], axis=0).max() < _LEAST_SPAN or not np.ptp(points[:, 0], axis=0).any()
    ):
        raise ScanposeError("Give `pairs` for at least two points that lie well apart on the plan.")
    return points


def implied(pairs: Array, stated: Stated) -> Stated:
    """Add what the pairs tell: the scale, and which way is up if they do not lie on one line."""
    own, known = (pairs - pairs.mean(axis=0)).transpose(1, 0, 2)
    if not stated.sizes:
        scale = float(np.linalg.norm(known) / np.linalg.norm(own))
        span = 2 * np.linalg.norm(known, axis=1).max()
        usual = (metres for metres in UNITS.values() if abs(metres / scale - 1) * span < _SAME_UNIT)
        stated = replace(stated, scale=next(usual, scale))
    if not stated.up and len(pairs) > 2 and np.linalg.svd(known, compute_uv=False)[1] > _LEAST_SPAN:
        up = Rotation.align_vectors(known, own)[0].as_matrix()[2]
        stated = replace(stated, up=",".join(map(str, up)))
    return stated


def level_fit(upright: Array, known: Array) -> Pose:
    """The turn about Z and the shift that take (N, 3) `upright` points nearest to the `known` ones."""
    ours, theirs = ((points - points.mean(axis=0))[:, :2] @ (1, 1j) for points in (upright, known))
    turn = Pose.from_z_rotation((0, 0, 0), float(np.angle(np.vdot(ours, theirs), deg=True)))
    pose = Pose(turn.rotation, (known - turn.apply(upright)).mean(axis=0))
    misses = np.linalg.norm(pose.apply(upright) - known, axis=1)
    if misses.max() > LARGEST_MISS:
        raise ScanposeError(
            f"The points do not fit each other: number {misses.argmax() + 1} is {misses.max():.1f} m off. "
            "Check that each `pairs` gives the file's point first, and the site's second."
        )
    return pose

"""Dividing frames into training and test sets, after figures 1 and 3 of Löffler et al. (2018)."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError

Sides = tuple[Array, Array]
"""Which frames are for training, and which for testing. Some may be for neither."""
_LANE = 0.05


def _by_groups(groups: Array, share: float, random: Generator) -> Sides:
    """Whole groups, in random order, until they hold that share."""
    _, members, counts = np.unique(groups, return_inverse=True, return_counts=True, axis=0)
    order = random.permutation(len(counts))
    misses = np.abs(counts[order].cumsum()[:-1] - share * len(groups))
    taken = 1 + int(misses.argmin()) if len(misses) else 0
    test = np.isin(members.ravel(), order[:taken])
    return ~test, test


def _random(poses: PoseTable, share: float, size: float | None, random: Generator) -> Sides:
    """A rig's cameras stay together."""
    rigged = "camera" in poses.columns and poses.times is not None and not np.isnan(poses.times).any()
    return _by_groups(np.asarray(poses.times) if rigged else np.arange(len(poses)), share, random)


def _blocks(poses: PoseTable, share: float, size: float | None, random: Generator) -> Sides:
    return _by_groups(np.floor(poses.positions[:, :2] / (size or 2.0) + 0.25), share, random)


def _walks(poses: PoseTable, share: float, size: float | None, random: Generator) -> Sides:
    if len(set(poses.columns.get("walk", []))) < 2:
        raise ScanposeError("It has only one walk. Simulate more frames, or use `strategy=gaps`.")
    return _by_groups(np.array(poses.columns["walk"], str), share, random)


def _path(poses: PoseTable) -> Array:
    """(N, 2) positions from above, with a rig's cameras at their common middle."""
    if "camera" not in poses.columns or poses.times is None:
        return poses.positions[:, :2]
    _, moments, counts = np.unique(poses.times, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(moments, axis) / counts for axis in poses.positions.T[:2]])[moments]


def _turned(poses: PoseTable) -> Array:
    """Complex positions, with the usual direction of travel along the real axis."""
    places = _path(poses) @ np.array([1, 1j])
    steps = np.diff(places)
    angles = np.round(np.degrees(np.angle(steps[np.abs(steps) > 1e-3])), 1) % 180
    values, counts = np.unique(angles, return_counts=True)
    return np.asarray(places * np.exp(-1j * np.radians(values[counts.argmax()] if len(values) else 0)))


def _lines(poses: PoseTable, share: float, size: float | None, random: Generator, *, centred: bool) -> Sides:
    """Lines `size` apart train. The test is the next line to each, or the one midway between two."""
    lane_of = np.rint(_turned(poses).imag / _LANE)
    lanes, counts = np.unique(lane_of, return_counts=True)
    lanes = lanes[counts >= 0.2 * np.percentile(counts.repeat(counts), 50)]
    pitch = size / _LANE if size else max(1 / _LANE, 4 * np.median(np.diff(lanes, append=np.inf)))
    trained = [0]
    for lane in range(len(lanes)):
        if lanes[lane] - lanes[trained[-1]] >= pitch - 0.5:
            trained.append(lane)
    tested = []
    for first, last in itertools.pairwise(trained):
        between = lanes[first + 1 : last]
        aim = (lanes[first] + lanes[last]) / 2 if centred else lanes[first]
        if len(between):
            tested.append(between[np.abs(between - aim).argmin()])
    return np.isin(lane_of, lanes[trained]), np.isin(lane_of, tested)


def _crossing(poses: PoseTable, share: float, size: float | None, random: Generator) -> Sides:
    """The test is a zigzag, `size` wide, that crosses the usual direction of travel at 45°."""
    places = _turned(poses)
    along, across = places.real - places.real.min(), places.imag - places.imag.min()
    along, across = (along, across) if along.max() >= across.max() else (across, along)
    width = max(across.max(), 1e-6)
    zigzag = np.abs((along + random.uniform(0, width)) % (2 * width) - width)
    off = np.abs(across - zigzag) / math.sqrt(2)
    test = off <= (size / 2 if size else np.quantile(off, share))
    return ~test, test


def _gaps(poses: PoseTable, share: float, size: float | None, random: Generator) -> Sides:
    """Along the way: a stretch to train, a gap of `size`, a stretch to test, and another gap."""
    size = size or 0.5
    travelled = np.append(0, np.linalg.norm(np.diff(_path(poses), axis=0), axis=1).cumsum())
    phase = travelled % (22 * size) / size
    trained = 20 * (1 - share)
    return phase < trained, (phase >= trained + 1) & (phase < 21)


STRATEGIES: dict[str, Callable[[PoseTable, float, float | None, Generator], Sides]] = {
    "random": _random,
    "blocks": _blocks,
    "close": partial(_lines, centred=False),
    "centred": partial(_lines, centred=True),
    "crossing": _crossing,
    "gaps": _gaps,
    "walks": _walks,
}

"""Guessing where one scan lies in another, by sliding their floors' plans over each other."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from scanpose.geometry import Array, Pose
from scanpose.joining.pieces import Piece
from scanpose.runtime.threads import map_ordered

_PLAN_CELLS, _FINEST_CELL = 900, 0.2
_TURNS, _SHIFTS = 8, 12
"""Turns within half a circle, and shifts for each turn and pair of floors."""
_LOW, _HIGH = 0.3, 2.2
_SHARED_FLOOR, _OBSTRUCTION = 0.1, 3.0
"""Per cell, against 1 for a wall that meets a wall. Without the second, the largest overlap would win."""


class _Storey(NamedTuple):
    elevation: float
    walls: Array
    """(N, 2)"""
    bearings: Array
    """(N,) of the walls' normals, in radians"""
    ground: Array
    """(M, 2)"""
    wall_weight: float
    """the square metres that a point stands for"""
    ground_weight: float


def rough_poses(moving: Piece, fixed: Piece, count: int) -> list[Pose]:
    """The `count` likeliest `fixed_from_moving` poses, to a cell and a degree, the best first."""
    ours, theirs = _storeys(moving), _storeys(fixed)
    reach = sum(float(np.quantile(np.hypot(*one.points[:20_000, :2].T), 0.995)) for one in (moving, fixed))
    cell = max(_FINEST_CELL, 2 * reach / _PLAN_CELLS)
    size = fft.next_fast_len(int(2 * reach / cell) + 8, real=True)
    blur = np.exp(-((3 * np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size))) ** 2)).astype(np.float32)
    targets = []
    for storey in theirs:
        cosines, sines, walls, ground = _spectra(storey, 0, cell, size)
        matching = [
            cosines,
            sines,
            walls / 2 - _OBSTRUCTION * ground,
            _SHARED_FLOOR * ground - _OBSTRUCTION * walls,
        ]
        targets.append(np.array(matching) * blur)

    def slide(job: tuple[float, _Storey]) -> list[tuple[float, Pose]]:
        yaw, storey = job
        spectra, found = np.conj(_spectra(storey, yaw, cell, size)), []
        for other, target in zip(theirs, targets, strict=True):
            scores = fft.irfft2((target * spectra).sum(axis=0), (size, size))
            for at in _peaks(scores, _SHIFTS, 5):
                shift = ((at + size // 2) % size - size // 2) * cell
                position = (*shift, other.elevation - storey.elevation)
                found.append((float(scores[tuple(at)]), Pose.from_z_rotation(position, yaw)))
        return found

    slid = map_ordered(slide, itertools.product(_turns(moving, fixed), ours))
    return [pose for _, pose in sorted(itertools.chain(*slid), key=lambda pair: -pair[0])[:count]]


def _storeys(piece: Piece) -> list[_Storey]:
    storeys, points = [], piece.points[piece.upright]
    for floor in piece.floors:
        ground = piece.ground[piece.walkable.floor == floor]
        elevation = float(np.median(ground[:, 2]))
        walls = piece.upright[(points[:, 2] > elevation + _LOW) & (points[:, 2] < elevation + _HIGH)][::3]
        weights = 3 * piece.spacing**2, piece.walkable.cell**2
        storeys.append(
            _Storey(elevation, piece.points[walls, :2], _bearings(piece, walls), ground[:, :2], *weights)
        )
    return storeys


def _bearings(piece: Piece, rows: Array) -> Array:
    return np.asarray(np.arctan2(piece.normals[rows, 1], piece.normals[rows, 0]))


def _turns(moving: Piece, fixed: Piece) -> list[float]:
    """The degrees that make many walls of the two parallel."""
    ours, theirs = (
        np.sqrt(np.bincount((np.degrees(_bearings(one, one.upright)) * 2).astype(int) % 360, minlength=360))
        for one in (moving, fixed)
    )
    scores = fft.irfft(fft.rfft(theirs) * np.conj(fft.rfft(ours)))
    return [float(peak / 2 + half) for (peak,) in _peaks(scores, _TURNS, 13) for half in (0, 180)]


def _spectra(storey: _Storey, yaw: float, cell: float, size: int) -> Array:
    """Of a turned plan's layers: two for the walls' direction, the walls, and the walkable area."""
    turn = Pose.from_z_rotation((0, 0, 0), yaw).rotation[:2, :2]

    def plan(xy: Array, values: Array | None = None) -> Array:
        columns, rows = np.round(xy @ turn.T / cell).astype(int).T % size
        return np.bincount(columns * size + rows, values, size**2).reshape(size, size)

    counts, doubled = plan(storey.walls), 2 * (storey.bearings + np.radians(yaw))
    # A wall counts once, whether one side of it was scanned or both.
    share = 1 / np.maximum(counts, cell * (_HIGH - _LOW) / 2 / storey.wall_weight)
    layers = [plan(storey.walls, np.cos(doubled)), plan(storey.walls, np.sin(doubled)), counts]
    ground = plan(storey.ground) * storey.ground_weight / cell**2
    return np.asarray(fft.rfft2(np.array([*(layer * share for layer in layers), ground], np.float32)))


def _peaks(scores: Array, count: int, width: int) -> Array:
    peaks = np.argwhere(scores == ndimage.maximum_filter(scores, width, mode="wrap"))
    return np.asarray(peaks[np.argsort(-scores[tuple(peaks.T)], kind="stable")[:count]])

"""Choosing which way is up, among the file's axes and the directions along which the building runs."""

from typing import NamedTuple

import numpy as np

from scanpose.formats.scans import Scan
from scanpose.geometry import Array
from scanpose.geometry.axes import UP_AXES
from scanpose.geometry.surfaces import Samples
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.threads import map_ordered
from scanpose.sites.directions import distinct, main_directions, refined, squareness
from scanpose.sites.upright import UpHypothesis, measure_up

_EVEN, _MORE, _CLEARLY_MORE, _FAR_MORE = 1.15, 1.3, 1.7, 2.3
_CLEARLY_LOWER = 0.018
_EXACT, _USUAL_TILT, _MOST_TILT = 2.0, 6.0, 20.0
"""Degrees from one of the file's axes. Past the last, the axes say nothing of the building."""
_LEAST_SQUARENESS = 0.75
"""Of the squarest direction's."""
_OPEN = 0.45


class UnclearFrameError(ScanposeError):
    """The geometry does not tell which way is up or what the unit is, or the answer cannot be right."""


class _Axis(NamedTuple):
    """A line through the scan, with each of its ends up."""

    upright: UpHypothesis
    """the end towards a positive axis of the file"""
    flipped: UpHypothesis

    @property
    def floor_area(self) -> float:
        """Furniture hides much of a single room's floor, so its ceiling speaks for the axis too."""
        return max(self.upright.floor_area, self.flipped.floor_area)


def stated_up(samples: Samples, up: str) -> UpHypothesis:
    """Measure a scan with the building's own direction up that is nearest to an axis, or to "x,y,z"."""
    normals, rough = samples.normals[::5], _parse(up)
    directions = _square_ones(normals, distinct([*main_directions(normals), refined(normals, rough)]))
    nearest = max(directions, key=lambda direction: abs(direction @ rough))
    is_near = abs(nearest @ rough) > np.cos(np.radians(55))
    return measure_up(samples, nearest * np.sign(nearest @ rough) if is_near else rough)


def find_up(scan: Scan, samples: Samples) -> UpHypothesis:
    """Judge from the geometry, or ask. What the format claims settles only close cases."""
    normals = samples.normals[::5]
    own = _square_ones(normals, [*main_directions(normals), *(refined(normals, axis) for axis in np.eye(3))])
    ends = [sign * up * np.sign(up[np.abs(up).argmax()]) for up in distinct(own) for sign in (1, -1)]
    measured = list(map_ordered(lambda up: measure_up(samples, up), ends))
    axes = [_Axis(*pair) for pair in zip(measured[::2], measured[1::2], strict=True)]
    axis = _open_axis(axes) or _floor_axis(scan, axes)
    return _usual_end(scan, axis) if axis.upright.tilt <= _MOST_TILT else _furnished_end(scan, axis)


def name_of(hypothesis: UpHypothesis) -> str:
    """What to give as `up` for it."""
    if hypothesis.tilt <= _MOST_TILT:
        return hypothesis.axis
    return ",".join(f"{round(share, 2) + 0:g}" for share in hypothesis.up.tolist())


def _parse(up: str) -> Array:
    if (name := up.strip().lower().removeprefix("+")) in UP_AXES:
        return np.array(UP_AXES[name][2], float)
    try:
        direction = np.array(up.split(","), float).reshape(3)
    except ValueError:
        direction = np.zeros(3)
    if not 0 < (length := np.linalg.norm(direction)) < np.inf:
        raise ScanposeError(
            f"Unknown up axis '{up}'. Choose one of: {', '.join(UP_AXES)}, or a direction such as 0,0.6,0.8."
        )
    return np.asarray(direction / length)


def _square_ones(normals: Array, directions: list[Array]) -> list[Array]:
    """Those of the directions that the building runs along. A wall of a rough scan outdoes its floor."""
    shares = [squareness(normals, direction) for direction in directions]
    level = [np.mean(np.abs(normals @ direction) > 0.99) for direction in directions]
    return [
        direction
        for direction, share, flat in zip(directions, shares, level, strict=True)
        if share >= _LEAST_SQUARENESS * max(shares) or flat >= 0.5 * max(level)
    ]


def _open_axis(axes: list[_Axis]) -> _Axis | None:
    """Walls with neither floor nor ceiling are a flat shape that one can see through from above only."""
    flattest = min(axes, key=lambda axis: axis.upright.height)
    one, others = flattest.upright, [0.7 * axis.upright.opaque for axis in axes if axis is not flattest]
    return (
        flattest
        if one.opaque < min([_OPEN, *others]) and one.floorless and one.height < 0.8 * one.width
        else None
    )


def _floor_axis(scan: Scan, axes: list[_Axis]) -> _Axis:
    claimed, least_tilt = scan.claimed_up or "z", min(axis.upright.tilt for axis in axes)
    near = [axis for axis in axes if axis.upright.axis == claimed and axis.upright.tilt <= _MOST_TILT]
    usual = max(near, key=lambda axis: axis.floor_area, default=None)
    is_exact = usual is not None and usual.upright.tilt < _EXACT

    def floor(axis: _Axis) -> float:
        # A building is often turned, which tilts its walls, and seldom tilted much itself.
        doubts = [
            axis.upright.tilt > least_tilt + _USUAL_TILT and usual is not None,
            axis.upright.tilt > _MOST_TILT and is_exact,
            axis.upright.axis == "x" != claimed and axis.upright.tilt <= _MOST_TILT,
        ]
        return float(axis.floor_area / 2 ** sum(doubts))

    first = usual or max(axes, key=floor)
    rival = max((axis for axis in axes if axis is not first), key=floor, default=None)
    if rival is None:
        return first
    more = floor(rival) / max(floor(first), 1e-30)
    lower = rival.upright.settled - first.upright.settled
    # In a room that is taller than it is wide, a wall is larger than the floor, and only furniture tells.
    if usual is None:
        keep_below, change_above = 1 / _CLEARLY_MORE, np.inf
    elif lower >= _CLEARLY_LOWER:
        keep_below, change_above = 1 / _MORE, 1.0
    elif lower <= -_CLEARLY_LOWER:
        keep_below, change_above = _CLEARLY_MORE, _FAR_MORE
    else:
        keep_below, change_above = _EVEN, _CLEARLY_MORE
    if more <= keep_below:
        return first
    if more >= change_above and not any(
        floor(one) * _MORE > floor(rival) for one in axes if one is not rival
    ):
        return rival
    ends = [one.upright if one.upright.tilt <= _MOST_TILT else max(one, key=_merit) for one in (first, rival)]
    raise _which_up(scan, *ends)


def _usual_end(scan: Scan, axis: _Axis) -> UpHypothesis:
    """Along one of the file's axes, the positive end is up unless much speaks against it."""
    upright, flipped = axis
    if upright.floorless and upright.furnished >= flipped.furnished:
        return upright
    if upright.floorless and flipped.floorless:
        return flipped if flipped.furnished > 0.1 + 3 * upright.furnished else upright
    # A ceiling is missing, or lintels cut it into pieces. A cluttered floor is small too, but in one piece.
    is_ceiling = upright.unbroken < 0.6 * flipped.unbroken or upright.level_area < 0.4 * flipped.level_area
    # Photogrammetry often has y down, so that needs less evidence.
    is_ceiling |= upright.axis == "y" and upright.settled < _CLEARLY_LOWER
    if flipped.floor_area > 2 * upright.floor_area and is_ceiling:
        return flipped
    # With z, contents that hang are more likely beams and ducts.
    contents_hang = upright.settled < -3 * _CLEARLY_LOWER
    if upright.axis == "y" and contents_hang and upright.floor_area < _MORE * flipped.floor_area:
        raise _which_up(scan, upright, flipped)
    return upright


def _furnished_end(scan: Scan, axis: _Axis) -> UpHypothesis:
    """With nothing to go by but the geometry, the floor and the furniture must agree."""
    best, other = sorted(axis, key=_merit, reverse=True)
    floors = np.log((best.floor_area + 1e-30) / (other.floor_area + 1e-30)).clip(-1.5, 1.5)
    furniture = np.log((best.furnished + 0.01) / (other.furnished + 0.01)).clip(-1, 1)
    claim = 0.5 * (best.axis == (scan.claimed_up or "z"))
    if floors + furniture + claim + np.clip(10 * best.settled, -0.3, 0.3) < 1 or best.floorless:
        raise _which_up(scan, best, other)
    return best


def _merit(end: UpHypothesis) -> float:
    return end.floor_area * (min(end.furnished, 0.05) + 0.02)


def _which_up(scan: Scan, *ends: UpHypothesis) -> ScanposeError:
    first, second = map(name_of, ends)
    remedy = f"Give `up={first}` or `up={second}`."
    return UnclearFrameError(f"{scan.path}: it is not clear whether {first} or {second} points up. {remedy}")

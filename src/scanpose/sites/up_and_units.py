"""From a scan file's coordinates to the site frame: which way is up, and in what unit."""

import numpy as np

from scanpose.formats.scans import Scan
from scanpose.geometry import Pose
from scanpose.geometry.axes import UP_AXES
from scanpose.geometry.surfaces import Samples, resolution
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log
from scanpose.runtime.threads import map_ordered
from scanpose.sites.scale import room_height, weigh_units
from scanpose.sites.scan_frame import ScanFrame
from scanpose.sites.upright import UpHypothesis, measure_up, sample_building

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
LEAST_TILT = 1.0
"""Degrees. Below this a scan keeps its own frame."""
_UNIT_SHARES = {"m": 0.8, "cm": 0.06, "mm": 0.06, "ft": 0.05, "in": 0.03}
_CLAIM_WEIGHT = 8
_SURE_OF_USUAL, _SURE_OF_OTHER = 0.6, 0.8
_EVEN, _MORE, _CLEARLY_MORE, _FAR_MORE = 1.15, 1.3, 1.7, 2.3
_CLEARLY_LOWER, _USUAL_TILT = 0.018, 6.0


def find_frame(scan: Scan, up: str | None = None, units: str | None = None) -> ScanFrame:
    """Work out what is not given, and say so. What the file claims counts only where the geometry agrees."""
    if up:
        up = up.lower().removeprefix("+")
        choose("up axis", up, UP_AXES)
    scale = choose("unit", units.lower(), UNITS) if units else None
    samples, middle = sample_building(scan.mesh)
    up, upright = (up, _measure_axes(samples, [up])[up]) if up else _find_up(scan, samples)
    scale = scale or _find_scale(scan, upright, samples)

    rotation, offset = np.array(UP_AXES[up], float), np.zeros(3)
    unit = next((name for name, metres in UNITS.items() if np.isclose(metres, scale)), f"{scale:g} m")
    conclusion = f"Up is {up} and the unit is {unit}"
    if (height := room_height(upright) * scale) > 0:
        conclusion += f", which makes rooms {height:.1f} m high"
    if upright.tilt >= LEAST_TILT:
        # Levelled about its middle, so that survey coordinates stay about what they were.
        rotation, offset = upright.rotation, scale * (rotation - upright.rotation) @ middle
        conclusion += f". A tilt of {upright.tilt:.1f}° is taken out"
    log.info(f"{conclusion}. If that is wrong, give `up` or `units` and a new folder.")
    return ScanFrame.of(Pose(rotation, offset), scale)


def _measure_axes(samples: Samples, ups: list[str]) -> dict[str, UpHypothesis]:
    tried = map_ordered(lambda up: measure_up(samples, np.array(UP_AXES[up], float)), ups)
    return dict(zip(ups, tried, strict=True))


def _find_up(scan: Scan, samples: Samples) -> tuple[str, UpHypothesis]:
    hypotheses = _measure_axes(samples, list(UP_AXES))
    axis = _find_axis(scan, hypotheses)
    upright, flipped = hypotheses[axis], hypotheses[f"-{axis}"]
    # A ceiling is missing, or lintels cut it into pieces. A cluttered floor is small too, but in one piece.
    is_ceiling = upright.unbroken < 0.6 * flipped.unbroken or upright.level_area < 0.4 * flipped.level_area
    # Photogrammetry often has y down, so that needs less evidence.
    is_ceiling |= axis == "y" and upright.settled < _CLEARLY_LOWER
    if flipped.floor_area > 2 * upright.floor_area and is_ceiling:
        return f"-{axis}", flipped
    # With z, contents that hang are more likely beams and ducts.
    contents_hang = upright.settled < -3 * _CLEARLY_LOWER
    if axis == "y" and contents_hang and upright.floor_area < _MORE * flipped.floor_area:
        raise _which_up(scan, "y", "-y")
    return axis, upright


def _find_axis(scan: Scan, hypotheses: dict[str, UpHypothesis]) -> str:
    usual, least_tilt = scan.claimed_up or "z", min(upright.tilt for upright in hypotheses.values())
    floors = {}
    for axis in "xyz":
        # Furniture hides much of a single room's floor, so its ceiling speaks for the axis too.
        floors[axis] = max(hypotheses[axis].floor_area, hypotheses[f"-{axis}"].floor_area)
        # A building is often turned, which tilts its walls, and seldom tilted much itself.
        floors[axis] /= 2 if hypotheses[axis].tilt > least_tilt + _USUAL_TILT else 1
    floors["x"] /= 1 if usual == "x" else 2
    rival = max(sorted(floors.keys() - {usual}), key=floors.__getitem__)
    more = floors[rival] / max(floors[usual], 1e-30)
    lower = hypotheses[rival].settled - hypotheses[usual].settled
    # In a room that is taller than it is wide, a wall is larger than the floor, and only furniture tells.
    if lower >= _CLEARLY_LOWER:
        keep_below, change_above = 1 / _MORE, 1.0
    elif lower <= -_CLEARLY_LOWER:
        keep_below, change_above = _CLEARLY_MORE, _FAR_MORE
    else:
        keep_below, change_above = _EVEN, _CLEARLY_MORE
    if not keep_below < more < change_above:
        return usual if more <= keep_below else rival
    raise _which_up(scan, usual, rival)


def _which_up(scan: Scan, first: str, second: str) -> ScanposeError:
    remedy = f"Give `up={first}` or `up={second}`."
    return ScanposeError(f"{scan.path}: it is not clear whether {first} or {second} points up. {remedy}")


def _find_scale(scan: Scan, upright: UpHypothesis, samples: Samples) -> float:
    priors = {UNITS[name]: share for name, share in _UNIT_SHARES.items()}
    usual = 1.0
    if scan.claimed_unit and 0 < scan.claimed_unit < np.inf:
        usual = scan.claimed_unit
        priors = {metres: share for metres, share in priors.items() if not np.isclose(metres, usual, 1e-3)}
        priors[usual] = _CLAIM_WEIGHT
    weights = weigh_units(upright, *resolution(scan.mesh, samples), priors)
    chances = dict(zip(priors, weights, strict=True))
    first, second, *_ = sorted(chances, key=lambda metres: -chances[metres])
    if chances[usual] >= _SURE_OF_USUAL:
        return usual
    if chances[first] >= _SURE_OF_OTHER:
        return first
    names = {round(metres, 4): name for name, metres in UNITS.items()}
    readings = [
        f"{room_height(upright) * metres:.1f} m high with `units={name}`"
        for metres in (first, second)
        if (name := names.get(round(metres, 4)))
    ]
    raise ScanposeError(
        f"{scan.path}: its unit is not clear. Its rooms are {', or '.join(readings)}. Give the right `units`."
    )

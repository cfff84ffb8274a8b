"""From a scan file's coordinates to the site frame: which way is up, and in what unit."""

import math
import re
from dataclasses import dataclass

import numpy as np

from scanpose.formats.scans import Scan
from scanpose.geometry import Pose
from scanpose.geometry.axes import UP_AXES
from scanpose.geometry.surfaces import Samples, resolution
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log
from scanpose.sites.scale import weigh_units
from scanpose.sites.scan_frame import ScanFrame
from scanpose.sites.surface import HEADROOM
from scanpose.sites.up_direction import UnclearFrameError, find_up, name_of, stated_up
from scanpose.sites.upright import UpHypothesis, sample_building

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
LEAST_TILT, CLEAR_TILT = 1.0, 5.0
"""Degrees. Below these a room, and anything smaller, keeps its own frame."""
_UNIT_SHARES = {"m": 0.8, "cm": 0.06, "mm": 0.06, "ft": 0.05, "in": 0.03}
_CLAIM_WEIGHT = 8
_SURE_OF_USUAL, _SURE_OF_OTHER = 0.6, 0.8
_LEAST_LIKELY = 0.01
"""A unit's likelihood, as a share of that of the best of all scales."""
_LOWEST_SCAN, _HIGHEST_USUAL_ROOM, _HIGHEST_ROOM = 0.7, 15.0, 80.0
_ANY_SCALE = "Give `scale`, the rooms' `height` or a known `length`"


@dataclass(frozen=True)
class Stated:
    """What the user says of a scan file. `init` describes the fields."""

    up: str | None = None
    units: str | None = None
    scale: float | None = None
    height: float | None = None
    length: str | None = None

    def __post_init__(self) -> None:
        if len(self.sizes) > 1:
            raise ScanposeError(f"{' and '.join(self.sizes)} each set the scale. Give only one of them.")
        for name in ("scale", "height"):
            if (number := getattr(self, name)) is not None and not 0 < number < math.inf:
                raise ScanposeError(f"`{name}` cannot be {number}. Give a number above 0.")
        self.metres(1.0)

    @property
    def sizes(self) -> list[str]:
        """The names of the given options that set the scale."""
        names = ("units", "scale", "height", "length")
        return [f"`{name}`" for name in names if getattr(self, name) is not None]

    def metres(self, room_height: float) -> float | None:
        """The metres in one of the file's units, in which its rooms are `room_height` high."""
        if self.units:
            return choose("unit", self.units.lower(), UNITS)
        if self.height:
            return self.height / room_height
        return self.scale if self.length is None else _scale_of(self.length)


NOTHING_STATED = Stated()


def find_frame(scan: Scan, stated: Stated = NOTHING_STATED, *, is_final: bool = True) -> ScanFrame:
    """Work out what is not stated, and say so if that `is_final`. What cannot be right is refused."""
    samples, middle = sample_building(scan.mesh)
    upright = stated_up(samples, stated.up) if stated.up else find_up(scan, samples)
    scale = stated.metres(upright.room_height) or _find_scale(scan, upright, samples)
    height = upright.room_height * scale
    if not scale > 0:
        raise ScanposeError(f"{scan.path} has no walls to take a `height` from. Give `scale` or `length`.")
    if height > _HIGHEST_ROOM or (height < HEADROOM and upright.is_covered and not upright.floorless):
        raise _implausible(
            scan, upright, scale, f"Check {stated.sizes[0]} and `up`" if stated.sizes else None
        )

    rotation, offset = np.array(UP_AXES[upright.axis], float), np.zeros(3)
    conclusion = f"Up is {name_of(upright)} and the unit is {_unit_name(scale)}"
    conclusion += f", which makes rooms {height:.1f} m high" if height > 0 else ""
    # The tilt of a desk or a corner is more likely its own, or the scanner's error, than the frame's.
    if upright.tilt >= (LEAST_TILT if upright.is_room else CLEAR_TILT):
        # Levelled about its middle, so that survey coordinates stay about what they were.
        rotation, offset = upright.rotation, scale * (rotation - upright.rotation) @ middle
        conclusion += f". A tilt of {upright.tilt:.1f}° is taken out"
    if stated.sizes and height > _HIGHEST_USUAL_ROOM:
        log.warning(
            f"At that scale, {scan.path} has rooms {height:.0f} m high. If that is wrong, stop and check it."
        )
    if is_final:
        log.info(f"{conclusion}. If that is wrong, give `up`, `units` or `scale`, and a new folder.")
    return ScanFrame.of(Pose(rotation, offset), scale)


def typed_numbers(text: str, count: int) -> list[float]:
    """The numbers between commas, colons, equals signs or spaces. Raises ValueError unless `count`."""
    numbers = np.array(re.split(r"[\s,:=]+", text.strip()), float).reshape(count)
    return list(np.asarray_chkfinite(numbers).tolist())


def _scale_of(length: str) -> float:
    try:
        *ends, metres = typed_numbers(length, 7)
        scale = metres / math.dist(ends[:3], ends[3:])
    except (ValueError, ZeroDivisionError):
        scale = 0.0
    if not 0 < scale < math.inf:
        raise ScanposeError(
            f"`length` cannot be '{length}'. Give two points in the file's coordinates and the metres "
            "between them, as in 0,0,0:1.5,0.2,0=3.2."
        )
    return float(scale)


def _unit_name(scale: float) -> str:
    return next((name for name, metres in UNITS.items() if np.isclose(metres, scale)), f"{scale:.4g} m")


def _find_scale(scan: Scan, upright: UpHypothesis, samples: Samples) -> float:
    priors = {UNITS[name]: share for name, share in _UNIT_SHARES.items()}
    usual = 1.0
    if scan.claimed_unit and 0 < scan.claimed_unit < np.inf:
        usual = scan.claimed_unit
        priors = {metres: share for metres, share in priors.items() if not np.isclose(metres, usual, 1e-3)}
        priors[usual] = _CLAIM_WEIGHT
    sizes = resolution(scan.mesh, samples)
    chances = dict(zip(priors, weigh_units(upright, *sizes, priors), strict=True))
    first, second, *_ = sorted(chances, key=lambda metres: -chances[metres])
    height = upright.room_height
    # The sizes of a desk or a corner tell too little to overrule the file.
    if not upright.is_room and _LOWEST_SCAN < height * usual < 2 * HEADROOM:
        return usual
    chosen = usual if chances[usual] >= _SURE_OF_USUAL else first
    if height > 0:
        # Photogrammetry knows no unit, so all other scales compete too.
        scales = [chosen, *np.geomspace(2, 20, 80) / height]
        likelihoods = weigh_units(upright, *sizes, dict.fromkeys(scales, 1.0))
        is_odd = upright.is_room and likelihoods[0] < _LEAST_LIKELY * likelihoods.max()
        if is_odd or height * chosen < _LOWEST_SCAN:
            raise _implausible(scan, upright, chosen, None)
    if chances[usual] >= _SURE_OF_USUAL or chances[first] >= _SURE_OF_OTHER:
        return chosen
    readings = [
        f"{height * metres:.1f} m high with `units={_unit_name(metres)}`"
        for metres in (first, second)
        if _unit_name(metres) in UNITS
    ]
    raise UnclearFrameError(
        f"{scan.path}: its unit is not clear. Its rooms are {', or '.join(readings)}. Give the right "
        "`units`, or else `scale`, the rooms' `height` or a known `length`."
    )


def _implausible(scan: Scan, upright: UpHypothesis, scale: float, remedy: str | None) -> ScanposeError:
    remedy = remedy or f"{_ANY_SCALE}, or `units` if that is right"
    return UnclearFrameError(
        f"{scan.path} does not look like a building with {_unit_name(scale)} as its unit: its rooms would "
        f"be {upright.room_height * scale:,.1f} m high. {remedy}."
    )

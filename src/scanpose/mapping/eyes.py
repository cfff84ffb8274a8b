"""Where a hand-held camera can be: over the walkable area, and wherever the air at eye level leads from it.

The walkable area leaves out what is cramped or behind furniture, but people do take photos in a bathroom.
"""

import itertools
from functools import partial

import numpy as np

from scanpose.geometry import Array
from scanpose.geometry.arrays import first_of_each
from scanpose.localization.space import distance_ahead
from scanpose.localization.thresholds import EYE_LEVEL
from scanpose.sites import Site

_SPACING, _STEPS = 0.25, 12
_CLEARANCE = 0.15
_HIGHEST_FLOOR, _DEEPEST_FLOOR = EYE_LEVEL - 0.35, EYE_LEVEL + 0.7
"""Metres below the eyes. With nothing scanned that near, the air leads out of a window or over a drop."""
_MOVES = _SPACING * np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_DOWN = np.array([0, 0, -1.0])


def find_eyes(site: Site) -> Array:
    """(N, 3) positions at eye level, about 25 cm apart."""
    ground = site.walkable.points
    frontier = list(ground[first_of_each(np.rint(ground / (_SPACING, _SPACING, 1)))] + (0, 0, EYE_LEVEL))
    eyes, taken = list(frontier), {_cell(eye) for eye in frontier}
    ahead = partial(distance_ahead, site.renderer)
    for _ in range(_STEPS):
        reached, frontier = frontier, []
        for start, move in itertools.product(reached, _MOVES):
            eye = start + move
            if _cell(eye) in taken or ahead(start, move) < _SPACING + _CLEARANCE:
                continue
            if _CLEARANCE < (drop := ahead(eye, _DOWN)) < _DEEPEST_FLOOR:
                taken.add(_cell(eye))
                frontier.append(eye)
                # The air leads over a bed, where nobody stands.
                if drop > _HIGHEST_FLOOR and all(ahead(eye, side) > _SPACING for side in _MOVES):
                    eyes.append(eye)
    return np.array(eyes)


def _cell(eye: Array) -> tuple[int, int, int]:
    return round(eye[0] / _SPACING), round(eye[1] / _SPACING), round(eye[2] - EYE_LEVEL)

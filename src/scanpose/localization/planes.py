"""Noticing that all that agrees with a render is one flat thing, and that it now hangs somewhere else."""

from typing import NamedTuple

import cv2
import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.localization import thresholds

_MAX_NORMAL_Z = 0.5
_SHRINK, _WALL_AROUND = 4, 25
"""Surroundings are compared in a render that is so much smaller, up to this far across around what agrees."""
_GLARE, _CLIPPED = np.float32(20), 245
"""Grey levels: added so that dark pixels give no wild ratios, and from which a pixel's colour is lost."""
_LEAST_SURROUNDINGS = 0.02
_CALM, _PLAIN = 0.13, 0.25
"""Log brightness varies less between neighbouring pixels: on a bare wall, and on one with a faint pattern."""


class Plane(NamedTuple):
    centre: Array
    normal: Array
    share: float
    """of the evidence that lies on it"""
    is_small: bool
    """whether its points lie as close together as a picture's"""

    @property
    def is_upright(self) -> bool:
        return bool(abs(self.normal[2]) < _MAX_NORMAL_Z)

    @property
    def could_be_a_picture(self) -> bool:
        return self.is_upright and self.is_small

    def seen_square_on(self, eye: Array) -> tuple[Pose, float]:
        """A camera that faces its centre, on the side of a (3,) `eye` and as far away, and those metres."""
        distance = float((eye - self.centre) @ self.normal)
        return Pose.looking_at(self.centre + distance * self.normal, self.centre), abs(distance)


def dominant_plane(points: Array, weights: Array) -> Plane | None:
    """The plane that most of the weight of (N, 3) points lies on, if there is one."""
    if weights.sum() < 1:
        return None
    # A few far points, as through a doorway, would tilt a first fit to all of them.
    spread = np.linalg.norm(points - np.median(points[weights > 0], axis=0), axis=1)
    kept = (weights > 0) & (spread <= np.quantile(spread[weights > 0], 0.8))
    for _ in range(3):
        centre = np.average(points[kept], axis=0, weights=weights[kept])
        offsets = points - centre
        normal = np.linalg.eigh((offsets.T * weights * kept) @ offsets)[1][:, 0]
        gaps = np.abs(offsets @ normal)
        limit = max(thresholds.PICTURE_THICKNESS, np.quantile(gaps[weights > 0], 0.75))
        kept = (weights > 0) & (gaps <= limit)
    flat, enough = gaps < thresholds.PICTURE_THICKNESS, thresholds.SHARE_ON_PLANE * weights.sum()
    if weights[flat].sum() <= enough:
        return None
    near = flat & (np.linalg.norm(offsets, axis=1) < thresholds.PICTURE_REACH)
    return Plane(
        centre, normal, float(weights[flat].sum() / weights.sum()), bool(weights[near].sum() > enough)
    )


def surroundings_differ(photo: Array, colour: Array, depth: Array, agreeing: Array) -> bool:
    """Whether the photo has a wall of another colour than the render, around its (N, 2) `agreeing` pixels.

    Patches cannot tell, since they are grey and skip bare walls. People in front are of many colours.
    """
    size = depth.shape[1] // _SHRINK, depth.shape[0] // _SHRINK
    images = photo, colour, (depth > 0) * np.uint8(255)
    seen, wanted, known = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images)
    if np.ptp(seen, axis=2).mean() < 1:  # A monochrome camera's grey is no other colour.
        wanted = cv2.cvtColor(cv2.cvtColor(wanted, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    ratios, pixels = np.log((seen + _GLARE) / (wanted + _GLARE)), agreeing / _SHRINK
    light = np.median(ratios[agreeing_area(pixels, known.shape, 1)], axis=0)
    around = agreeing_area(pixels, known.shape, _WALL_AROUND) & ~agreeing_area(pixels, known.shape)
    around &= (known == 255) & (seen.min(axis=2) < _CLIPPED)
    # A screen or a spotlit picture may not share the room's light, so part of its change or none will do.
    lights = np.multiply.outer((0, 0.5, 1), light)[:, None]
    changed = around.copy()
    changed[around] = _differ(ratios[around] - lights).all(axis=0)
    if not changed.any():
        return False
    colours = np.log(seen[changed] + _GLARE)
    plain, alike = changed & is_calm(seen, _PLAIN), ~_differ(colours - np.median(colours, axis=0))
    share = min(plain.sum(), alike.sum()) / (around.sum() + _LEAST_SURROUNDINGS * known.size)
    return bool(share > thresholds.CHANGED_WALL)


def agreeing_area(pixels: Array, shape: tuple[int, ...], across: int = 9) -> Array:
    """An (H, W) mask of discs around (N, 2) pixels."""
    columns, rows = np.rint(pixels).clip(0, (shape[1] - 1, shape[0] - 1)).astype(np.intp).T
    marks = np.zeros(shape[:2], np.uint8)
    marks[rows, columns] = 1
    return cv2.dilate(marks, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across, across))) > 0


def is_calm(colour: Array, limit: float = _CALM) -> Array:
    """(H, W) which pixels of a small (H, W, 3) uint8 picture show no detail."""
    spread = cv2.morphologyEx(np.log(colour + _GLARE), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return np.asarray(spread.max(axis=2) < limit)


def _differ(changes: Array) -> Array:
    """Whether (..., 3) log ratios of colours are more than a change of light explains."""
    shades = changes.mean(axis=-1)
    hues = np.linalg.norm(changes - shades[..., None], axis=-1)
    return np.asarray((hues > thresholds.OTHER_HUE) | (np.abs(shades) > thresholds.OTHER_SHADE))

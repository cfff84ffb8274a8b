"""Noticing that all that agrees with a render is one flat thing, which now hangs somewhere else."""

from typing import NamedTuple

import cv2
import numpy as np

from scanpose.geometry import Array
from scanpose.localization import thresholds

_MAX_NORMAL_Z = 0.5
_SHRINK, _AROUND = 4, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
_GLARE, _CLIPPED = np.float32(20), 245
"""Grey levels: added so that dark pixels give no wild ratios, and from which a pixel's colour is lost."""
_LEAST_SURROUNDINGS = 0.02


class Plane(NamedTuple):
    centre: Array
    normal: Array
    could_be_a_picture: bool
    """whether it is upright, and its points lie as close together as a picture's"""


def dominant_plane(points: Array, weights: Array, share: float) -> Plane | None:
    """The plane that a `share` of the weight of (N, 3) points lies on, if there is one."""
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
    flat, enough = gaps < thresholds.PICTURE_THICKNESS, share * weights.sum()
    if weights[flat].sum() <= enough:
        return None
    near = flat & (np.linalg.norm(offsets, axis=1) < thresholds.PICTURE_REACH)
    return Plane(centre, normal, bool(abs(normal[2]) < _MAX_NORMAL_Z and weights[near].sum() > enough))


def surroundings_differ(photo: Array, colour: Array, depth: Array, agreeing: Array) -> bool:
    """Whether the photo has other colours than the render, away from the render's (N, 2) `agreeing` pixels.

    Patches cannot tell, since they are grey and skip bare walls.
    """
    size = depth.shape[1] // _SHRINK, depth.shape[0] // _SHRINK
    images = photo, colour, (depth > 0) * np.uint8(255)
    seen, wanted, known = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images)
    columns, rows = (agreeing // _SHRINK).clip(0, np.subtract(size, 1)).astype(np.intp).T
    thing = np.zeros(known.shape, np.uint8)
    thing[rows, columns] = 1
    ratios = np.log((seen + _GLARE) / (wanted + _GLARE))
    light = np.median(ratios[rows, columns], axis=0)
    around = ratios[(known == 255) & (cv2.dilate(thing, _AROUND) == 0) & (seen.min(axis=2) < _CLIPPED)]
    # A screen or a spotlit picture may not share the room's light, so part of its change or none will do.
    changes = around - np.multiply.outer((0, 0.5, 1), light)[:, None]
    shades = changes.mean(axis=2, keepdims=True)
    changed = np.linalg.norm(changes - shades, axis=2).min(axis=0) > thresholds.OTHER_HUE
    changed |= np.abs(shades[..., 0]).min(axis=0) > thresholds.OTHER_SHADE
    share = changed.sum() / (len(around) + _LEAST_SURROUNDINGS * known.size)
    return bool(share > thresholds.MAX_CHANGED_SURROUNDINGS)

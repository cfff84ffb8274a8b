"""Photometric verification: whether a piece of wall shows a given picture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from scanpose.geometry import Array
from scanpose.labelling.walls import Wall, fit_wall
from scanpose.rendering import Renderer

LEAST_LIKENESS = 0.55
_SIDE, _FINEST_PIXEL, _MARGIN = 112, 0.006, 0.15
_INNER = 0.14
_PARTS = 4


@dataclass(frozen=True, eq=False)
class Hanging:
    """The rectangle that a catalogue's picture covers, around its wall's origin."""

    wall: Wall
    width: float
    height: float
    likeness: float = 0.0
    """1 for the same picture, and about 0 for an unrelated one"""

    @property
    def centre(self) -> Array:
        return self.wall.site_from_wall.position

    def overlaps(self, other: Hanging) -> bool:
        """Whether either holds the other's centre."""
        offset = np.abs(self.wall.site_from_wall.inverse().apply(other.centre))
        reach = (max(self.width, other.width) / 2, max(self.height, other.height) / 2, 0.3)
        return bool(self.wall.normal @ other.wall.normal > 0.7 and (offset < reach).all())


def compare(renderer: Renderer, grey: Array, guess: Hanging) -> Hanging:
    """Align a guess to a grey picture by ECC, and return it with their correlation as `likeness`."""
    pixel = max(_FINEST_PIXEL, max(guess.width, guess.height) / _SIDE)
    columns, rows = round(guess.width / pixel), round(guess.height / pixel)
    if min(columns, rows) < 12:
        return guess
    # Twice as fine and then averaged, because the renderer's own filter is coarse.
    room = 1 + 2 * _MARGIN
    size = round(room * columns), round(room * rows)
    view = guess.wall.view(renderer, size[0] * pixel, size[1] * pixel, pixel / 2)
    seen = cv2.resize(cv2.cvtColor(view.colour, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    known = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
    # Many works have the same frame, and the catalogue may show another one.
    left, top = round(_INNER * columns), round(_INNER * rows)
    inner = np.s_[top : rows - top, left : columns - left]
    x, y = (size[0] - columns) / 2 + left, (size[1] - rows) / 2 + top
    warp: Array = np.array([[1, 0, x], [0, 1, y]], np.float32)
    try:
        for blur, steps in ((2.0, 12), (1.0, 8)):
            criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 1e-3)
            template, image = _band_pass(known, blur)[inner].copy(), _band_pass(seen, blur)
            whole = np.ones(image.shape, np.uint8)
            agreement, warp = cv2.findTransformECC(
                template, image, warp, cv2.MOTION_AFFINE, criteria, whole, 1
            )
            if agreement < LEAST_LIKENESS / 2:
                return guess
    except cv2.error:  # it raises when the two are not alike
        return guess
    if np.abs(warp[:, :2] - np.eye(2)).max() > 0.25:
        return guess
    aligned = cv2.warpAffine(image, warp, template.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    likeness = _mean_ncc(template, aligned)
    if likeness < LEAST_LIKENESS:
        return replace(guess, likeness=likeness)

    # A tile's plane is rough, so the picture's own is measured.
    across, down = np.meshgrid(*(np.linspace(0, side - 1, 15) for side in template.shape[::-1]))
    pixels = (np.stack([across, down], axis=-1).reshape(-1, 2) @ warp[:, :2].T + warp[:, 2]) * 2 + 0.5
    at = np.clip(np.round(pixels).astype(int), 0, np.array(view.depth.shape[::-1]) - 1)
    relief = view.relief[at[:, 1], at[:, 0]]
    middle = float(np.median(relief))
    points = view.wall.site_from_wall.apply(view.points(pixels, relief))
    centre = view.wall.site_from_wall.apply(view.points(pixels.mean(axis=0), middle))
    nearer = (view.distance - middle) / view.distance * pixel
    width, height = float(columns * warp[0, 0] * nearer), float(rows * warp[1, 1] * nearer)
    return Hanging(fit_wall(points, centre, view.wall.normal), width, height, likeness)


def _band_pass(grey: Array, blur: float) -> Array:
    """Remove the fine grain that a scan loses, and the slow changes that lighting adds."""
    light = np.sqrt(grey.astype(np.float32))
    return np.asarray(cv2.GaussianBlur(light, (0, 0), blur) - cv2.GaussianBlur(light, (0, 0), 3 * blur))


def _mean_ncc(known: Array, seen: Array) -> float:
    """The mean correlation over a grid of parts, so that one shared outline is not enough."""
    correlations, weights = [], []
    for band, other_band in zip(np.array_split(known, _PARTS), np.array_split(seen, _PARTS), strict=True):
        for a, b in zip(np.array_split(band, _PARTS, 1), np.array_split(other_band, _PARTS, 1), strict=True):
            a, b = a - a.mean(), b - b.mean()
            correlations.append((a * b).mean() / (a.std() * b.std() + 1e-6))
            # Blank parts say little either way.
            weights.append(min(max(a.std() / known.std(), b.std() / (seen.std() + 1e-6)), 0.5))
    return float(np.average(correlations, weights=weights))

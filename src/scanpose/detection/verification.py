"""Photometric verification: whether a photo shows what an image of an exhibit does, and which parts."""

from typing import NamedTuple

import cv2
import numpy as np

from scanpose.formats.coco import Region
from scanpose.geometry import Array
from scanpose.runtime.kernels import inlined, kernel

LEAST_SCORE = 0.3
_SIDE, _MARGIN, _SPARSENESS = 56, 0.12, 5
_LOG = np.log(np.arange(256, dtype=np.float32) + 20)
_TOLERANCES = (0.3, 0.15, 0.1)
"""Of the log of the colour, in each round of fitting."""
_STIFFNESS = np.diag(np.array([0.01, *[1e-4] * 5, 0.01, 0.01, 0.001, 0.02, 0.02], np.float32))
_TINTS = np.array([[1, 1, 1], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)
_WINDOW, _FAINT = (7, 7), 0.022**2
_LEAST, _MOST = np.array([[-0.4, -1.5, -1.5, -0.5, -0.3, -0.5], [1, 1.5, 1.5, 1.3, 1.1, 1.2]])
"""Of the first changes. With no bounds, a picture could be faded or blurred into a bare wall."""
_BLANK_WEIGHT, _FRAME_WEIGHT = 0.12, 0.08
_NEXT, _BLOB, _PIECE = (np.ones((side, side), np.uint8) for side in (3, 5, 9))


class ReferenceImage(NamedTuple):
    """How a photo should look, at the photo's size."""

    colour: Array
    known: Array
    """bool: where `colour` says anything"""
    log_gain: Array
    """(3,) the log of how much brighter the photo is"""

    @classmethod
    def of(cls, photo: Array, colour: Array, known: Array) -> "ReferenceImage":
        some = np.s_[8::16, 8::16]
        ratios = (_LOG[photo[some]] - _LOG[colour[some]])[known[some]]
        return cls(colour, known, np.median(ratios, axis=0) if len(ratios) else np.zeros(3, np.float32))


class Comparison(NamedTuple):
    score: float
    """the share of the exhibit's detail that is in the photo"""
    shown: Region | None
    """its pixels, less those that something hides"""


def compare(photo: Array, reference: ReferenceImage, region: Region, core: Region | None) -> Comparison:
    """Score an exhibit's `region`. Picture frames look alike, so little but the `core` counts."""
    left, top, width, height = region.box
    margin = 3 + round(_MARGIN * (width * height) ** 0.5)
    x, y = max(left - margin, 0), max(top - margin, 0)
    window = np.s_[y : top + height + margin, x : left + width + margin]
    shape = photo[window].shape[:2]
    scale = min(1.0, _SIDE / (shape[0] * shape[1]) ** 0.5)
    size = max(round(shape[1] * scale), 2), max(round(shape[0] * scale), 2)

    def small(image: Array) -> Array:
        # Whole factors are far quicker to average, and the rest is little enough to interpolate.
        factor = max(1, min(int(1 / scale), *image.shape[:2]))
        return cv2.resize(cv2.blur(image, (factor, factor)) if factor > 1 else image, size)

    def share(part: Region) -> Array:
        whole = np.zeros(shape, np.uint8)
        whole[part._replace(left=part.left - x, top=part.top - y).window] = part.pixels * np.uint8(255)
        return small(whole) / np.float32(255)

    seen = cv2.GaussianBlur(_LOG[small(photo[window])], (3, 3), 0.7)
    wanted = cv2.GaussianBlur(_LOG[small(reference.colour[window])], (3, 3), 0.7)
    known = cv2.erode(small(reference.known[window] * np.uint8(255)), _NEXT) > 250
    inside = share(region)
    fitted = _fit(seen, wanted, known * (0.3 + 0.7 * inside), reference.log_gain)
    weights, agrees, differs = _judge(seen, fitted, known)
    weights *= inside if core is None else _FRAME_WEIGHT * inside + share(core)
    score = float((weights * agrees).sum() / (weights.sum() + 1e-6))
    # Chance agrees in scattered specks. A whole piece that agrees is the exhibit, with the rest hidden.
    piece = cv2.morphologyEx((agrees > 0.8).view(np.uint8), cv2.MORPH_OPEN, _PIECE)
    score = max(score, min(2.5 * float((weights * piece).sum() / (weights.sum() + 1e-6)), 0.5))
    hidden = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, _BLOB)
    if (hidden * inside).sum() < 0.02 * inside.sum():
        return Comparison(score, region)
    # What hides an exhibit may have the same colour here and there.
    grown = cv2.dilate(hidden, _NEXT) * (agrees <= 0.9)
    hidden = cv2.max(cv2.morphologyEx(grown, cv2.MORPH_CLOSE, _BLOB), hidden)
    rest = cv2.morphologyEx(((inside > 0.3) & (hidden == 0)).view(np.uint8), cv2.MORPH_OPEN, _NEXT)
    rest = cv2.dilate(rest, _NEXT) * (hidden == 0)
    kept = cv2.resize(rest, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    shown = Region.of(kept[top - y :, left - x :][:height, :width] & region.pixels, left, top)
    return Comparison(score, shown)


def compare_view(photo: Array, reference: ReferenceImage) -> tuple[Array, Array]:
    """Masks of where a small photo shows what its reference does, and where it clearly does not."""
    seen, wanted = (cv2.GaussianBlur(_LOG[image], (3, 3), 0.7) for image in (photo, reference.colour))
    known = cv2.erode(reference.known.view(np.uint8), _NEXT) > 0
    fitted = _fit(seen, wanted, known.astype(np.float32), reference.log_gain)
    _, agrees, differs = _judge(seen, fitted, known)
    # Light changes a surface's colour, but leaves its pattern.
    fine, expected = (image.mean(axis=2) - cv2.blur(image.mean(axis=2), _WINDOW) for image in (seen, fitted))
    shared, own, other = (
        cv2.blur(p * q, (11, 11)) for p, q in ((fine, expected), (fine, fine), (expected, expected))
    )
    alike = (shared + _FAINT) / np.sqrt((own + _FAINT) * (other + _FAINT))
    return known & ((agrees > 0.5) | (alike > 0.65)), differs & (alike < 0.5)


def _fit(seen: Array, wanted: Array, weights: Array, light: Array) -> Array:
    """Fit the reference to the photo's light, contrast and blur, and to a shift of up to a pixel."""
    slopes = (cv2.Sobel(wanted, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    streaks = (cv2.blur(wanted, streak) - wanted for streak in ((5, 1), (11, 1), (1, 5)))
    changes, start = np.array([wanted - wanted.mean(), *slopes, *streaks]), wanted + light.astype(np.float32)
    gaps, amounts = seen - np.minimum(start, _LOG[-1]), np.zeros(len(_STIFFNESS))
    for tolerance in _TOLERANCES:
        products, pulls = _normal_equations(changes, gaps, weights, amounts, tolerance)
        amounts = np.linalg.solve(products + _STIFFNESS * (weights.sum() / _SPARSENESS + 1), pulls)
        amounts[: len(_LEAST)] = amounts[: len(_LEAST)].clip(_LEAST, _MOST)
    return np.asarray(np.minimum(np.minimum(start, _LOG[-1]) + _applied(changes, amounts), _LOG[-1]))


@inlined
def _term(changes: Array, term: int, row: int, column: int, channel: int) -> float:
    """What one unit of a change adds: those given, two slopes of light, and three tints."""
    if term < 6:
        return float(changes[term, row, column, channel])
    if term < 8:
        return float(2 * (column / changes.shape[2] if term == 6 else row / changes.shape[1]) - 1)
    return float(_TINTS[term - 8, channel])


@kernel
def _applied(changes: Array, amounts: Array) -> Array:
    total = np.zeros(changes.shape[1:], np.float32)
    for term in range(len(amounts)):
        for row, column, channel in np.ndindex(total.shape):
            total[row, column, channel] += amounts[term] * _term(changes, term, row, column, channel)
    return total


@kernel
def _normal_equations(
    changes: Array, gaps: Array, weights: Array, amounts: Array, tolerance: float
) -> tuple[Array, Array]:
    """Pixels that the `amounts` so far leave far off count little."""
    count = len(amounts)
    products, pulls, terms = np.zeros((count, count)), np.zeros(count), np.empty((3, count))
    for row in range(len(gaps)):
        for column in range(2 * row % _SPARSENESS, gaps.shape[1], _SPARSENESS):
            squared = 0.0
            for channel in range(3):
                error = float(gaps[row, column, channel])
                for term in range(count):
                    terms[channel, term] = _term(changes, term, row, column, channel)
                    error -= amounts[term] * terms[channel, term]
                squared += error * error / (3 * tolerance**2)
            trust = weights[row, column] / (1 + squared) ** 2
            for channel, term in np.ndindex(3, count):
                pulls[term] += trust * terms[channel, term] * gaps[row, column, channel]
                for other in range(count):
                    products[term, other] += trust * terms[channel, term] * terms[channel, other]
    return products, pulls


def _judge(seen: Array, fitted: Array, known: Array) -> tuple[Array, Array, Array]:
    """Return each pixel's weight, its agreement from 0 to 1, and whether it clearly differs."""
    third = np.full(3, 1 / 3, np.float32)

    def around(image: Array) -> Array:
        return cv2.blur(image, _WINDOW)

    a, b = ((one - around(one)) * known[..., None] for one in (seen, fitted))
    own, other, shared = (around((p * q) @ third) for p, q in ((a, a), (b, b), (a, b)))
    alike = (2 * shared + _FAINT) / (own + other + _FAINT)
    off = np.sqrt(np.square(seen - fitted) @ third) / (0.07 + 0.5 * np.sqrt(other))
    detail = other / (other + 2 * _FAINT)
    agrees = np.clip((alike - 0.45) / 0.25, 0, 1) * np.clip(2.5 + detail - 1.5 * off, 0, 1)
    return known * (_BLANK_WEIGHT + detail), agrees, known & (off > 1.2) & (alike * detail < 0.6)

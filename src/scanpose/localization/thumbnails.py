"""Sifting many rough poses by comparing tiny renders with the photo, and climbing from the best ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization import thresholds
from scanpose.localization.edges import edge_directions
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.query import Query
from scanpose.rendering import Renderer
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import muladd
from scanpose.runtime.threads import in_parallel

_SIDE, _MARGIN = 48, 8
"""Pixels of the photo, and rendered around its view. One vector holds a row of shifts."""
_LEADERS, _NUDGES = 6, (4, 2)
"""So many of the best poses each get so many nudges, round by round."""
_STEP, _ROLL = 0.15, 0.04
"""Deviations of a nudge: as a share of the depth, and in radians."""
_APART = 0.15


class Scored(NamedTuple):
    score: float
    """the correlation of the edges' directions"""
    estimate: Estimate
    """turned to where they correlate best"""
    depth: float


class Thumbnails:
    """Edges count alike however strong they are, so neither light nor people in front mislead much."""

    def __init__(self, renderer: Renderer, query: Query, spreads: Spreads) -> None:
        self._renderer, self._zoom_spread = renderer.for_thumbnails, spreads[0] / 2
        picture, self._camera = query.scaled(_SIDE)
        self._edges = edge_directions(picture)

    def likest(self, estimates: Sequence[Estimate]) -> list[Estimate]:
        """A few distinct poses of the camera, near those of the estimates that look most like the photo."""
        rng, scored = np.random.default_rng(0), self._ranked(estimates)
        for count in _NUDGES:
            nudged = [self._nudged(one, rng) for one in scored[:_LEADERS] * count]
            scored = sorted(scored + self._ranked(nudged), key=_falling)
        kept: list[Estimate] = []
        for score, estimate, _ in scored:
            if len(kept) == thresholds.SIFTED or score < thresholds.MIN_LIKENESS:
                break
            if all(estimate.site_from_body.distance_to(other.site_from_body) > _APART for other in kept):
                kept.append(estimate)
        return kept

    def _ranked(self, estimates: Sequence[Estimate]) -> list[Scored]:
        return sorted(in_parallel(self.score, estimates), key=_falling)

    def score(self, estimate: Estimate) -> Scored:
        fx, fy, cx, cy = estimate.intrinsics(self._camera)
        size = self._camera.width + 2 * _MARGIN, self._camera.height + 2 * _MARGIN
        pose = estimate.site_from_body
        frame = self._renderer.render(pose, Camera(*size, fx, fy, cx + _MARGIN, cy + _MARGIN), mask=False)
        score, across, down, depth = _best_shift(
            edge_directions(frame.colour, frame.depth), self._edges, frame.depth
        )
        turn = cv2.Rodrigues(np.array([(_MARGIN - down) / fy, (across - _MARGIN) / fx, 0]))[0]
        return Scored(score, Estimate(Pose(pose.rotation @ turn, pose.position), estimate.zoom), depth)

    def _nudged(self, one: Scored, rng: np.random.Generator) -> Estimate:
        """A pose nearby that faces the same point."""
        pose, zoom = one.estimate.site_from_body, rng.lognormal(0, self._zoom_spread)
        target = pose.apply((0, 0, one.depth))
        step = rng.normal(0, (_STEP * one.depth + 0.03) * np.array([1, 1, 0.5]))
        eye = target + zoom * (pose.position - target) + step
        ahead = pose.rotation.T @ (target - eye)
        turn = cv2.Rodrigues(np.array([-ahead[1] / ahead[2], ahead[0] / ahead[2], rng.normal(0, _ROLL)]))[0]
        return replace(
            one.estimate, site_from_body=Pose(pose.rotation @ turn, eye), zoom=one.estimate.zoom * zoom
        )


def _falling(one: Scored) -> float:
    return -one.score


@kernel
def _best_shift(render: Array, photo: Array, depth: Array) -> tuple[float, int, int, float]:
    """The best correlation of a photo's edges with a render's, its corner's x and y, and the depth."""
    best, best_x, best_y, (height, _, width) = 0.0, _MARGIN, _MARGIN, photo.shape
    own = np.sum(photo * photo) + 1e-3
    for y in range(2 * _MARGIN):
        product = square = simd.floats(0)
        for row in range(2 * height):
            products, squares = _row_sums(render, (2 * y + row) * render.shape[2], photo[row // 2, row % 2])
            product, square = product + products, square + squares
        scores = product / simd.sqrt(own * (square + 1e-3))
        if simd.highest(scores) > best:
            best = simd.highest(scores)
            best_x, best_y = simd.first_lane(simd.bits(scores == best)), y
    shown = depth[best_y : best_y + height : 4, best_x : best_x + width : 4]
    return best, best_x, best_y, (shown.sum() + 1) / (np.count_nonzero(shown) + 1)


@inlined
def _row_sums(render: Array, start: int, row: Array) -> tuple[simd.Vector, simd.Vector]:
    products = squares = simd.floats(0)
    for column in range(len(row)):
        values = simd.load(render, start + column)
        products, squares = muladd(values, row[column], products), muladd(values, values, squares)
    return products, squares

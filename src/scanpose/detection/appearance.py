"""Recognising exhibits wherever they are, by matching features with their portraits."""

from collections.abc import Iterator

import cv2
import numpy as np

from scanpose.detection.comparing import LEAST_SCORE, Expected, compare, overall_light
from scanpose.detection.detections import Detection
from scanpose.detection.templates import CORE, load_templates
from scanpose.formats.coco import Region
from scanpose.formats.photos.photo import reduced
from scanpose.geometry import Array
from scanpose.geometry.features import Features, FeatureTrees
from scanpose.sites import Site

_SIDE, _FEATURES, _NEIGHBOURS = 320, 500, 4
_RATIO, _TRIED, _TOLERANCE, _PART_SIDE = 0.85, 4, 4.0, 200
_LEAST_MATCHES, _CERTAIN_MATCHES = 5, 16


class Recogniser:
    def __init__(self, site: Site) -> None:
        self._exhibits = site.exhibits
        owned = [(index, one) for index, some in enumerate(load_templates(site)) for one in some]
        self._portraits = [(index, one) for index, one in owned if len(one.points) >= _LEAST_MATCHES]
        if self._portraits:
            counts = [len(one.points) for _, one in self._portraits]
            self._sources = np.repeat(np.arange(len(counts)), counts)
            self._owners = np.repeat([index for index, _ in self._portraits], counts)
            self._points = np.vstack([one.points for _, one in self._portraits])
            self._trees = FeatureTrees([one.descriptors for _, one in self._portraits])

    def recognise(self, photo: Array, focal: float, corners: Array | None = None) -> list[Detection]:
        """In the whole photo, or in a part with (4, 4) corners: their pixels, and their places square on."""
        found: dict[int, Detection] = {}
        for source, photo_from_portrait, matches in self._guesses(photo, corners) if self._portraits else []:
            if self._portraits[source][0] not in found and (
                one := self._confirm(photo, focal, source, photo_from_portrait, matches)
            ):
                found[one.index] = one
        return list(found.values())

    def _guesses(self, photo: Array, corners: Array | None) -> Iterator[tuple[int, Array, int]]:
        view, photo_from_view = _straightened(photo, corners)
        seen = Features.of(view, _FEATURES)
        if len(seen.keypoints) < _LEAST_MATCHES:
            return
        rows, distances = self._trees.nearest(seen.descriptors, _NEIGHBOURS)
        # A match must beat the best one of another exhibit, not another portrait of its own.
        others = self._owners[rows] != self._owners[rows[:, :1]]
        rival = np.where(others, distances, distances[:, -1:]).min(axis=1, keepdims=True)
        here, rank = np.nonzero(distances < _RATIO**2 * rival)
        pixels, rows = seen.pixels[here], rows[here, rank]
        votes = np.bincount(self._sources[rows], minlength=1)
        for source in np.argsort(-votes)[: min(_TRIED, (votes >= _LEAST_MATCHES).sum())].tolist():
            own = self._sources[rows] == source
            points = self._points[rows[own]]
            warp, kept = cv2.findHomography(points, pixels[own], cv2.USAC_DEFAULT, _TOLERANCE, maxIters=300)
            if warp is None or kept.sum() < 2 * _LEAST_MATCHES:
                # Too few to fix eight unknowns.
                similar, kept = cv2.estimateAffinePartial2D(
                    points, pixels[own], ransacReprojThreshold=2 * _TOLERANCE
                )
                warp = None if similar is None else np.vstack([similar, (0, 0, 1)])
            if (
                warp is not None
                and (matches := len(np.unique(points[kept[:, 0] > 0] // 4, axis=0))) >= _LEAST_MATCHES - 1
            ):
                yield source, photo_from_view @ warp, matches

    def _confirm(
        self, photo: Array, focal: float, source: int, warp: Array, matches: int
    ) -> Detection | None:
        (index, portrait), size = self._portraits[source], photo.shape[1::-1]
        colour, parts = cv2.imdecode(portrait.colour, cv2.IMREAD_COLOR_RGB), cv2.imdecode(portrait.parts, 0)
        assert colour is not None and parts is not None
        weight = warp[2] @ (parts.shape[1] / 2, parts.shape[0] / 2, 1)
        magnification = np.linalg.det(warp) / weight**3
        if not 0.005 < magnification < 100:
            return None
        colour = cv2.blur(colour, (max(1, round(magnification**-0.5)),) * 2)
        colour, parts = (
            cv2.warpPerspective(colour, warp, size),
            cv2.warpPerspective(parts, warp, size, flags=cv2.INTER_NEAREST),
        )
        region, core = Region.of(parts), Region.of((parts == CORE).view(np.uint8))
        if not region or not core:
            return None
        score, shown = compare(
            photo, Expected(colour, parts > 0, overall_light(photo, colour, parts > 0)), region, core
        )
        # Another day's light and a scan's own colours lower the score, but not the number of matches.
        certain = matches >= _CERTAIN_MATCHES and score > LEAST_SCORE / 4
        if not certain and (score < 1.5 * LEAST_SCORE or not shown):
            return None
        distance = float(focal * portrait.pixel / magnification**0.5)
        kept = shown if shown and score > 2 * LEAST_SCORE else region
        return Detection(
            self._exhibits[index], index, max(score, 0.6 * certain), kept, "appearance", distance
        )


def _straightened(photo: Array, corners: Array | None) -> tuple[Array, Array]:
    """A small view of the photo, and the matrix from its pixels to the photo's."""
    if corners is None:
        view = cv2.resize(
            photo, reduced((photo.shape[1], photo.shape[0]), _SIDE), interpolation=cv2.INTER_AREA
        )
        across, down = np.divide(photo.shape[1::-1], view.shape[1::-1])
        return view, np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    outline, (width, height) = corners[:, :2], np.ptp(corners[:, 2:], axis=0)
    scale = _PART_SIDE / max(width, height)
    warp = cv2.getPerspectiveTransform(
        (corners[:, 2:] * scale).astype(np.float32), outline.astype(np.float32)
    )
    size = max(round(width * scale), 8), max(round(height * scale), 8)
    larger = cv2.warpPerspective(
        photo,
        warp @ np.diag([0.5, 0.5, 1]),
        (2 * size[0], 2 * size[1]),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    return cv2.resize(larger, size, interpolation=cv2.INTER_AREA), warp

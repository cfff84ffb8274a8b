"""Recognising exhibits wherever they are, by matching features with their templates."""

from collections.abc import Iterator

import cv2
import numpy as np

from scanpose.detection.detections import Detection
from scanpose.detection.templates import CORE, load_templates
from scanpose.detection.verification import LEAST_SCORE, ReferenceImage, compare
from scanpose.formats.coco import Region
from scanpose.formats.photos.photo import reduced
from scanpose.geometry import Array
from scanpose.geometry.features import Features, FeatureTrees
from scanpose.sites import Site

_SIDE, _PART_SIDE = 320, 200  # pixels of a whole photo, and of a rectified part
_FEATURES, _NEIGHBOURS = 500, 4
_RATIO = 0.85  # of Lowe's ratio test
_TRIED = 4
_TOLERANCE = 4.0  # pixels
_LEAST_MATCHES, _CERTAIN_MATCHES = 5, 16


class TemplateMatcher:
    """Matches a photo's features with the templates, fits a homography, and verifies it pixel by pixel."""

    def __init__(self, site: Site) -> None:
        self._exhibits = site.exhibits
        owned = [(index, one) for index, some in enumerate(load_templates(site)) for one in some]
        self._templates = [(index, one) for index, one in owned if len(one.points) >= _LEAST_MATCHES]
        if self._templates:
            counts = [len(one.points) for _, one in self._templates]
            self._sources = np.repeat(np.arange(len(counts)), counts)
            self._owners = np.repeat([index for index, _ in self._templates], counts)
            self._points = np.vstack([one.points for _, one in self._templates])
            self._trees = FeatureTrees([one.descriptors for _, one in self._templates])

    def match(self, photo: Array, focal: float, corners: Array | None = None) -> list[Detection]:
        """Search the whole photo, or the part within `corners` as `projection.outline` gives them."""
        found: dict[int, Detection] = {}
        for source, warp, matches in self._hypotheses(photo, corners) if self._templates else []:
            index, _ = self._templates[source]
            if index not in found and (detection := self._verify(photo, focal, source, warp, matches)):
                found[index] = detection
        return list(found.values())

    def _hypotheses(self, photo: Array, corners: Array | None) -> Iterator[tuple[int, Array, int]]:
        view, photo_from_view = _rectified(photo, corners)
        seen = Features.of(view, _FEATURES)
        if len(seen.keypoints) < _LEAST_MATCHES:
            return
        rows, distances = self._trees.nearest(seen.descriptors, _NEIGHBOURS)
        # A match must beat the best one of another exhibit, not another template of its own.
        others = self._owners[rows] != self._owners[rows[:, :1]]
        rival = np.where(others, distances, distances[:, -1:]).min(axis=1, keepdims=True)
        here, rank = np.nonzero(distances < _RATIO**2 * rival)
        pixels, rows = seen.pixels[here], rows[here, rank]
        votes = np.bincount(self._sources[rows], minlength=1)
        for source in np.argsort(-votes)[: min(_TRIED, (votes >= _LEAST_MATCHES).sum())].tolist():
            own = self._sources[rows] == source
            points, targets = self._points[rows[own]], pixels[own]
            warp, kept = cv2.findHomography(points, targets, cv2.USAC_DEFAULT, _TOLERANCE, maxIters=300)
            if warp is None or kept.sum() < 2 * _LEAST_MATCHES:
                # Too few to fix eight unknowns.
                similar, kept = cv2.estimateAffinePartial2D(points, targets, None, cv2.RANSAC, 2 * _TOLERANCE)
                if similar is None:
                    continue
                warp = np.vstack([similar, (0, 0, 1)])
            matches = len(np.unique(points[kept[:, 0] > 0] // 4, axis=0))
            if matches >= _LEAST_MATCHES - 1:
                yield source, photo_from_view @ warp, matches

    def _verify(self, photo: Array, focal: float, source: int, warp: Array, matches: int) -> Detection | None:
        index, template = self._templates[source]
        colour = cv2.imdecode(template.colour, cv2.IMREAD_COLOR_RGB)
        parts = cv2.imdecode(template.parts, cv2.IMREAD_GRAYSCALE)
        assert colour is not None and parts is not None
        weight = warp[2] @ (parts.shape[1] / 2, parts.shape[0] / 2, 1)
        magnification = np.linalg.det(warp) / weight**3
        if not 0.005 < magnification < 100:
            return None
        colour = cv2.blur(colour, (max(1, round(magnification**-0.5)),) * 2)
        colour = cv2.warpPerspective(colour, warp, photo.shape[1::-1])
        parts = cv2.warpPerspective(parts, warp, photo.shape[1::-1], flags=cv2.INTER_NEAREST)
        region, core = Region.of(parts), Region.of((parts == CORE).view(np.uint8))
        if not region or not core:
            return None
        score, shown = compare(photo, ReferenceImage.of(photo, colour, parts > 0), region, core)
        # Another day's light and a scan's own colours lower the score, but not the number of matches.
        certain = matches >= _CERTAIN_MATCHES and score > LEAST_SCORE / 4
        if not certain and (score < 1.5 * LEAST_SCORE or not shown):
            return None
        distance = float(focal * template.pixel / magnification**0.5)
        kept = shown if shown and score > 2 * LEAST_SCORE else region
        score = max(score, 0.6 if certain else 0.0)
        return Detection(self._exhibits[index], index, score, kept, "appearance", distance)


def _rectified(photo: Array, corners: Array | None) -> tuple[Array, Array]:
    """Return a small frontal view of the photo or a part, and the matrix from its pixels to the photo's."""
    if corners is None:
        view = cv2.resize(photo, reduced(photo.shape[1::-1], _SIDE), interpolation=cv2.INTER_AREA)
        across, down = np.divide(photo.shape[1::-1], view.shape[1::-1])
        return view, np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    width, height = np.ptp(corners[:, 2:], axis=0)
    scale = _PART_SIDE / max(width, height)
    frontal = (corners[:, 2:] * scale).astype(np.float32)
    warp = cv2.getPerspectiveTransform(frontal, corners[:, :2].astype(np.float32))
    size = max(round(width * scale), 8), max(round(height * scale), 8)
    # Warping does not average, so it draws twice the size.
    finer, flags = warp @ np.diag([0.5, 0.5, 1]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    larger = cv2.warpPerspective(photo, finer, (2 * size[0], 2 * size[1]), flags=flags)
    return cv2.resize(larger, size, interpolation=cv2.INTER_AREA), warp

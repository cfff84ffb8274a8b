"""Making a rough pose exact by rendering and comparing, and judging how well the two then agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.localization import thresholds
from scanpose.localization.displacement import lie_on_a_wall, surroundings_differ
from scanpose.localization.fitting import PARAMETERS, Estimate, Fit, fit_pose
from scanpose.localization.query import Query
from scanpose.localization.reference import FoundPatches, Reference
from scanpose.rendering import Renderer

_ROUGH, _COARSE, _FINE = 3, 2, 1
"""Pyramid levels. Scans are blurrier than photos, so the full working size adds no precision."""
_TOLERANCES = {_ROUGH: (8, 5, 3, 2, 1.5), _COARSE: (6, 4, 2.5, 1.5, 1), _FINE: (4, 2.5, 1.5, 1, 1)}
_ZOOM_SCALES = {_ROUGH: 0.5, _COARSE: 0.35, _FINE: 0.25}
"""Patches err together, so fits overrate them, which would drown what is known of the focal length."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A refined pose, and how well its render agrees with the photo."""

    estimate: Estimate
    agreement: float
    """The share of the render's patches that are found where they belong, corners counting most.

    It is lowered where the photo has detail and the render has none.
    """
    corners: float
    """How many separate corners those are worth."""
    covariance: Array
    """(6, 6) of the body's turn and shift"""
    displaced: bool = False
    """whether only a picture or the like agrees, and its surroundings are another place's"""

    @property
    def evidence(self) -> float:
        """A few corners prove a pose only if nearly all of them agree."""
        return self.agreement * self.corners

    @property
    def error_m(self) -> float:
        return error_radius(self.covariance)

    @property
    def pose(self) -> Pose:
        return self.estimate.site_from_body

    @property
    def is_verified(self) -> bool:
        return self.agreement >= thresholds.MIN_AGREEMENT and self.evidence >= thresholds.MIN_EVIDENCE

    @property
    def is_convincing(self) -> bool:
        agrees = self.agreement > thresholds.CONVINCING_AGREEMENT
        return agrees and self.evidence > thresholds.CONVINCING_EVIDENCE

    def coincides_with(self, other: "Alignment") -> bool:
        """Whether the two settled in one place."""
        reach = np.clip(self.error_m + other.error_m, 0.2, 0.5)
        return bool(self.pose.distance_to(other.pose) < reach and self.pose.angle_to(other.pose) < 10)


def error_radius(covariance: Array) -> float:
    """The radius that holds the true position 95% of the time. Errors lie mostly along one axis."""
    return 1.96 * math.sqrt(np.trace(covariance[3:6, 3:6]))


def align(
    renderer: Renderer, queries: Sequence[Query], estimate: Estimate, zoom_spread: float, rough: bool
) -> Alignment:
    """Go on while the pose still moves and the agreement gives hope.

    A `rough` estimate is first aligned on large patches, which reach far but fall for large changes.
    """
    result = Alignment(estimate, 0.0, 0.0, np.eye(6))
    for attempt in range(thresholds.MAX_RENDERS):
        references = [Reference(renderer, query, estimate, _FINE) for query in queries]
        if rough and result.agreement < thresholds.LOCKED_AGREEMENT:
            estimate = _step(references, estimate, _ROUGH, zoom_spread)[0].estimate
        coarse_fit, coarse = _step(references, estimate, _COARSE, zoom_spread)
        estimate = coarse_fit.estimate
        if (
            attempt == 0
            and max(reference.drift(estimate) for reference in references) > 4 * thresholds.SETTLED_PIXELS
        ):
            continue
        fit, fine = _step(references, estimate, _FINE, zoom_spread)
        estimate, earlier = fit.estimate, result.agreement
        (coarse_share, _), (fine_share, corners) = _agreement(coarse_fit, coarse), _agreement(fit, fine)
        agreement = (coarse_share + fine_share) / 2
        result = Alignment(estimate, agreement, corners, _covariance(fit, agreement))
        if max(reference.drift(estimate) for reference in references) < thresholds.SETTLED_PIXELS:
            break
        stalled = agreement < max(thresholds.HOPELESS_AGREEMENT, thresholds.MIN_PROGRESS * earlier)
        if attempt and stalled and agreement < thresholds.HOPEFUL_AGREEMENT:
            break
    if result.agreement < thresholds.HOPELESS_AGREEMENT:
        return result
    unexplained = np.mean([reference.unexplained(_COARSE) for reference in references])
    displaced = len(references) == 1 and _is_displaced(references[0], fine[0], fit.errors[0])
    return replace(result, agreement=float(result.agreement * (1 - unexplained) ** 3), displaced=displaced)


def _step(
    references: Sequence[Reference], estimate: Estimate, level: int, zoom_spread: float
) -> tuple[Fit, list[FoundPatches]]:
    searches = [reference.match(estimate, level, thresholds.PATCHES) for reference in references]
    matches = [search.matches for search in searches]
    return fit_pose(estimate, matches, _TOLERANCES[level], zoom_spread * _ZOOM_SCALES[level]), searches


def _agreement(fit: Fit, searches: Sequence[FoundPatches]) -> tuple[float, float]:
    found = expected = 0.0
    for search, errors in zip(searches, fit.errors, strict=True):
        found += search.corners[search.agree(errors)].sum()
        expected += search.corners.sum()
    return found / (expected + 1), found


def _is_displaced(reference: Reference, search: FoundPatches, errors: Array) -> bool:
    agree, matches = search.agree(errors), search.matches
    return lie_on_a_wall(matches.points[agree], search.corners[agree]) and surroundings_differ(
        reference.query.colour, reference.colour, reference.depth, matches.pixels[agree]
    )


def _covariance(fit: Fit, agreement: float) -> Array:
    """A scan's faults move many patches together, and the more so the less it looks like the photo."""
    independent = np.linalg.inv(fit.information + 1e-3 * np.eye(PARAMETERS))[:6, :6]
    scale = thresholds.ERROR_SCALE / max(agreement, thresholds.HOPELESS_AGREEMENT)
    return np.asarray(independent * scale**2)

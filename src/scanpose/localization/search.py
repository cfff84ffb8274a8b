"""The search for every pose that fits a moment's photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array
from scanpose.localization.alignment import Alignment, align
from scanpose.localization.correspondences import Correspondences, match_landmarks
from scanpose.localization.fitting import Estimate
from scanpose.localization.maps import Map
from scanpose.localization.network import PICTURE_SIDE
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.rematching import Rematcher
from scanpose.localization.space import FreeSpace
from scanpose.rendering import Renderer

MIN_AGREEMENT = 0.14
MIN_EVIDENCE = 1.5
MAX_ERROR_M = 1.0
CONVINCING, CONVINCING_EVIDENCE = 0.4, 6.0
"""Less may be one poster or one kind of door that is in several places, so the search goes on."""
CLEAR_LEAD = 1.5
"""How many times better than another pose's the best one's odds of agreeing must be."""
RIVAL_SUPPORT = 0.4
"""Poses with less of a verified one's support are not tried."""
MIN_SUPPORT = 0.025
"""Of the photo's cells."""
MOST_CANDIDATES, MOST_HYPOTHESES = 8, 30
ROUGH_ERROR_M = 1.0
LANDMARK_TOLERANCE, REMATCH_TOLERANCE = 0.07, 0.03


class Effort(NamedTuple):
    sides: tuple[int, ...]
    """further sizes at which the network looks at the photo"""
    samples: int
    failures: int
    """how many poses may fail before the next effort begins"""
    rematch: bool


EFFORTS = (
    Effort((PICTURE_SIDE,), 300, 3, rematch=False),
    Effort((144, 224), 1000, 6, rematch=False),
    Effort((448,), 1000, 6, rematch=True),
)


@dataclass(frozen=True, eq=False)
class Search:
    site_map: Map
    renderer: Renderer
    space: FreeSpace
    queries: Sequence[Query]
    zoom_spread: float
    allows: Callable[[Array, float], bool]
    """whether a camera may be within so many metres of a position"""

    def verify(self, estimate: Estimate, *, rough: bool) -> Alignment | None:
        """The pose near `estimate` whose render agrees with the photos, if there is one."""
        result = align(self.renderer, self.queries, estimate, self.zoom_spread, rough)
        body = result.estimate.site_from_body
        if result.agreement < MIN_AGREEMENT or result.evidence < MIN_EVIDENCE or result.error_m > MAX_ERROR_M:
            return None
        cameras = [body.apply(query.body_from_camera.position) for query in self.queries]
        return result if self.allows(cameras[0], 0) and all(map(self.space.holds, cameras)) else None

    def run(self, efforts: Sequence[Effort] = EFFORTS) -> list[Alignment]:
        """The poses that fit about equally well, the best first. Only hard photos get the greater efforts."""
        found: list[Alignment] = []
        guesses: list[list[Correspondences]] = [[] for _ in self.queries]
        for effort in efforts:
            for query, looks in zip(self.queries, guesses, strict=True):
                looks += [match_landmarks(self.site_map, query, side) for side in effort.sides]
                pooled = Correspondences(*map(np.concatenate, zip(*looks, strict=True)))
                found = self._try_camera(query, pooled, effort, found)
                if found and found[0].agreement > CONVINCING and found[0].evidence > CONVINCING_EVIDENCE:
                    return contenders(found)
        return contenders(found)

    def _try_camera(
        self, query: Query, guesses: Correspondences, effort: Effort, found: list[Alignment]
    ) -> list[Alignment]:
        """Add what one camera's guesses lead to. All cameras verify it."""
        mount = query.body_from_camera
        hypotheses = Ransac(query, guesses, self.space, self.zoom_spread, LANDMARK_TOLERANCE)
        rematcher = (
            Rematcher(self.site_map.network.backbone, self.renderer, query) if effort.rematch else None
        )

        def rule_out(alignment: Alignment) -> float:
            """Leave only the guesses for rivals of a verified pose, and give the support that they need."""
            estimate = alignment.estimate.carrying(mount)
            support = hypotheses.support(estimate)
            hypotheses.exclude(estimate)
            return RIVAL_SUPPORT * support * min(1, alignment.agreement / CONVINCING)

        needed, failures = max([MIN_SUPPORT * len(guesses.pixels), *map(rule_out, found)]), 0
        for _ in range(MOST_HYPOTHESES):
            if failures == effort.failures or len(found) == MOST_CANDIDATES:
                break
            if not (hypothesis := hypotheses.take(effort.samples, needed)):
                break
            if not self.allows(hypothesis.site_from_body.position, ROUGH_ERROR_M):
                hypotheses.exclude(hypothesis)
                continue
            start = self._rematched(rematcher, query, hypothesis) if rematcher else hypothesis
            if start and (verified := self.verify(start.carrying(mount.inverse()), rough=not rematcher)):
                needed, found = max(needed, rule_out(verified)), distinct([*found, verified])
            else:
                failures += 1
            hypotheses.discount(hypothesis)
        return found

    def _rematched(self, rematcher: Rematcher, query: Query, estimate: Estimate) -> Estimate | None:
        if not (guesses := rematcher.guess(estimate)):
            return None
        hypotheses = Ransac(query, guesses, self.space, self.zoom_spread, REMATCH_TOLERANCE)
        return hypotheses.take(300, 0)


def distinct(alignments: Sequence[Alignment]) -> list[Alignment]:
    """The best of each group that settled in one place, the best first."""
    kept: list[Alignment] = []
    for alignment in sorted(alignments, key=lambda alignment: -alignment.agreement):
        pose = alignment.estimate.site_from_body
        if not any(
            pose.distance_to(other.estimate.site_from_body)
            < np.clip(other.error_m + alignment.error_m, 0.2, 0.5)
            and pose.angle_to(other.estimate.site_from_body) < 10
            for other in kept
        ):
            kept.append(alignment)
    return kept


def contenders(alignments: Sequence[Alignment]) -> list[Alignment]:
    """The best alignment, and those elsewhere that it does not clearly beat."""
    ranked = distinct(alignments)
    odds = [alignment.agreement / (1.1 - alignment.agreement) for alignment in ranked]
    close = [alignment for alignment, own in zip(ranked, odds, strict=True) if own * CLEAR_LEAD > odds[0]]
    return [alignment for alignment in close if not alignment.displaced] or close

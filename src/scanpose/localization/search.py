"""The search for every pose that fits a moment's photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Array
from scanpose.localization import thresholds
from scanpose.localization.alignment import Alignment, align
from scanpose.localization.correspondences import Correspondences, match_landmarks
from scanpose.localization.fitting import Estimate
from scanpose.localization.maps import Map
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.rematching import Rematcher
from scanpose.localization.space import FreeSpace
from scanpose.rendering import Renderer


@dataclass(frozen=True, eq=False)
class Search:
    """Hypothesise and verify, for the queries of one camera or rig."""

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
        body = result.pose
        if not result.is_verified or result.error_m > thresholds.MAX_ERROR_M:
            return None
        cameras = [body.apply(query.body_from_camera.position) for query in self.queries]
        return result if self.allows(cameras[0], 0) and all(map(self.space.holds, cameras)) else None

    def run(self, stages: Sequence[thresholds.SearchStage] = thresholds.SEARCH_STAGES) -> list[Alignment]:
        """The poses that fit about equally well, the best first. Only hard photos get the later stages."""
        found: list[Alignment] = []
        matches: list[list[Correspondences]] = [[] for _ in self.queries]
        for stage in stages:
            for query, looks in zip(self.queries, matches, strict=True):
                looks += [match_landmarks(self.site_map, query, side) for side in stage.sides]
                pooled = Correspondences(*map(np.concatenate, zip(*looks, strict=True)))
                found = self._try_camera(query, pooled, stage, found)
                if found and found[0].is_convincing:
                    return best_alignments(found)
        return best_alignments(found)

    def _try_camera(
        self, query: Query, matches: Correspondences, stage: thresholds.SearchStage, found: list[Alignment]
    ) -> list[Alignment]:
        """Add what one camera's matches lead to. All cameras verify it."""
        mount = query.body_from_camera
        ransac = Ransac(query, matches, self.space, self.zoom_spread, thresholds.LANDMARK_TOLERANCE)
        rematcher = Rematcher(self.site_map.extractor, self.renderer, query) if stage.rematch else None

        def rule_out(alignment: Alignment) -> float:
            """Leave only the matches for rivals of a verified pose, and give the support that they need."""
            estimate = alignment.estimate.carrying(mount)
            support = ransac.support(estimate)
            ransac.exclude(estimate)
            confidence = min(1, alignment.agreement / thresholds.CONVINCING_AGREEMENT)
            return thresholds.RIVAL_SUPPORT * support * confidence

        needed, failures = max([thresholds.MIN_SUPPORT * len(matches.pixels), *map(rule_out, found)]), 0
        for _ in range(thresholds.MAX_HYPOTHESES):
            if failures == stage.failures or len(found) == thresholds.MAX_CANDIDATES:
                break
            if not (hypothesis := ransac.next_pose(stage.samples, needed)):
                break
            if not self.allows(hypothesis.site_from_body.position, thresholds.ROUGH_ERROR_M):
                ransac.exclude(hypothesis)
                continue
            start = self._rematched(rematcher, query, hypothesis) if rematcher else hypothesis
            if start and (verified := self.verify(start.carrying(mount.inverse()), rough=not rematcher)):
                needed, found = max(needed, rule_out(verified)), distinct([*found, verified])
            else:
                failures += 1
            ransac.downweight(hypothesis)
        return found

    def _rematched(self, rematcher: Rematcher, query: Query, estimate: Estimate) -> Estimate | None:
        if not (matches := rematcher.match(estimate)):
            return None
        ransac = Ransac(query, matches, self.space, self.zoom_spread, thresholds.REMATCH_TOLERANCE)
        return ransac.next_pose(300, 0)


def distinct(alignments: Sequence[Alignment]) -> list[Alignment]:
    """The best of each group that settled in one place, the best first."""
    kept: list[Alignment] = []
    for alignment in sorted(alignments, key=lambda alignment: -alignment.agreement):
        if not any(map(alignment.coincides_with, kept)):
            kept.append(alignment)
    return kept


def best_alignments(alignments: Sequence[Alignment]) -> list[Alignment]:
    """The best alignment, and those elsewhere that it does not clearly beat."""
    ranked = distinct(alignments)
    odds = [alignment.agreement / (1.1 - alignment.agreement) for alignment in ranked]
    close = [one for one, own in zip(ranked, odds, strict=True) if own * thresholds.CLEAR_LEAD > odds[0]]
    return [alignment for alignment in close if not alignment.displaced] or close

"""The search for every pose that fits the photos of one time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.localization import reasons, thresholds
from scanpose.localization.alignment import Alignment, align
from scanpose.localization.correspondences import Correspondences, match_landmarks
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.maps import Map
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.rematching import Rematcher
from scanpose.localization.space import FreeSpace
from scanpose.localization.voting import close_up_poses, look_alike_poses
from scanpose.rendering import Renderer

_Views = dict[Query, list[Correspondences]]
"""The views that propose poses, each with its matches so far. The queries themselves verify them."""


@dataclass(eq=False)
class Search:
    """Hypothesise and verify, for the queries of one camera or rig."""

    site_map: Map
    renderer: Renderer
    space: FreeSpace
    queries: Sequence[Query]
    spreads: Spreads
    any_roll: bool
    """whether the photo may be turned, since no mount says which way is up"""
    allows: Callable[[Array, float], bool]
    """whether a camera may be within so many metres of a position"""
    found: list[Alignment] = field(default_factory=list)
    """the verified poses so far, one for each place, the best first"""
    refused: list[Alignment] = field(default_factory=list)
    objection: str | None = None
    """the reason why poses that were verified do not count"""

    def verify(self, estimate: Estimate, *, rough: bool) -> Alignment | None:
        """The pose near `estimate` whose render agrees with the photos, if there is one."""
        result = align(self.renderer, self.queries, estimate, self.spreads, rough)
        cameras = [result.pose.apply(query.body_from_camera.position) for query in self.queries]
        is_precise = result.is_verified and result.error_m <= thresholds.MAX_ERROR_M
        if is_precise and self.allows(cameras[0], 0) and all(map(self.space.holds, cameras)):
            self.found = distinct([*self.found, result])
            return result
        self.refused.append(result)
        return None

    def run(self, thorough: bool = True) -> list[Alignment]:
        """The poses that fit about equally well, the best first. Only hard photos get the later steps."""
        views: _Views = {query: [] for query in self.queries}
        self._solve_pnp(views, thresholds.FIRST_LOOK)
        if self.any_roll and not self._is_settled():
            views = self._try_rolls(views)
        if thorough and not self._is_settled():
            self._solve_pnp(views, thresholds.SECOND_LOOK)
        if thorough and not self._is_settled():
            self._try_close_ups(views)
        if thorough and not self._is_settled():
            self._solve_pnp(views, thresholds.LAST_LOOK)
        if self.any_roll and self._is_mirrored():
            return self._object(reasons.MIRRORED)
        return self.cross_check()

    def cross_check(self) -> list[Alignment]:
        """The best of the poses found, once their look-alikes and the calibration have been tried."""
        if self._try_look_alikes() and self.found[0].agreement < thresholds.AGREEMENT_AMONG_REPEATS:
            return self._object(reasons.LOOK_ALIKES)
        if self.found and (zoom := self._calibration_error(self.found[0])):
            return self._object(reasons.WRONG_CAMERA.format(zoom))
        return best_alignments(self.found)[: thresholds.MAX_CANDIDATES]

    def _object(self, reason: str) -> list[Alignment]:
        self.objection, self.refused, self.found = reason, self.found + self.refused, []
        return []

    def _calibration_error(self, best: Alignment) -> float | None:
        """The factor by which the focal length should change, if a calibration clearly does not fit."""
        if self.spreads != thresholds.CALIBRATED or abs(math.log(best.best_zoom)) < thresholds.MISFIT_ZOOM:
            return None
        free = align(self.renderer, self.queries, best.estimate, (thresholds.UNKNOWN[0], 0), rough=True)
        is_other = abs(math.log(free.estimate.zoom)) > thresholds.MISFIT_ZOOM
        is_better = free.is_convincing and free.odds > thresholds.MISFIT_GAIN * best.odds
        return free.estimate.zoom if is_other and is_better else None

    def _try_look_alikes(self) -> bool:
        """Try the places that look like the best one, which the photo may favour wrongly. Are there any?"""
        tried: list[Alignment] = []
        repeats = len(self.found) > 1
        while self.found and not any(map(self.found[0].coincides_with, tried)) and len(tried) < 3:
            tried.append(best := self.found[0])
            poses = look_alike_poses(self.site_map, self.renderer, self.queries[0], best)
            allowed = [pose for pose in poses if self.allows(pose.position, thresholds.ROUGH_ERROR_M)]
            for pose in list(filter(self._is_new, allowed))[: thresholds.LOOK_ALIKES]:
                repeats = True
                self.verify(replace(best.estimate, site_from_body=pose), rough=True)
        return repeats

    def _is_mirrored(self) -> bool:
        """Whether the photo fits better with left and right swapped, as a selfie camera's does."""
        if len(self.queries) > 1 or (self.found and self.found[0].agreement > thresholds.MIRROR_AGREEMENT):
            return False
        mirrored = self.queries[0].mirrored()
        if self._familiarity([mirrored]) < 0.8 * self._familiarity(self.queries):
            return False
        other = replace(self, queries=[mirrored], found=[], refused=[])
        other._solve_pnp({mirrored: []}, thresholds.FIRST_LOOK)
        return bool(other.found) and best_alignments(other.found + self.found) == best_alignments(other.found)

    def _is_new(self, pose: Pose) -> bool:
        return not any(_is_near(pose, one.pose, 0.4) for one in self.found)

    def _keeps_failing(self, start: Estimate) -> bool:
        return sum(_is_near(start.site_from_body, one.pose, 0.15) for one in self.refused) >= 3

    def _is_settled(self) -> bool:
        return bool(self.found) and self.found[0].is_convincing

    def _solve_pnp(self, views: _Views, stage: thresholds.SearchStage) -> None:
        for view, matches in views.items():
            matches += [match_landmarks(self.site_map, view, side) for side in stage.sides]
            self._try_matches(view, Correspondences.pooled(matches), stage)
            if self._is_settled():
                break

    def _try_matches(self, view: Query, matches: Correspondences, stage: thresholds.SearchStage) -> None:
        """Verify the poses that RANSAC finds in one view's matches, until enough have failed."""
        mount = view.body_from_camera
        ransac = Ransac(view, matches, self.space, self.spreads, thresholds.LANDMARK_TOLERANCE)

        def rule_out(alignment: Alignment) -> float:
            """Leave only the matches for rivals of a verified pose, and give the support that they need."""
            estimate = alignment.estimate.carrying(mount)
            support = ransac.support(estimate)
            ransac.exclude(estimate)
            confidence = min(1, alignment.agreement / thresholds.CONVINCING_AGREEMENT)
            return thresholds.RIVAL_SUPPORT * support * confidence

        needed, failures = max([stage.support * len(matches.pixels), *map(rule_out, self.found)]), 0
        for _ in range(thresholds.MAX_HYPOTHESES):
            if failures == stage.failures or len(self.found) >= thresholds.MAX_CANDIDATES:
                break
            if not (hypothesis := ransac.next_pose(stage.samples, needed)):
                break
            if not self.allows(hypothesis.site_from_body.position, thresholds.ROUGH_ERROR_M):
                ransac.exclude(hypothesis)
                continue
            start = hypothesis.carrying(mount.inverse())
            if not self._keeps_failing(start) and (verified := self.verify(start, rough=True)):
                needed = max(needed, rule_out(verified))
            else:
                failures += 1
            ransac.downweight(hypothesis)

    def _try_rolls(self, upright: _Views) -> _Views:
        """Try the two rolls that the map recognises best, and give the views that later steps should use."""
        rolled = [[query.rolled(degrees) for query in self.queries] for degrees in range(45, 360, 45)]
        usual, chosen = self._familiarity(self.queries), upright
        gains = [self._familiarity(queries) / usual for queries in rolled]
        for rank, roll in enumerate(np.argsort(gains)[::-1][:2]):
            if gains[roll] < 1:
                break
            views: _Views = {view: [] for view in rolled[roll]}
            earlier = self.found[:1]
            self._solve_pnp(views, thresholds.FIRST_LOOK)
            if self.found[:1] != earlier:
                return views
            if rank == 0 and not self.found and gains[roll] > thresholds.ROLL_LEAD:
                chosen = views
        return chosen

    def _familiarity(self, views: Sequence[Query]) -> float:
        """How many cells the map recognises at a glance, times how many of them one pose explains."""
        total = 1e-6
        for view in views:
            matches = match_landmarks(self.site_map, view, thresholds.GLANCE_SIDE)
            ransac = Ransac(view, matches, self.space, self.spreads, thresholds.LANDMARK_TOLERANCE)
            if estimate := ransac.next_pose(thresholds.GLANCE_SAMPLES, 0):
                total += float(matches.probabilities.sum()) * ransac.support(estimate)
        return total

    def _try_close_ups(self, views: _Views) -> None:
        """Vote for what the photo shows, and match it densely to a view of each place."""
        for view, matches in views.items():
            neutral, mount = view.neutralised(), view.body_from_camera
            matches += [match_landmarks(self.site_map, neutral, side) for side in thresholds.CLOSE_UP_SIDES]
            pooled = Correspondences.pooled(matches)
            rematcher = Rematcher(self.site_map.extractor, self.renderer, self.space, view, self.spreads)
            starts = [Estimate(pose) for pose in close_up_poses(view.camera, pooled, self.space, view.height)]
            ransac = Ransac(view, pooled, self.space, self.spreads, thresholds.LANDMARK_TOLERANCE)
            starts += filter(None, [ransac.next_pose(thresholds.SECOND_LOOK.samples, 0)])
            for start in starts:
                estimate = rematcher.improve(start)
                if estimate and not self._keeps_failing(estimate := estimate.carrying(mount.inverse())):
                    self.verify(estimate, rough=True)
                if self._is_settled():
                    return


def _is_near(pose: Pose, other: Pose, metres: float) -> bool:
    return pose.distance_to(other) < metres and pose.angle_to(other) < 50 * metres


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
    close = [one for one in ranked if one.odds * thresholds.CLEAR_LEAD > ranked[0].odds]
    return [alignment for alignment in close if not alignment.displaced] or close

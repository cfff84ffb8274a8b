"""The search for every pose that fits the photos of one time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scanpose.geometry import Pose
from scanpose.localization import reasons, thresholds
from scanpose.localization.alignment import Alignment, align
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.look_alikes import is_near, look_alike_poses, repeated_poses
from scanpose.localization.maps import Map
from scanpose.localization.proposals import Proposer
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.space import FreeSpace
from scanpose.rendering import Renderer
from scanpose.runtime.threads import in_parallel

_Views = list[Proposer]
"""The views that propose poses, at the roll that is being tried. The queries themselves verify them."""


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
    allows: Callable[[Pose, float], bool]
    """whether the prior lets the body be within so many metres of a pose"""
    found: list[Alignment] = field(default_factory=list)
    """the verified poses so far, one for each place, the best first"""
    refused: list[Alignment] = field(default_factory=list)
    objection: str | None = None
    """the reason why poses that were verified do not count"""
    tilt: float | None = None
    """the degrees by which a convincing pose was off the measured gravity"""

    def with_only(self, query: Query) -> "Search":
        """A new search for the same body, by one photo."""
        return replace(self, queries=[query], found=[], refused=[], objection=None, tilt=None)

    def verify(self, estimate: Estimate, *, rough: bool) -> Alignment | None:
        """The pose near `estimate` whose render agrees with the photos, if there is one."""
        return self._admit(align(self.renderer, self.queries, estimate, self.spreads, rough))

    def _verify_all(self, estimates: Sequence[Estimate]) -> None:
        for result in in_parallel(
            lambda one: align(self.renderer, self.queries, one, self.spreads, True), estimates
        ):
            self._admit(result)

    def _admit(self, result: Alignment) -> Alignment | None:
        if result.is_verified and result.error_m <= thresholds.MAX_ERROR_M:
            if self._is_possible(result.pose):
                self.found = distinct([*self.found, result])
                return result
            if result.is_convincing and self._has_room(result.pose):
                self.tilt = self.queries[0].tilt(result.pose)
        self.refused.append(result)
        return None

    def _is_possible(self, pose: Pose) -> bool:
        return self._has_room(pose) and self.queries[0].tilt(pose) <= thresholds.GRAVITY_DEGREES

    def _has_room(self, pose: Pose) -> bool:
        """Whether the prior allows the body there, and its cameras are in free space."""
        cameras = [pose.apply(query.body_from_camera.position) for query in self.queries]
        return self.allows(pose, 0) and all(map(self.space.holds, cameras))

    def wins_narrowly(self, best: Alignment) -> bool:
        """Whether a weak pose is hardly likelier than one elsewhere, which may have been refused.

        Of two identical doors, noise can put one just above the verifier's threshold and one just below.
        """
        return not best.is_convincing and any(
            rival.log_odds > best.log_odds - thresholds.NARROW_LOG_ODDS
            and rival.pose.distance_to(best.pose) - rival.error_m - best.error_m
            > thresholds.LOOK_ALIKE_DISTANCE
            and self._is_possible(rival.pose)
            for rival in self.found + self.refused
        )

    def run(self, thorough: bool = True) -> list[Alignment]:
        """The poses that fit about equally well, the best first. Only hard photos get the later steps."""
        views = self._views([query.upright() for query in self.queries])
        self._solve_pnp(views, thresholds.FIRST_LOOK)
        if self.any_roll and not self._is_settled():
            views = self._try_rolls(views)
        if thorough and not self._is_settled():
            self._solve_pnp(views, thresholds.SECOND_LOOK)
        if thorough and not self._is_settled():
            self._sift(views)
        if thorough and not self.found:
            self._solve_pnp(views, thresholds.LAST_LOOK)
        if self.any_roll and self._is_mirrored(views):
            return self._object(reasons.MIRRORED)
        return self.cross_check()

    def cross_check(self) -> list[Alignment]:
        """The best of the poses found, once their look-alikes and the calibration have been tried."""
        if self._try_look_alikes() and self.found[0].agreement < thresholds.AGREEMENT_AMONG_REPEATS:
            return self._object(reasons.LOOK_ALIKES)
        if self.found and (zoom := self._check_calibration()):
            return self._object(reasons.WRONG_CAMERA.format(zoom))
        return best_alignments(self.found)[: thresholds.MAX_CANDIDATES]

    def _object(self, reason: str) -> list[Alignment]:
        self.objection, self.refused, self.found = reason, self.found + self.refused, []
        return []

    def _check_calibration(self) -> float | None:
        """The factor by which the focal length should change, if a calibration clearly does not fit.

        If another only fits somewhat better, the best pose's error grows to allow for it.
        """
        best = self.found[0]
        if (
            self.spreads != thresholds.CALIBRATED
            or abs(math.log(best.best_zoom)) < thresholds.MISFIT_ZOOM / 2
        ):
            return None
        free = align(self.renderer, self.queries, best.estimate, (thresholds.UNKNOWN[0], 0), rough=True)
        if abs(math.log(free.estimate.zoom)) < thresholds.MISFIT_ZOOM or free.odds < best.odds:
            return None
        if free.is_convincing and free.odds > thresholds.MISFIT_GAIN * best.odds:
            return free.estimate.zoom
        self.found[0] = best.widened(free.pose)
        return free.estimate.zoom if self.found[0].error_m > thresholds.MAX_ERROR_M else None

    def _try_look_alikes(self) -> bool:
        """Try the places that look like the best one, which the photo may favour wrongly. Does it repeat?"""
        tried: list[Alignment] = []
        has_copies = False
        while self.found and not any(map(self.found[0].coincides_with, tried)) and len(tried) < 3:
            tried.append(best := self.found[0])
            copies, alike = self._look_alikes(best)
            copies = self._untried(copies, [])
            rivals = copies + self._untried(alike, copies)
            self._verify_all([replace(best.estimate, site_from_body=pose) for pose in rivals])
            has_copies |= bool(copies)
        return has_copies or len(self.found) > 1

    def _look_alikes(self, best: Alignment) -> tuple[list[Pose], list[Pose]]:
        """Exact copies of the best pose's place, and rough ones."""
        arguments = self.site_map, self.renderer, self.queries, best
        # Corners find only copies on the same level, of what is near and has corners of its own.
        is_sure = best.log_odds > thresholds.SURE_LOG_ODDS and best.depth < thresholds.SURE_DEPTH
        if is_sure and not best.plane and self.site_map.is_one_storey:
            return repeated_poses(*arguments), []
        copies, alike = in_parallel(lambda find: find(*arguments), [repeated_poses, look_alike_poses])
        return copies, alike

    def _untried(self, poses: list[Pose], planned: list[Pose]) -> list[Pose]:
        known = planned + [one.pose for one in self.found]
        new = [pose for pose in poses if not any(is_near(pose, other, 0.4) for other in known)]
        allowed = [pose for pose in new if self.allows(pose, thresholds.ROUGH_ERROR_M)]
        return allowed[: thresholds.LOOK_ALIKES]

    def _is_mirrored(self, views: _Views) -> bool:
        """Whether the photo fits better with left and right swapped, as a selfie camera's does."""
        # A wall seen from behind is its own mirror image, and agrees as well.
        is_behind = bool(self.found and self.found[0].plane and self._is_astray(self.found[0]))
        agrees = self.found and self.found[0].agreement > thresholds.MIRROR_AGREEMENT
        if len(self.queries) > 1 or (agrees and not is_behind):
            return False
        mirrored = self._views([views[0].query.mirrored()])
        swapped, usual = in_parallel(_familiarity, [mirrored, views])
        if swapped < (thresholds.MIRROR_FAMILIARITY if self.found else thresholds.ROLL_LEAD) * usual:
            return False
        other = self.with_only(self.queries[0].mirrored())
        other._solve_pnp(mirrored, thresholds.FIRST_LOOK)
        if not other.found:
            return False
        if is_behind and not self._is_astray(other.found[0]):
            return True
        return best_alignments(other.found + self.found) == best_alignments(other.found)

    def _is_astray(self, alignment: Alignment) -> bool:
        return math.hypot(*self.space.offsets(alignment.pose.position)[:2]) > thresholds.ASTRAY_M

    def _keeps_failing(self, start: Estimate) -> bool:
        return sum(is_near(start.site_from_body, one.pose, 0.15) for one in self.refused) >= 3

    def _is_settled(self) -> bool:
        return bool(self.found) and self.found[0].is_convincing

    def _views(self, queries: Sequence[Query]) -> _Views:
        return [Proposer(query, self.site_map, self.space, self.spreads) for query in queries]

    def _solve_pnp(self, views: _Views, stage: thresholds.SearchStage) -> None:
        for view in views:
            self._try_poses(view.ransac(stage.looks), view.query.body_from_camera, stage)
            if self._is_settled():
                break

    def _try_poses(self, ransac: Ransac, mount: Pose, stage: thresholds.SearchStage) -> None:
        """Verify the poses that RANSAC finds in one view's matches, until enough have failed."""

        def rule_out(alignment: Alignment) -> float:
            """Leave only the matches for rivals of a verified pose, and give the support that they need."""
            estimate = alignment.estimate.carrying(mount)
            support = ransac.support(estimate)
            ransac.exclude(estimate)
            confidence = min(1, alignment.agreement / thresholds.GOOD_AGREEMENT)
            return thresholds.RIVAL_SUPPORT * support * confidence

        needed, failures = max([stage.support * ransac.cells, *map(rule_out, self.found)]), 0
        for _ in range(thresholds.MAX_HYPOTHESES):
            if failures == stage.failures or len(self.found) >= thresholds.MAX_CANDIDATES:
                break
            if not (hypothesis := ransac.next_pose(stage.samples, needed)):
                break
            start = hypothesis.carrying(mount.inverse())
            if not self.allows(start.site_from_body, thresholds.ROUGH_ERROR_M):
                ransac.exclude(hypothesis)
                continue
            if not self._keeps_failing(start) and (verified := self.verify(start, rough=True)):
                needed = max(needed, rule_out(verified))
            else:
                failures += 1
            ransac.downweight(hypothesis)

    def _try_rolls(self, upright: _Views) -> _Views:
        """Try the two rolls that the map recognises best, and give the views that later steps should use."""
        small = [query.shrunk(thresholds.ROLLED_SIDE) for query in self.queries]
        rolled = [self._views([one.rolled(roll) for one in small]) for roll in self.queries[0].likely_rolls()]
        usual, *others = in_parallel(_familiarity, [upright, *rolled])
        gains, chosen = np.divide(others, usual), upright
        for rank, roll in enumerate(np.argsort(gains)[::-1][:2]):
            if gains[roll] < 1:
                break
            earlier = self.found[:1]
            self._solve_pnp(rolled[roll], thresholds.FIRST_LOOK)
            if self.found[:1] != earlier:
                return rolled[roll]
            if rank == 0 and not self.found and gains[roll] > thresholds.ROLL_LEAD:
                chosen = rolled[roll]
        return chosen

    def _sift(self, views: _Views) -> None:
        for view in views:
            starts = [one.carrying(view.query.body_from_camera.inverse()) for one in view.sift(self.renderer)]
            for some in starts[:1], starts[1:]:
                self._verify_all([start for start in some if not self._keeps_failing(start)])
                if self._is_settled():
                    return


def _familiarity(views: _Views) -> float:
    return 1e-6 + sum(view.familiarity() for view in views)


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

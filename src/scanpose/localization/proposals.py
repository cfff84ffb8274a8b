"""The rough poses that one view of a photo suggests."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from scanpose.localization import thresholds
from scanpose.localization.correspondences import Correspondences, match_landmarks
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.guesses import guess_poses
from scanpose.localization.maps import Map
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.space import FreeSpace
from scanpose.localization.thresholds import Look
from scanpose.localization.thumbnails import Thumbnails
from scanpose.rendering import Renderer
from scanpose.runtime.threads import in_parallel


@dataclass(eq=False)
class Proposer:
    """Its poses are those of the query's camera. The network takes each look only once."""

    query: Query
    site_map: Map
    space: FreeSpace
    spreads: Spreads
    _matches: dict[Look, Correspondences] = field(default_factory=dict, init=False)
    _familiarity: float | None = field(default=None, init=False)

    def matches(self, looks: Sequence[Look]) -> list[Correspondences]:
        new = [look for look in looks if look not in self._matches]
        found = in_parallel(partial(match_landmarks, self.site_map, self.query), new)
        self._matches.update(zip(new, found, strict=True))
        return [self._matches[look] for look in looks]

    def ransac(self, looks: Sequence[Look]) -> Ransac:
        return Ransac(self.query, Correspondences.pooled(self.matches(looks)), self.space, self.spreads)

    def familiarity(self) -> float:
        """How many cells the map recognises at a glance, times how many of them one pose explains."""
        # Python 3.11's `cached_property` has one lock for all instances, so glances would take turns.
        if self._familiarity is None:
            looks, samples, *_ = thresholds.GLANCE
            estimate = (ransac := self.ransac(looks)).next_pose(samples, 0)
            support = ransac.support(estimate) if estimate else 0
            self._familiarity = float(self.matches(looks)[0].probabilities.sum()) * support
        return self._familiarity

    def sift(self, renderer: Renderer) -> list[Estimate]:
        """The few of many rough poses whose thumbnails look most like the photo, the likest first."""
        looks, samples, *_ = thresholds.SECOND_LOOK
        matches = self.matches([*looks, thresholds.CLOSE_UP])

        def guessed() -> list[Estimate]:
            guesses = guess_poses(self.query, matches, self.space, self.spreads)
            return list(itertools.islice(guesses, thresholds.GUESSES))

        def solved() -> list[Estimate]:
            return self.ransac(looks).several_poses(samples, thresholds.GUESSES // 4)

        starts = list(itertools.chain(*in_parallel(lambda source: source(), [guessed, solved])))
        return Thumbnails(renderer, self.query, self.spreads).likest(starts)

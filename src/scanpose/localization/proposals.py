"""The rough poses that one view of a photo suggests."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from scanpose.localization import thresholds
from scanpose.localization.correspondences import Correspondences, match_landmarks, network_side
from scanpose.localization.fitting import Estimate, Spreads
from scanpose.localization.guesses import guess_poses
from scanpose.localization.maps import Map
from scanpose.localization.query import Query
from scanpose.localization.ransac import Ransac
from scanpose.localization.space import FreeSpace
from scanpose.localization.thumbnails import Thumbnails
from scanpose.rendering import Renderer
from scanpose.runtime.threads import spread


@dataclass(eq=False)
class Proposer:
    """Its poses are those of the query's camera. The network looks at each size only once."""

    query: Query
    site_map: Map
    space: FreeSpace
    spreads: Spreads
    _looks: dict[int, Correspondences] = field(default_factory=dict, init=False)
    _familiarity: float | None = field(default=None, init=False)

    def matches(self, sides: Sequence[int]) -> Correspondences:
        """From the photo at each of these sizes."""
        wanted = sorted({network_side(self.query, side) for side in sides}, reverse=True)
        new = [side for side in wanted if side not in self._looks]
        self._looks.update(
            zip(new, spread(partial(match_landmarks, self.site_map, self.query), new), strict=True)
        )
        return Correspondences.pooled([self._looks[side] for side in wanted])

    def ransac(self, sides: Sequence[int]) -> Ransac:
        return Ransac(self.query, self.matches(sides), self.space, self.spreads)

    def familiarity(self) -> float:
        """How many cells the map recognises at a glance, times how many of them one pose explains."""
        # Python 3.11's `cached_property` has one lock for all instances, so glances would take turns.
        if self._familiarity is None:
            sides, samples, *_ = thresholds.GLANCE
            estimate = (ransac := self.ransac(sides)).next_pose(samples, 0)
            support = ransac.support(estimate) if estimate else 0
            self._familiarity = float(self.matches(sides).probabilities.sum()) * support
        return self._familiarity

    def sift(self, renderer: Renderer) -> list[Estimate]:
        """The few of many rough poses whose thumbnails look most like the photo, the likest first."""
        sides = thresholds.SECOND_LOOK.sides

        def guessed() -> list[Estimate]:
            neutral = match_landmarks(self.site_map, self.query.neutralised(), thresholds.CLOSE_UP_SIDE)
            matches = Correspondences.pooled([self.matches(sides), neutral])
            guesses = guess_poses(self.query, matches, self.space, self.spreads)
            return list(itertools.islice(guesses, thresholds.GUESSES))

        def solved() -> list[Estimate]:
            return self.ransac(sides).several_poses(thresholds.SECOND_LOOK.samples, thresholds.GUESSES // 4)

        self.matches(sides)
        starts = list(itertools.chain(*spread(lambda source: source(), [guessed, solved])))
        return Thumbnails(renderer, self.query, self.spreads).likest(starts)

"""Following a camera or a vehicle from frame to frame."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization.alignment import Alignment
from scanpose.localization.fitting import Estimate
from scanpose.localization.kalman import Motion
from scanpose.localization.localizer import Localizer, as_shots
from scanpose.localization.locations import Location, Prior, Shot
from scanpose.localization.search import CONVINCING, EFFORTS, Search, contenders
from scanpose.runtime.errors import ScanposeError

MOST_PREDICTED_ERROR_M = 1.5
_FORGET_ERROR_M = 5.0
_SUDDEN_DROP = 0.6
"""Agreement under this share of the recent level may be a slip to a wrong pose."""
_FOCALS_TO_SETTLE = 5
_PRIOR_SECONDS, _WALKING_SPEED = 5.0, 1.5
_REST_SECONDS = 0.15
"""After the greatest effort fails, the next frames get only the least, since they look much the same."""


class Tracker:
    """One for each camera or vehicle. Many trackers can share a localizer.

    Where the start is ambiguous it follows every candidate, until the way rules out all but one.
    `prior` is where the start is; it lapses once a pose is found, or after five seconds.
    """

    def __init__(self, localizer: Localizer, *, prior: Prior | None = None) -> None:
        self.localizer, self._prior = localizer, prior
        self._motions: list[Motion] = []
        self._agreement = 0.0
        self._time: float | None = None
        self._elapsed = 0.0
        self._gave_up_at = -math.inf
        self._odometry: Pose | None = None
        self._focals: deque[Camera] = deque(maxlen=30)

    def track(
        self,
        photo: Array | Sequence[Shot],
        camera: Camera | None = None,
        *,
        time: float,
        odometry: Pose | None = None,
    ) -> Location:
        """Locate the next frame, taken at `time` seconds.

        `odometry` is the vehicle's pose in its own drifting frame, x forward and z up. A camera with no
        mount is taken to face forward from the point that the vehicle turns about.
        """
        given = as_shots(photo, camera)
        shots = [self._with_learnt_focal(given[0]), *given[1:]]
        self._advance(time, odometry, shots[0])
        alignments = self._find(self.localizer.search(shots, self._present_prior()), time)
        if not alignments:
            return self._bridge(shots[0])
        if alignments[0].displaced:
            bridged = self._bridge(shots[0])
            return bridged if bridged.pose else self.localizer.answer(shots, alignments)
        self._motions = [self._follow(alignment) for alignment in alignments]
        self._agreement += (0.3 if self._agreement else 1) * (alignments[0].agreement - self._agreement)
        self._prior = None
        if len(alignments) > 1:
            return self.localizer.answer(shots, alignments)
        filtered = Estimate(self._motions[0].pose, alignments[0].estimate.zoom)
        location = self.localizer.answer(shots, [replace(alignments[0], estimate=filtered)])
        if given[0].camera is None:
            self._focals.append(location.candidates[0].camera)
        return location

    def _present_prior(self) -> Prior | None:
        if self._prior is None or self._elapsed > _PRIOR_SECONDS:
            return None
        return self._prior.widened(_WALKING_SPEED * self._elapsed)

    def _with_learnt_focal(self, shot: Shot) -> Shot:
        """One frame says little about an unknown focal length, but the median of many does."""
        known = [camera for camera in self._focals if (camera.height, camera.width) == shot.pixels.shape[:2]]
        if shot.camera or len(known) < _FOCALS_TO_SETTLE:
            return shot
        focal = statistics.median(camera.fx for camera in known)
        return replace(shot, camera=replace(known[0], fx=focal, fy=focal), exact_focal=False)

    def _advance(self, time: float, odometry: Pose | None, shot: Shot) -> None:
        seconds = time - (time if self._time is None else self._time)
        if not math.isfinite(time) or seconds < 0:
            raise ScanposeError(
                f"A frame at {time} s cannot follow one at {self._time} s. Give frames in order."
            )
        if odometry and self._odometry:
            step = self._odometry.inverse() @ odometry
            forward = np.array((1, 0, 0) if shot.vehicle_from_camera else (0, 0, 1))
            motions = [motion.drive(step, forward, seconds) for motion in self._motions]
        else:
            motions = [motion.coast(seconds) for motion in self._motions]
        self._motions = motions if all(motion.error_m < _FORGET_ERROR_M for motion in motions) else []
        self._time, self._odometry, self._elapsed = time, odometry, self._elapsed + seconds

    def _find(self, search: Search, time: float) -> list[Alignment]:
        """Start from the predictions, and search the whole site only when they leave doubt."""
        attempts = [search.verify(Estimate(motion.pose), rough=True) for motion in self._motions]
        followed = contenders([one for one in attempts if one and not one.displaced and self._origin(one)])
        # A last survivor is checked against the whole site, in case the true place was never among them.
        survivor = len(followed) == 1 < len(self._motions)
        if followed and not survivor and followed[0].agreement > _SUDDEN_DROP * self._agreement:
            return followed
        resting = time < self._gave_up_at + _REST_SECONDS
        found = contenders([*followed, *search.run(EFFORTS[:1] if resting else EFFORTS)])
        if not found and not resting:
            self._gave_up_at = time
        if survivor:
            return found
        if reachable := [alignment for alignment in found if self._origin(alignment)]:
            return reachable
        # A weak match far away is likelier a look-alike than a jump.
        needed = min(CONVINCING, self._agreement / 2) if self._motions else 0
        return found if found and found[0].agreement >= needed else []

    def _origin(self, alignment: Alignment) -> Motion | None:
        """The nearest prediction that could have led to a pose."""
        pose = alignment.estimate.site_from_body
        origins = [motion for motion in self._motions if motion.could_reach(pose, alignment.covariance)]
        return min(origins, key=lambda motion: motion.pose.distance_to(pose), default=None)

    def _follow(self, alignment: Alignment) -> Motion:
        origin, measured = self._origin(alignment), (alignment.estimate.site_from_body, alignment.covariance)
        filtered = origin.corrected(*measured) if origin else None
        # A filter that would pull a verified pose away has been misled, as by a slipping wheel.
        if (
            filtered
            and filtered.pose.distance_to(measured[0]) < alignment.error_m / 2
            and filtered.pose.angle_to(measured[0]) < 0.5
        ):
            return filtered
        return Motion.starting_at(*measured)

    def _bridge(self, shot: Shot) -> Location:
        if len(self._motions) != 1 or self._motions[0].error_m > MOST_PREDICTED_ERROR_M:
            return Location("lost")
        motion = self._motions[0]
        return Location("predicted", motion.pose, motion.error_m, self.localizer.place(motion.pose, shot))

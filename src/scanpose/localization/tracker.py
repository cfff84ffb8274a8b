"""Following a camera or a vehicle from frame to frame."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization import thresholds
from scanpose.localization.alignment import Alignment
from scanpose.localization.fitting import Estimate
from scanpose.localization.kalman import KalmanState
from scanpose.localization.localizer import Localizer
from scanpose.localization.locations import Location, Prior
from scanpose.localization.search import Search, best_alignments
from scanpose.photos.shots import Shot, as_shots
from scanpose.runtime.errors import ScanposeError


class Tracker:
    """Follows one camera or vehicle from frame to frame, with a Kalman filter.

    Where the start is ambiguous it follows every candidate, until the way rules out all but one.

    Args:
        localizer: Of the site. Many trackers can share one.
        prior: Where the start is. It lapses once a pose is found, or after five seconds.

    Example:
        >>> tracker = Tracker(Localizer("gallery"))
        >>> poses = [tracker.track(pixels, camera, time=n / 30).pose for n, pixels in enumerate(frames)]
    """

    def __init__(self, localizer: Localizer, *, prior: Prior | None = None) -> None:
        self.localizer, self._prior = localizer, prior
        self._states: list[KalmanState] = []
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
        """Locate the next frame.

        Args:
            photo: An upright (H, W, 3) uint8 RGB array, or the shots that a rig took at one time.
            camera: The array's calibration. None has the focal length estimated, and then remembered.
            time: When it was taken, in seconds. Times may not decrease.
            odometry: The vehicle's pose in its own drifting frame, x forward and z up. A camera with no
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
        self._states = [self._follow(alignment) for alignment in alignments]
        self._agreement += (0.3 if self._agreement else 1) * (alignments[0].agreement - self._agreement)
        self._prior = None
        if len(alignments) > 1:
            return self.localizer.answer(shots, alignments)
        filtered = Estimate(self._states[0].pose, alignments[0].estimate.zoom)
        location = self.localizer.answer(shots, [replace(alignments[0], estimate=filtered)])
        if given[0].camera is None:
            self._focals.append(location.candidates[0].camera)
        return location

    def _present_prior(self) -> Prior | None:
        if self._prior is None or self._elapsed > thresholds.PRIOR_SECONDS:
            return None
        return self._prior.widened(thresholds.WALKING_SPEED * self._elapsed)

    def _with_learnt_focal(self, shot: Shot) -> Shot:
        """One frame says little about an unknown focal length, but the median of many does."""
        known = [camera for camera in self._focals if (camera.height, camera.width) == shot.pixels.shape[:2]]
        if shot.camera or len(known) < thresholds.FOCALS_TO_SETTLE:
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
            states = [state.predict_from_odometry(step, forward, seconds) for state in self._states]
        else:
            states = [state.predict(seconds) for state in self._states]
        self._states = states if all(state.error_m < thresholds.FORGET_ERROR_M for state in states) else []
        self._time, self._odometry, self._elapsed = time, odometry, self._elapsed + seconds

    def _find(self, search: Search, time: float) -> list[Alignment]:
        """Start from the predictions, and search the whole site only when they leave doubt."""
        attempts = [search.verify(Estimate(state.pose), rough=True) for state in self._states]
        plausible = [one for one in attempts if one and not one.displaced and self._origin(one)]
        followed = best_alignments(plausible)
        # A last survivor is checked against the whole site, in case the true place was never among them.
        survivor = len(followed) == 1 < len(self._states)
        if followed and not survivor and followed[0].agreement > thresholds.SUDDEN_DROP * self._agreement:
            return followed
        resting = time < self._gave_up_at + thresholds.REST_SECONDS
        stages = thresholds.SEARCH_STAGES[:1] if resting else thresholds.SEARCH_STAGES
        found = best_alignments([*followed, *search.run(stages)])
        if not found and not resting:
            self._gave_up_at = time
        if survivor:
            return found
        if reachable := [alignment for alignment in found if self._origin(alignment)]:
            return reachable
        # A weak match far away is likelier a look-alike than a jump.
        needed = min(thresholds.CONVINCING_AGREEMENT, self._agreement / 2) if self._states else 0
        return found if found and found[0].agreement >= needed else []

    def _origin(self, alignment: Alignment) -> KalmanState | None:
        """The nearest prediction that could have led to a pose."""
        pose = alignment.pose
        origins = [state for state in self._states if state.could_reach(pose, alignment.covariance)]
        return min(origins, key=lambda state: state.pose.distance_to(pose), default=None)

    def _follow(self, alignment: Alignment) -> KalmanState:
        origin, measured = self._origin(alignment), (alignment.pose, alignment.covariance)
        filtered = origin.updated(*measured) if origin else None
        # A filter that would pull a verified pose away has been misled, as by a slipping wheel.
        if (
            filtered
            and filtered.pose.distance_to(measured[0]) < alignment.error_m / 2
            and filtered.pose.angle_to(measured[0]) < 0.5
        ):
            return filtered
        return KalmanState.starting_at(*measured)

    def _bridge(self, shot: Shot) -> Location:
        if len(self._states) != 1 or self._states[0].error_m > thresholds.MAX_PREDICTED_ERROR_M:
            return Location("lost")
        state = self._states[0]
        return Location("predicted", state.pose, state.error_m, self.localizer.place(state.pose, shot))

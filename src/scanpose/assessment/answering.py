"""Putting a trial's frames to a method."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from scanpose.assessment.trials import Trial
from scanpose.formats.poses import PoseTable
from scanpose.localization import Location
from scanpose.methods import Method, TrackingOptions

WHOLE = "site"
"""The area that a method knows unless a trial says otherwise."""
_UNSMOOTHED = TrackingOptions(window=1)


def answer_trial(trial: Trial, method_for: Callable[[str], Method]) -> PoseTable:
    """A row for each frame, with its latency. `method_for` gives the method as it knows one area."""
    areas = trial.maps or [WHOLE] * len(trial.truth)
    methods = {area: method_for(area) for area in sorted(set(areas))}
    times, odometry = np.asarray(trial.truth.times), trial.odometry

    def answer_clip(rows: list[int]) -> list[tuple[Location, float]]:
        method, answers = methods[areas[rows[0]]], []
        state = method.start_track(_UNSMOOTHED)
        for row in rows:
            shots, start = trial.shots(row), time.perf_counter()
            if trial.tracked:
                location = method.track(
                    state, shots, times[row], odometry.pose(time=times[row]) if odometry else None
                )
            else:
                location = method.locate(shots)
            answers.append((location, 1e3 * (time.perf_counter() - start)))
        return answers

    clips = methods[areas[0]].map(answer_clip, trial.groups())
    locations, latencies = zip(*(answer for clip in clips for answer in clip), strict=True)
    columns: dict[str, Any] = {
        "latency_ms": latencies,
        "status": [location.status for location in locations],
        "error_m": [location.error_m for location in locations],
    }
    return PoseTable.from_poses([location.pose for location in locations], trial.truth.images, None, columns)

"""The worst frames of an assessment, and why each failed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from scanpose.assessment.outcomes import Outcome
from scanpose.assessment.scenery import detail_of
from scanpose.assessment.trials import Trial
from scanpose.geometry import Array, Camera
from scanpose.simulation.scenario import Scenario
from scanpose.sites import Site


@dataclass(frozen=True, eq=False)
class Failure:
    picture: Array
    trial: Trial
    status: str
    error: float | None
    room: str | None
    cause: str


def worst_frames(outcome: Outcome, count: int) -> list[Failure]:
    """Wrong answers before refusals, and from each trial in turn."""
    ranked = []
    for trial, evaluation in outcome.evaluations.items():
        badness = np.nan_to_num(evaluation.position_errors, nan=1.0)
        rows = [
            row
            for row in np.argsort(-badness, kind="stable")[:count].tolist()
            if not evaluation.within()[row]
        ]
        step = 1 if trial.section in ("survey", "real") else 4
        ranked += [(step * (turn + 1), -badness[row], row, trial) for turn, row in enumerate(rows)]
    failures = []
    for _, _, row, trial in sorted(ranked, key=lambda one: one[:3])[:count]:
        evaluation, picture = outcome.evaluations[trial], trial.shots(row)[0].pixels
        error, status = float(evaluation.position_errors[row]), str(evaluation.statuses[row])
        room = trial.truth.columns.get("room", [None] * (row + 1))[row]
        cause = _cause(outcome.site, trial, row, picture, status, error)
        small = cv2.resize(
            picture, (320, round(320 * len(picture) / picture.shape[1])), interpolation=cv2.INTER_AREA
        )
        failures.append(Failure(small, trial, status, None if math.isnan(error) else error, room, cause))
    return failures


def _cause(site: Site, trial: Trial, row: int, picture: Array, status: str, error: float) -> str:
    shot, pose, frames = trial.shots(row)[0], trial.truth.pose(row), trial.frames
    assert pose is not None and shot.camera is not None
    pose, width = pose @ shot.vehicle_from_camera if shot.vehicle_from_camera else pose, shot.camera.width
    probe = Camera.from_focal(64, 48, shot.camera.fx * 64 / width)
    scanned = site.renderer.render(pose, probe, mask=False)
    changed = streak = 0.0
    if isinstance(frames, Scenario):
        spec = frames.frame_spec(row * len(frames.cameras))
        changed = float(
            np.mean(
                np.abs(
                    frames.frame_renderer.photograph(spec._replace(camera=probe, velocity=np.zeros(6))).depth
                    - scanned.depth
                )
                > 0.1
            )
        )
        streak = math.hypot(*spec.velocity[:3]) * frames.options.conditions.exposure_seconds * shot.camera.fx
    causes = {
        "Little of the view was scanned": np.mean(scanned.depth > 0) < 0.4,
        "Much of the view has changed or is hidden": changed > 0.3,
        "Too little detail": detail_of(scanned.colour) < 0.06,
        "Motion blur": streak > width / 50,
        "Very close to a surface": np.median(scanned.depth) < 1,
        "Looks like another place": status == "ambiguous" or error > 2,
        "Surfaces are far away": np.median(scanned.depth) > 12,
        "The method is not precise enough": error > 0,
    }
    return next((cause for cause, applies in causes.items() if applies), "No clear cause")

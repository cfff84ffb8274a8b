"""The worst frames of an assessment, and why each failed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from scanpose.assessment.results import MethodResults
from scanpose.assessment.trials import Trial
from scanpose.assessment.view_samples import edge_density, probe_camera
from scanpose.geometry import Array
from scanpose.photos.shots import Shot
from scanpose.simulation.frame_renderer import EXPOSURE_SECONDS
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


def worst_frames(results: MethodResults, count: int) -> list[Failure]:
    """Pick the worst frames from each trial in turn, wrong answers before refusals."""
    ranked = []
    for trial, evaluation in results.evaluations.items():
        badness = np.nan_to_num(evaluation.position_errors, nan=1.0)
        worst = np.argsort(-badness, kind="stable")[:count]
        rows = worst[~evaluation.within()[worst]].tolist()
        step = 1 if trial.section in ("survey", "real") else 4
        ranked += [(step * (turn + 1), -badness[row], row, trial) for turn, row in enumerate(rows)]
    failures = []
    for _, _, row, trial in sorted(ranked, key=lambda one: one[:3])[:count]:
        evaluation, shot = results.evaluations[trial], trial.shots(row)[0]
        error, status = float(evaluation.position_errors[row]), str(evaluation.statuses[row])
        room = trial.truth.columns["room"][row] if "room" in trial.truth.columns else None
        cause = _cause(results.site, trial, row, shot, status, error)
        height = round(320 * len(shot.pixels) / shot.pixels.shape[1])
        small = cv2.resize(shot.pixels, (320, height), interpolation=cv2.INTER_AREA)
        failures.append(Failure(small, trial, status, None if math.isnan(error) else error, room, cause))
    return failures


def _cause(site: Site, trial: Trial, row: int, shot: Shot, status: str, error: float) -> str:
    pose, frames = trial.truth.pose(row), trial.frames
    assert pose is not None and shot.camera is not None
    probe = probe_camera(shot.camera)
    scanned = site.renderer.render(pose @ shot.body_from_camera, probe, mask=False)
    changed = streak = 0.0
    if isinstance(frames, Scenario):
        spec = frames.frame_spec(row * len(frames.cameras))
        sharp = frames.frame_renderer.photograph(spec._replace(camera=probe, velocity=np.zeros(6)))
        changed = float(np.mean(np.abs(sharp.depth - scanned.depth) > 0.1))
        seconds = frames.options.conditions.motion_blur * EXPOSURE_SECONDS
        streak = math.hypot(*spec.velocity[:3]) * seconds * shot.camera.fx
    causes = {
        "Could be in several places": status == "ambiguous",
        "Little of the view was scanned": np.mean(scanned.depth > 0) < 0.4,
        "Much of the view has changed or is hidden": changed > 0.3,
        "Too little detail": edge_density(scanned.colour) < 0.06,
        "Motion blur": streak > shot.camera.width / 50,
        "Very close to a surface": np.median(scanned.depth) < 1,
        "Surfaces are far away": np.median(scanned.depth) > 12,
        "Looks like another place": error > 1,
        "The method is not precise enough": error > 0,
    }
    return next((cause for cause, applies in causes.items() if applies), "No clear cause")

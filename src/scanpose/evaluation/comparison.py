"""The errors of each frame."""

import os

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.evaluation.matching import MISSING, NamedTable, match_rows
from scanpose.evaluation.nearness import lower_bounds
from scanpose.evaluation.results import Evaluation
from scanpose.formats.folders import PathLike
from scanpose.formats.poses import PoseTable
from scanpose.formats.trajectories import read_trajectory
from scanpose.geometry import Array
from scanpose.geometry.arrays import wrapped
from scanpose.geometry.axes import upright
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

_REFUSALS = ("lost", "ambiguous", "unreadable")
_STEEP = np.sin(np.radians(80))


def evaluate(
    truth: PoseTable | PathLike,
    estimate: PoseTable | PathLike,
    *,
    time_tolerance: float = 0.01,
    train: PoseTable | PathLike | None = None,
    up: str = "z",
) -> Evaluation:
    """Compare two sets of poses, matched by image name or else by nearest time, with no alignment.

    Args:
        truth: The true poses: a pose table, trajectory or dataset.
        estimate: The poses to judge, in the same frame.
        time_tolerance: The most seconds between two rows that are matched by time.
        train: Training poses, which add the least error that retrieval among them could have.
        up: The poses' vertical axis.

    Returns:
        The errors of each true pose.
    """
    if not 0 <= time_tolerance < np.inf:
        raise ScanposeError(f"A tolerance cannot be {time_tolerance:g}. Give seconds, such as 0.01.")
    true_side, side = _side(truth, "the truth", up), _side(estimate, "the estimate", up)
    frames = np.flatnonzero(true_side.table.has_pose)
    if not len(frames):
        raise ScanposeError(f"{true_side.label} has no poses. Give the true poses first, then the estimate.")
    if len(frames) < len(true_side.table) and side.table.has_pose.all():
        log.warning(
            f"{true_side.label} has rows with no pose, which are left out. If it is the estimate, the "
            "figures flatter it: give the truth first."
        )
    rows, matched_by = match_rows(true_side, side, time_tolerance)
    rows = rows[frames]
    true = true_side.table.select(frames)
    answers = _answers(side.table, rows, true)
    located = answers.has_pose
    heading_errors, rotation_errors = np.full((2, len(frames)), np.nan)
    if located.any():
        true_rotations = Rotation.from_quat(true.wxyz[located], scalar_first=True)
        rotations = Rotation.from_quat(answers.wxyz[located], scalar_first=True)
        turns = rotations * true_rotations.inv()
        heading_errors[located] = _heading_errors(true_rotations, rotations, turns)
        rotation_errors[located] = np.degrees(turns.magnitude())
    offsets = answers.positions - true.positions
    bounds = []
    if train is not None:
        trained = _side(train, "the training poses", up).table
        bounds = lower_bounds(trained.select(np.flatnonzero(trained.has_pose)), true)
    return Evaluation(
        truth=true,
        estimate=answers,
        matched_by=matched_by,
        unmatched=len(side.table) - int(np.count_nonzero(rows != MISSING)),
        planar_errors=np.linalg.norm(offsets[:, :2], axis=1),
        position_errors=np.linalg.norm(offsets, axis=1),
        heading_errors=heading_errors,
        rotation_errors=rotation_errors,
        lower_bounds=bounds,
    )


def _side(given: PoseTable | PathLike, role: str, up: str) -> NamedTable:
    table = given if isinstance(given, PoseTable) else read_trajectory(given)
    label = role if isinstance(given, PoseTable) else os.fspath(given)
    return NamedTable(table if up == "z" else table.moved(upright(up)), label)


def _answers(estimate: PoseTable, rows: Array, truth: PoseTable) -> PoseTable:
    """The estimate row for row with the truth, each with a status, and with no pose where it refused."""
    columns = {
        name: [None if row == MISSING else cells[row] for row in rows.tolist()]
        for name, cells in estimate.columns.items()
    }
    positions, wxyz, posed = estimate.positions[rows], estimate.wxyz[rows], estimate.has_pose[rows]
    stated = columns.get("status", [None] * len(rows))
    columns["status"] = [
        "missing" if row == MISSING else _status(status, has_pose)
        for row, status, has_pose in zip(rows.tolist(), stated, posed.tolist(), strict=True)
    ]
    refused = np.isin(np.array(columns["status"]), ("missing", *_REFUSALS))
    positions[refused] = wxyz[refused] = np.nan
    return PoseTable(positions, wxyz, truth.images, truth.times, columns)


def _status(stated: str | None, has_pose: bool) -> str:
    if has_pose:
        return stated or "ok"
    return "lost" if stated in (None, "ok", "predicted") else str(stated)


def _heading_errors(true: Rotation, estimated: Rotation, turns: Rotation) -> Array:
    """Degrees between the viewing directions, seen from above."""
    a, b = true.as_matrix()[:, :, 2], estimated.as_matrix()[:, :, 2]
    turn = np.arctan2(b[:, 1], b[:, 0]) - np.arctan2(a[:, 1], a[:, 0])
    # A camera that faces the ceiling or the floor has no such direction: take its turn about the vertical.
    _, _, z, w = turns.as_quat().T
    turn = np.where(np.abs(a[:, 2]) > _STEEP, 2 * np.arctan2(z, w), turn)
    return np.asarray(np.abs(wrapped(np.degrees(turn))))

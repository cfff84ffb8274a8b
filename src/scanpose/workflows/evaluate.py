"""Judging poses or detections."""

from pathlib import Path
from typing import TYPE_CHECKING

from scanpose import evaluation
from scanpose.evaluation import Evaluation
from scanpose.formats.folders import PathLike
from scanpose.formats.poses import PoseTable
from scanpose.runtime.errors import ScanposeError

if TYPE_CHECKING:
    from scanpose.evaluation.detections import DetectionScores


def evaluate(
    truth: PoseTable | PathLike,
    estimate: PoseTable | PathLike,
    *,
    report: PathLike | None = None,
    site: PathLike | None = None,
    train: PoseTable | PathLike | None = None,
    time_tolerance: float = 0.01,
    up: str = "z",
) -> "Evaluation | DetectionScores":
    """Compare poses with true ones, or the detections in a `.json` file with a dataset or a COCO file."""
    if (
        not isinstance(truth, PoseTable)
        and not isinstance(estimate, PoseTable)
        and Path(estimate).suffix.lower() == ".json"
    ):
        from scanpose.evaluation.detections import evaluate_detections

        if report or site or train:
            raise ScanposeError("`report`, `site` and `train` are for poses. Leave them out for detections.")
        return evaluate_detections(truth, estimate)
    result = evaluation.evaluate(truth, estimate, time_tolerance=time_tolerance, train=train, up=up)
    if report:
        from scanpose.formats.datasets import MANIFEST
        from scanpose.reports import write_report

        frames = None if isinstance(truth, PoseTable) or not Path(truth, MANIFEST).is_file() else truth
        write_report(report, result, site=site, dataset=frames)
    return result

"""The datasets of an assessment on disk, for methods that learn from one or that live outside Python."""

import os
import re
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from scanpose.assessment.answering import WHOLE, answer_trial
from scanpose.assessment.properties import TrialDesign
from scanpose.assessment.trials import Trial
from scanpose.evaluation import evaluate
from scanpose.formats.cameras.posed import write_photo_set
from scanpose.formats.datasets import Dataset
from scanpose.formats.poses import PoseTable
from scanpose.formats.subsets import write_subset
from scanpose.formats.tables import write_table
from scanpose.formats.trajectories import read_trajectory
from scanpose.geometry import Pose
from scanpose.methods import BuildOptions, Method
from scanpose.simulation.recording import record
from scanpose.simulation.scenario import Scenario

TASKS = "tasks.csv"


class Workspace:
    def __init__(self, design: TrialDesign, folder: Path) -> None:
        self._design, self.folder, self._datasets = design, folder, dict[str, Dataset]()

    def training(self, area: str) -> Dataset:
        folder = self.folder / "train" / area
        if area in self._datasets:
            return self._datasets[area]
        if area == WHOLE:
            record(self._design.training, folder)
        else:
            whole = self.training(WHOLE)
            shutil.rmtree(folder, ignore_errors=True)
            write_subset(
                whole, np.flatnonzero(self._design.views.areas(whole.poses.positions) == area), folder
            )
        return self._datasets.setdefault(area, Dataset.open(folder))

    def views_of(self, area: str) -> list[Pose]:
        """Camera poses from all over an area."""
        views = self._design.views
        areas = views.areas(np.array([pose.position for pose in views.poses]))
        return [pose for pose, own in zip(views.poses, areas, strict=True) if own == area]

    def test(self, trial: Trial) -> Path:
        folder = self.folder / "tests" / trial.key
        if isinstance(trial.frames, Scenario):
            record(trial.frames, folder)
        elif not (folder / "truth.csv").is_file():
            write_photo_set(folder / "truth.csv", trial.frames, lambda picture: picture)
        return folder


class InProcess:
    """Puts each trial to a method, of which a copy is prepared for each area."""

    def __init__(self, method: Method, workspace: Workspace, options: BuildOptions) -> None:
        method.require("locate")
        if "dataset" not in method.takes:  # It cannot learn here, so it must have been built.
            method.load()
        self.name = method.name

        @cache
        def method_for(area: str) -> Method:
            views = None if area == WHOLE else workspace.views_of(area)
            return method.for_area(lambda: replace(options, datasets=[workspace.training(area)]), views)

        self._method_for = method_for

    def answer(self, trial: Trial) -> PoseTable:
        return answer_trial(trial, self._method_for)


class TaskFiles:
    """Writes each trial as a task, and reads its answers once they are there."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        self.name = re.sub(r"[^\w-]", "_", name) or "files"
        self._workspace, self._answers = workspace, workspace.folder / "answers" / self.name
        self._tasks: list[list[str]] = []
        self.unanswered = 0

    def answer(self, trial: Trial) -> PoseTable | None:
        test, tables, names = self._workspace.test(trial), {}, trial.truth.images or []
        for area in sorted(set(trial.maps or [WHOLE])):
            answers = self._answers / (f"{trial.key}-{area}.csv" if trial.maps else f"{trial.key}.csv")
            paths = self._workspace.training(area).path, test, answers
            self._tasks.append(
                [
                    *(Path(os.path.relpath(path, self._answers)).as_posix() for path in paths),
                    str(trial.tracked).lower(),
                ]
            )
            if answers.is_file():
                tables[area] = read_trajectory(answers)
            else:
                self.unanswered += 1
        write_table(self._answers / TASKS, ["train", "test", "answers", "in_sequence"], self._tasks)
        if len(tables) < len(set(trial.maps or [WHOLE])):
            return None
        if not trial.maps:
            return tables[WHOLE]
        each = {area: evaluate(trial.truth, table).estimate for area, table in tables.items()}
        return PoseTable.from_poses([each[area].pose(row) for row, area in enumerate(trial.maps)], names)

    @property
    def task_list(self) -> Path:
        return self._answers / TASKS


Answerer = InProcess | TaskFiles

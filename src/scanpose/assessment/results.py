"""A method's results on the trials: verdicts, and comparisons with controls."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from scanpose.assessment.trials import Trial
from scanpose.evaluation import Evaluation
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation.scenario import Scenario
from scanpose.sites import Room, Site
from scanpose.sites.cells import cells_of

RECALL = "share_within_25cm_5deg"
WELL_TESTED_SHARE = 0.5
"""A verdict for less of a room's floor than this is flagged."""
_FEWEST_FRAMES = 10
_NEAR_METRES = 2.0
_TABLE_TWO = {
    "Generalize open area": ("generalization", "open area", -1),
    "Generalize rack area": ("generalization", "rack area", -1),
    "Cross": ("generalization", "cross", -1),
    "Small scale": ("scaling", "small", -1),
    "Large scale": ("scaling", "large", -1),
    "Volatile": ("volatility", "changes", 2),
    "Ambiguity": ("ambiguity", "repeated", -1),
    "Forklift motion": ("motion", "forklift", 1),
}


@dataclass(frozen=True)
class Requirement:
    """The highest CE95 in metres over the located frames, and the least share of frames `available`."""

    ce95: float
    available: float

    def __post_init__(self) -> None:
        if not (0 < self.ce95 < math.inf and 0 <= self.available <= 1):
            raise ScanposeError(
                "Give `ce95` in metres, such as 0.3, and `available` as a share, such as 0.99."
            )

    def verdict(self, figures: dict[str, Any]) -> str:
        if figures["frames"] < _FEWEST_FRAMES:
            return "untested"
        precise = figures["ce95"] is not None and figures["ce95"] <= self.ce95
        return "go" if precise and figures["share_located"] >= self.available else "no-go"


@dataclass(eq=False)
class MethodResults:
    """One method's evaluation on each trial, and the report's figures from those."""

    name: str
    site: Site
    requirement: Requirement
    evaluations: dict[Trial, Evaluation] = field(default_factory=dict)

    def of(self, section: str) -> Evaluation | None:
        """Return the evaluation of a section with one trial, `survey` or `real`, if that was run."""
        return next((one for trial, one in self.evaluations.items() if trial.section == section), None)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """This method's part of `report.json`."""
        survey, trials = self.of("survey"), [self._row(trial) for trial in self.evaluations]
        rooms = self._rooms(survey) if survey else []
        verdicts = {room["verdict"] for room in rooms}
        apart = {
            name: [row for row in trials if row["section"] == name] for name in ("survey", "real", "mounts")
        }
        ranked = sorted(apart["mounts"], key=lambda row: (-row[RECALL], row["ce95"] or math.inf))
        table = []
        for title, (section, scenario, which) in _TABLE_TWO.items():
            if rows := [row for row in trials if (row["section"], row["scenario"]) == (section, scenario)]:
                table.append(rows[which] | {"title": title})
        return {
            "passed": "go" in verdicts and "no-go" not in verdicts,
            "rooms": rooms,
            "survey": next(iter(apart["survey"]), None),
            "predicted_recall": self._predicted_recall(rooms),
            "real": next(iter(apart["real"]), None),
            "table_two": table,
            "properties": [row for row in trials if row["section"] not in apart],
            "mounts": [row | {"rank": rank} for rank, row in enumerate(ranked, 1)],
        }

    def _rooms(self, survey: Evaluation) -> list[dict[str, Any]]:
        rooms, visited = [], survey.rooms()
        for room in self.site.rooms:
            rows = visited.get(room.id, np.zeros(0, int))
            figures = survey.headline(rows)
            figures["intervals"] = survey.select(rows).intervals() if len(rows) else {}
            row: dict[str, Any] = {"id": room.id, "name": room.title}
            row["verdict"] = self.requirement.verdict(figures)
            row["share_of_floor"] = self._share_of_floor(room, survey.truth.positions[rows])
            rooms.append(row | figures)
        return rooms

    def _share_of_floor(self, room: Room, positions: Array) -> float:
        """Measure how much of a room lies near a frame. A vehicle may not fit into all of it."""
        floor = self.site.walkable.points[cells_of(self.site, room)[::7], :2]
        near = KDTree(positions[:, :2]).query(floor, distance_upper_bound=_NEAR_METRES)[0] <= _NEAR_METRES
        return float(near.sum() / max(len(floor), 1))

    def _predicted_recall(self, rooms: list[dict[str, Any]]) -> float | None:
        """Small rooms get more than their share of the frames, so each counts by its floor."""
        recalls, areas = [], []
        for room, figures in zip(self.site.rooms, rooms, strict=False):
            if figures["frames"]:
                recalls.append(figures[RECALL])
                areas.append(len(cells_of(self.site, room)) + 1e-9)
        return float(np.average(recalls, weights=areas)) if recalls else None

    def _row(self, trial: Trial) -> dict[str, Any]:
        figures = self.evaluations[trial].summary()
        for name in ("rooms", "thresholds", "axes", "lower_bounds"):
            del figures[name]
        row = {name: getattr(trial, name) for name in ("key", "section", "scenario", "strength")} | figures
        row |= {"simulated": isinstance(trial.frames, Scenario), "control": None, "change": None}
        if trial.control and trial.control in self.evaluations:
            control = self.evaluations[trial.control].summary()
            row |= {"control": trial.control.key, "change": _change(figures, control)}
        return row


def _change(figures: dict[str, Any], control: dict[str, Any]) -> str:
    """Worse or better only where the intervals of recall or of the median error lie apart."""
    for key, sign in ((RECALL, 1), ("cep", -1)):
        own, other = figures["intervals"][key], control["intervals"][key]
        apart = own and other and (own[1] < other[0] or own[0] > other[1])
        # Nobody minds a few centimetres, however surely they were measured.
        if apart and abs(figures[key] - control[key]) > 0.05:
            return "better" if sign * (figures[key] - control[key]) > 0 else "worse"
    return "no clear change"

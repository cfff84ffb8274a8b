"""What came of the trials: verdicts, and comparisons with controls."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from scanpose.assessment.trials import Trial
from scanpose.evaluation import Evaluation
from scanpose.geometry import Array
from scanpose.simulation.scenario import Scenario
from scanpose.sites import Room, Site
from scanpose.sites.cells import cells_of

RECALL = "share_within_25cm_5deg"
FEWEST_FRAMES, _NEAR = 10, 2.0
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
    ce95: float = 0.3
    """metres, over the located frames"""
    available: float = 0.99

    def verdict(self, figures: dict[str, Any]) -> str:
        if figures["frames"] < FEWEST_FRAMES:
            return "untested"
        precise = figures["ce95"] is not None and figures["ce95"] <= self.ce95
        return "go" if precise and figures["share_located"] >= self.available else "no-go"


@dataclass(eq=False)
class Outcome:
    """One method's."""

    name: str
    site: Site
    requirement: Requirement
    evaluations: dict[Trial, Evaluation] = field(default_factory=dict)

    def of(self, section: str) -> list[tuple[Trial, Evaluation]]:
        return [pair for pair in self.evaluations.items() if pair[0].section == section]

    @cached_property
    def figures(self) -> dict[str, Any]:
        """As in `report.json`."""
        rooms, trials = self._rooms(), [self._row(trial) for trial in self.evaluations]
        by_section = {
            section: [row for row in trials if row["section"] == section]
            for section in ("survey", "real", "mounts")
        }
        ranked = sorted(by_section["mounts"], key=lambda row: (-row[RECALL], row["ce95"] or math.inf))
        table = []
        for title, (section, scenario, which) in _TABLE_TWO.items():
            if rows := [row for row in trials if (row["section"], row["scenario"]) == (section, scenario)]:
                table.append(rows[which] | {"title": title})
        return {
            "passed": bool(rooms)
            and all(room["verdict"] != "no-go" for room in rooms)
            and any(room["verdict"] == "go" for room in rooms),
            "rooms": rooms,
            "survey": next(iter(by_section["survey"]), None),
            "predicted_recall": self._predicted_recall(),
            "real": next(iter(by_section["real"]), None),
            "table_two": table,
            "properties": [row for row in trials if row["section"] not in by_section],
            "mounts": [row | {"rank": rank} for rank, row in enumerate(ranked, 1)],
        }

    def _rooms(self) -> list[dict[str, Any]]:
        verdicts = []
        for _, evaluation in self.of("survey"):
            visited = evaluation.rooms()
            for room in self.site.rooms:
                rows = visited.get(room.id, np.zeros(0, int))
                figures = evaluation.headline(rows) | {
                    "intervals": evaluation.select(rows).intervals() if len(rows) else {}
                }
                verdicts.append(
                    {
                        "id": room.id,
                        "name": room.title,
                        "verdict": self.requirement.verdict(figures),
                        "share_of_floor": self._share_of_floor(room, evaluation.truth.positions[rows]),
                        **figures,
                    }
                )
        return verdicts

    def _share_of_floor(self, room: Room, positions: Array) -> float:
        """How much of a room lies near a frame. A vehicle may not fit into all of it."""
        floor = self.site.walkable.points[cells_of(self.site, room)[::7], :2]
        near = KDTree(positions[:, :2]).query(floor, distance_upper_bound=_NEAR)[0] <= _NEAR
        return float(near.sum() / max(len(floor), 1))

    def _predicted_recall(self) -> float | None:
        """Small rooms get more than their share of the frames, so each counts by its floor."""
        recalls, areas = [], []
        for _, evaluation in self.of("survey"):
            visited = evaluation.rooms()
            for room in self.site.rooms:
                if room.id in visited:
                    recalls.append(evaluation.headline(visited[room.id])[RECALL])
                    areas.append(len(cells_of(self.site, room)) + 1e-9)
        return float(np.average(recalls, weights=areas)) if recalls else None

    def _row(self, trial: Trial) -> dict[str, Any]:
        row = {
            "key": trial.key,
            "section": trial.section,
            "scenario": trial.scenario,
            "strength": trial.strength,
        }
        figures = self.evaluations[trial].summary()
        kept = {
            name: value
            for name, value in figures.items()
            if name not in ("rooms", "thresholds", "axes", "lower_bounds")
        }
        result = (
            row | kept | {"simulated": isinstance(trial.frames, Scenario), "control": None, "change": None}
        )
        if trial.control in self.evaluations and trial.control:
            control = self.evaluations[trial.control].summary()
            result |= {"control": trial.control.key, "change": _change(figures, control)}
        return result


def _change(figures: dict[str, Any], control: dict[str, Any]) -> str:
    """Worse or better only where the intervals of recall or of the median error lie apart."""
    for key, sign in ((RECALL, 1), ("cep", -1)):
        own, other = figures["intervals"][key], control["intervals"][key]
        # Nobody minds a few centimetres, however surely they were measured.
        if (
            own
            and other
            and (own[1] < other[0] or own[0] > other[1])
            and abs(figures[key] - control[key]) > 0.05
        ):
            return "better" if sign * (figures[key] - control[key]) > 0 else "worse"
    return "no clear change"

"""Table II and figure 7 of Löffler, Riechel, Fischer and Mutschler (2018)."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.assessment.answering import answer_trial
from scanpose.assessment.properties import TrialDesign
from scanpose.assessment.trials import CAMERA_FAULTS, Trial, clips
from scanpose.evaluation import evaluate
from scanpose.methods import Method
from scanpose.papers.reruns.study import Study, Table, figure, findings
from scanpose.reports import charts
from scanpose.simulation import Forklift, Meander, Mount
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.recording import record
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.sites import Site
from scanpose.sites.plan import draw_plan
from scanpose.sites.surface import EYE_HEIGHT

_PUBLISHED = {
    "generalize open area": (1.72, 1.06, 5.05, 0.27),
    "generalize rack area": (2.43, 1.76, 7.96, 0.457),
    "cross": (1.08, 0.86, 3.08, 0.18),
    "small scale": (2.31, 1.17, 8.99, 0.18),
    "large scale": (1.14, 0.90, 2.83, 0.18),
    "volatile": (2.5, 1.74, 7.35, 0.56),
    "ambiguity": (2.95, 1.26, 15.86, 0.23),
    "forklift motion": (6.76, 5.42, 16.61, 145.6),
}
_SIZES = {"smoke": (160, 8, "quick"), "cpu": (10_000, 150, "default"), "paper": (202_224, 4_000, "paper")}
"""Frames to train on, frames of a test, and PoseNet's preset."""
_FORKLIFT, _WEST, _EAST, _NORTH = "forklift motion", 180, 0, 90


def _trials(site: Site, spacing: float, frames: int) -> dict[str, Trial]:
    """One camera a scenario, facing as in the paper. All lines run between those of the training."""
    border, _, east, north = next(room for room in site.rooms if room.id == "open-area").shape.bounds
    racks, hall, between = (0, 5, border, 25), (border + 2, 4, east - 4, north - 4), spacing / 2
    agents = {
        "generalize open area": Meander("horizontal", 2 * spacing, between, 5, _WEST, hall),
        "generalize rack area": Meander("vertical", spacing, between, 5, _WEST, racks),
        "cross": Meander("diagonal", 6, 0, 1, _WEST),
        "small scale": Meander("vertical", spacing / 2, between / 2, 1, _WEST, racks),
        "large scale": Meander("vertical", 2 * spacing, between, 1, _WEST, hall),
        "volatile": Meander("horizontal", 2 * spacing, between, 1, _EAST),
        "ambiguity": Meander(
            "horizontal", spacing, between, 1, _NORTH, (border + 2, north - 14, east - 2, north - 6)
        ),
    }
    trials = {}
    for name, agent in agents.items():
        changes = dict.fromkeys(("added", "moved", "local_light"), 2) if name == "volatile" else {}
        moments = from_agent(site, replace(agent, height=EYE_HEIGHT), 0, None, 1, MOST_FRAMES)
        spread = moments[np.unique(np.linspace(0, len(moments) - 1, frames).astype(int))]
        trials[name] = Trial(
            name,
            "",
            "",
            Scenario(site, SimulationOptions(seed=1, conditions=replace(CAMERA_FAULTS, **changes)), spread),
        )
    roof = SimulationOptions(
        Forklift(),
        seed=1,
        rig=(Mount("roof", yaw=180),),
        conditions=replace(CAMERA_FAULTS, rolling_shutter=1),
    )
    drive = from_agent(site, roof.agent, 1, 10 * frames, 1, MOST_FRAMES)
    return trials | {_FORKLIFT: Trial(_FORKLIFT, "", "", Scenario(site, roof, clips(drive, 4, frames)))}


def reproduce_warehouse(study: Study) -> Path:
    site, (training_frames, frames, preset) = study.site("warehouse"), _SIZES[study.preset]
    design = TrialDesign(site, SimulationOptions(), frames, training_frames)
    trials = _trials(site, min(design.spacing, 3), frames)

    @cache
    def ours(_: str) -> Method:
        return study.method(site)

    @cache
    def posenet(_: str) -> Method:
        return study.method(
            site, "posenet", preset=preset, dataset=record(design.training, study.folder / "train")
        )

    results = {}
    for title, method_for in (("PoseNet", posenet), ("default", ours)):
        for name, trial in trials.items():
            found = study.poses(f"{trial.key}-{title}", partial(answer_trial, trial, method_for))
            results[name, title] = evaluate(trial.truth, found)
    tracked = study.poses(
        "forklift-tracked", partial(answer_trial, replace(trials[_FORKLIFT], tracked=True), ours)
    )
    results[_FORKLIFT, "default, tracked"] = evaluate(trials[_FORKLIFT].truth, tracked)

    figures: dict[str, dict[str, Any]] = {name: {} for name in trials}
    for (name, method), evaluation in results.items():
        figures[name][method] = evaluation.summary()
    rows = []
    for name, published in _PUBLISHED.items():
        rows.append([name, "published", "", "100%", *(f"{value:g}" for value in published)])
        for method, one in figures[name].items():
            # A percentile that falls among the refusals is infinite.
            errors = [
                figure(one[key], missing="∞" if key.endswith("_all") else "n/a")
                for key in ("mae", "cep_all", "ce95_all", "median_heading")
            ]
            rows.append(["", method, str(one["frames"]), f"{one['share_located']:.1%}", *errors])
    header = ["Scenario", "Method", "Frames", "Located", "MAE, m", "CEP, m", "CE95, m", "Rotation CEP, °"]
    note = "In CEP and CE95 a refusal is an infinite error. MAE and rotation cover the located frames."
    plan = draw_plan(site, 0)
    pictures = {
        f"{name}: {method}": charts.errors(one, plan, 2.0, at_estimate=True)
        for name in trials
        for (own, method), one in results.items()
        if own == name
    }
    return study.report(
        "Evaluation criteria for inside-out indoor positioning, rerun",
        [
            Table("Table II", header, rows, note),
            _findings({name: one["PoseNet"] for name, one in figures.items()}),
        ],
        "Figure 7: estimates, from green to red at 2 m, over the true positions in blue",
        pictures,
        {"scenarios": figures},
    )


def _findings(posenet: dict[str, Any]) -> Table:
    cep, tail = ({name: one[key] for name, one in posenet.items()} for key in ("cep", "ce95"))
    unchanged = cep["generalize open area"], cep["cross"], cep["large scale"]
    return findings(
        {
            "PoseNet does better in the open area than between the racks": cep["generalize open area"]
            < cep["generalize rack area"],
            "Large scale does better than small scale": cep["large scale"] < cep["small scale"],
            "Changes in the hall raise the error": cep["volatile"] > max(unchanged),
            "Ambiguous views give the longest tail for their median": max(
                cep, key=lambda name: tail[name] / cep[name]
            )
            == "ambiguity",
            "The forklift is the hardest scenario": max(cep, key=cep.__getitem__) == _FORKLIFT,
        }
    )

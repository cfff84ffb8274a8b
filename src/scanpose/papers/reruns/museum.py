"""Tables 1 to 6 and figure 6 of Orlando, Furnari and Farinella (2020)."""

from pathlib import Path
from typing import Any

import numpy as np

from scanpose.evaluation import Evaluation
from scanpose.evaluation.detections import evaluate_detections
from scanpose.evaluation.nearness import lower_bounds
from scanpose.evaluation.results import DEGREES
from scanpose.methods.smoothing import FILTERS
from scanpose.papers.reruns.retrievals import Building, Weights
from scanpose.papers.reruns.study import Study, Table, figure, findings
from scanpose.reports import charts
from scanpose.simulation import Agent, Visitor, Wanderer
from scanpose.simulation.recording import record
from scanpose.workflows.detect import detect

_SIZES = {
    "smoke": {"museum": (200, 1, 20, 25), "office": (400, 1, 20, 25)},
    "cpu": {"museum": (5_000, 8, 200, 750), "office": (4_000, 12, 200, 500)},
    "paper": {"museum": (51_284, 1, 5_000, 24_525), "office": (100_000, 1, 5_000, 10_000)},
}
_SHARES = {"museum": (0.25, 0.5, 0.75, 1.0), "office": (0.1, 0.2, 0.3, 0.4)}
_WINDOWS = (1, 3, 5, 7, 9, 11, 13, 15)

_BOUNDS = ("0.322 m, 3.6°", "0.227 m, 5.8°", "0.199 m, 8.4°", "0.165 m, 10.8°")
_OWN_SEARCH = {
    "museum": ("1.133, 14.4°", "0.886, 12.0°", "0.783, 11.1°", "0.759, 10.4°"),
    "office": ("0.691, 11.6°", "0.466, 8.6°", "0.438, 8.1°", "0.403, 7.7°"),
}
_WHOLE_SEARCH = {
    "museum": ("0.778, 10.4°", "0.775, 10.3°", "0.735, 10.5°", "0.759, 10.4°"),
    "office": ("0.321, 6.2°", "0.313, 6.0°", "0.318, 6.2°", "0.344, 6.5°"),
}
_IMAGENET = {"museum": "1.361, 13.8°", "office": "1.341, 15.3°"}
_WITHIN = {
    "museum": ("17 / 51 / 71 / 78", "19 / 56 / 78 / 87", "19 / 57 / 80 / 89"),
    "office": ("59 / 80 / 86 / 88", "61 / 84 / 91 / 94", "61 / 84 / 92 / 95"),
}
_TRANSFER = {
    "museum": ("1.667, 15.1°", "1.133, 14.4°", "0.987, 11.7°"),
    "office": ("1.044, 15.4°", "0.691, 11.6°", "0.619, 11.1°"),
}
_DETECTORS = {
    "fasterrcnn": ("Faster R-CNN", "0.941"),
    "maskrcnn": ("Mask R-CNN", "0.946"),
    "retinanet": ("RetinaNet", "0.889"),
    "default": ("Our default", ""),
}
_CENTRES = ("0.659", "0.718", "0.729", "0.739", "0.733")


class _Runs:
    """The retrieval results of one building."""

    def __init__(self, building: Building) -> None:
        self.building, self.kind, whole = building, building.kind, len(building.train)
        self.counts = [round(share * whole) for share in _SHARES[self.kind]]
        self.weights = [Weights(building.study, building, count) for count in self.counts]
        self.imagenet = building.retrieve(Weights(building.study), whole)
        self.own = [building.retrieve(*pair) for pair in zip(self.weights, self.counts, strict=True)]
        self.whole = [building.retrieve(weights, whole) for weights in self.weights]
        best = int(np.argmin([_mae(one) for one in self.whole]))
        self.best, self.best_weights = self.whole[best], self.weights[best]
        self.single, self.tracked = building.default(tracked=False), building.default(tracked=True)
        self.smoothing = {
            name: [building.smoothed(self.best, name, window) for window in _WINDOWS] for name in FILTERS
        }

    def transfer(self, source: "_Runs") -> list[Evaluation]:
        tuned = Weights(self.building.study, self.building, self.counts[0], source.best_weights)
        return [
            self.building.retrieve(source.best_weights, self.counts[0]),
            self.own[0],
            self.building.retrieve(tuned, self.counts[0]),
        ]


def _mae(evaluation: Evaluation) -> float:
    return float(np.nanmean(evaluation.planar_errors))


def _errors(evaluation: Evaluation) -> str:
    one = evaluation.summary()
    return (
        f"{one['mae']:.3f} ± {one['std']:.3f} m, {one['mean_heading']:.1f}° ± {one['std_heading']:.1f}°"
        if one["located"]
        else "none located"
    )


def _within(evaluation: Evaluation, degrees: int) -> str:
    return " / ".join(
        f"{100 * one['share']:.0f}" for one in evaluation.summary()["thresholds"] if one["degrees"] == degrees
    )


def reproduce_museum(study: Study) -> Path:
    agents: dict[str, Agent] = {"museum": Visitor(), "office": Wanderer()}
    museum, office = both = [
        _Runs(Building(study, kind, agent, _SIZES[study.preset][kind])) for kind, agent in agents.items()
    ]
    transfers = {"museum": museum.transfer(office), "office": office.transfer(museum)}
    detectors = {method: _detect(museum.building, method) for method in _DETECTORS}
    bounds = lower_bounds(museum.building.train.poses, museum.building.test.poses)
    centres = [museum.building.centre_accuracy(one) for one in (museum.imagenet, *museum.whole)]
    names = ["ImageNet", *(f"Triplet, {share:.0%}" for share in _SHARES["museum"])]
    ours = detectors["default"]
    tables = [
        Table(
            "Table 1: the least error of any retrieval, in the museum",
            ["Heading within", "Published", "Rerun"],
            [
                [
                    f"{one['threshold']}°",
                    published,
                    f"{figure(one['position'])} m, {figure(one['heading'], 1)}°",
                ]
                for one, published in zip(bounds, _BOUNDS, strict=True)
            ],
        ),
        *map(_table_two, both),
        Table(
            "Table 3: percent of frames within 0.25 / 0.5 / 0.75 / 1 m",
            ["Site and heading", "Published", "Rerun", "Our default"],
            [
                [
                    f"{runs.kind}, {degrees}°",
                    published,
                    _within(runs.best, degrees),
                    _within(runs.single, degrees),
                ]
                for runs in both
                for degrees, published in zip(DEGREES, _WITHIN[runs.kind], strict=True)
            ],
        ),
        Table(
            "Table 4: from one site to the other, with the smallest training set",
            ["Tested in, and model", "Published, m", "Rerun"],
            [
                [f"{kind}: {name}", published, _errors(one)]
                for kind, three in transfers.items()
                for name, published, one in zip(
                    ("the other site's", "tuned from ImageNet", "tuned from the other site's"),
                    _TRANSFER[kind],
                    three,
                    strict=True,
                )
            ],
        ),
        Table(
            "Table 5: detectors",
            ["Detector", "Published mAP", "Rerun, mAP@0.5"],
            [[*_DETECTORS[method], figure(scores["map50"])] for method, scores in detectors.items()],
            "The paper does not state its IoU. Each exhibit's AP is in report.json.",
        ),
        Table(
            "Table 6: the exhibit at the centre",
            ["Model", "Published", "Rerun, frames that centre one", "Rerun, all frames"],
            [
                [name, published, *map(figure, pair)]
                for name, published, pair in zip(names, _CENTRES, centres, strict=True)
            ]
            + [["Our default", "", figure(ours["centre_accuracy"]), figure(ours["centre_accuracy_all"])]],
        ),
        _findings(both, transfers, {method: scores["map50"] or 0 for method, scores in detectors.items()}),
    ]
    figures = {
        runs.kind: {name: getattr(runs, name).summary() for name in ("imagenet", "best", "single", "tracked")}
        | {"smoothing": runs.smoothing}
        for runs in both
    }
    return study.report(
        "Egocentric visitor localization and artwork detection, rerun",
        tables,
        "Figure 6: smoothing. The paper's best is 0.599 m over 5 frames, and 0.327 m over 9 in its office",
        {
            runs.kind: charts.curves(_WINDOWS, runs.smoothing, "Frames smoothed over", "Mean error (m)")
            for runs in both
        },
        figures | {"detectors": detectors},
    )


def _table_two(runs: _Runs) -> Table:
    kind, whole = runs.kind, len(runs.building.train)
    rows = [
        [f"Triplet, {n:,} to train and search", published, _errors(one)]
        for n, published, one in zip(runs.counts, _OWN_SEARCH[kind], runs.own, strict=True)
    ]
    rows += [
        [f"Triplet, {n:,} to train, {whole:,} to search", published, _errors(one)]
        for n, published, one in zip(runs.counts, _WHOLE_SEARCH[kind], runs.whole, strict=True)
    ]
    rows.append(["ImageNet", _IMAGENET[kind], _errors(runs.imagenet)])
    for name, one in (("Our default", runs.single), ("Our default, tracked", runs.tracked)):
        rows.append([f"{name}: {one.located.mean():.1%} located", "", _errors(one)])
    return Table(
        f"Table 2: mean errors in the {kind}, over {len(runs.building.test):,} frames",
        ["Method", "Published, m", "Rerun"],
        rows,
    )


def _detect(building: Building, method: str) -> dict[str, Any]:
    study = building.study

    def score() -> dict[str, Any]:
        test = record(building.test, study.folder / "test")
        if method != "default":
            study.built(building.site, method, preset="paper" if study.preset == "paper" else "quick")
        found = detect(
            building.site, test.path, method=method, camera=test.path / "cameras.csv", device=study.device
        )
        return evaluate_detections(test, found.results).summary()

    return study.figures(f"detect-{method}", score)


def _findings(both: list[_Runs], transfers: dict[str, list[Evaluation]], scores: dict[str, float]) -> Table:
    claims: dict[str, bool] = {}
    for runs in both:
        best = {name: min(errors[1:]) for name, errors in runs.smoothing.items()}
        here = {
            "triplet training beats ImageNet's features": _mae(runs.best) < _mae(runs.imagenet),
            "more frames to train and search lower the error": _mae(runs.own[-1]) < _mae(runs.own[0]),
            "a larger search space helps a model trained on few frames": _mae(runs.whole[0])
            < _mae(runs.own[0]),
            "smoothing lowers the error": min(best.values()) < _mae(runs.best),
            "the trimmed mean smooths best": min(best, key=best.__getitem__) == "trimmed",
            "the other site's model is a better start than ImageNet's": _mae(transfers[runs.kind][2])
            < _mae(transfers[runs.kind][1]),
        }
        claims |= {f"In the {runs.kind}, {claim}": held for claim, held in here.items()}
    claims["Mask R-CNN is a little better than Faster R-CNN"] = scores["maskrcnn"] > scores["fasterrcnn"]
    claims["RetinaNet is the weakest detector"] = scores["retinanet"] < min(
        scores["maskrcnn"], scores["fasterrcnn"]
    )
    return findings(claims)

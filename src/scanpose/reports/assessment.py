"""The page of an assessment."""

from pathlib import Path
from typing import Any

import numpy as np

from scanpose.assessment.failures import worst_frames
from scanpose.assessment.outcomes import Outcome
from scanpose.assessment.properties import PROPERTIES
from scanpose.evaluation import Evaluation
from scanpose.formats.poses import PoseTable
from scanpose.reports import charts
from scanpose.reports.page import write_page
from scanpose.sites import Site
from scanpose.sites.plan import draw_plan

_WORST_FRAMES = 8


def field_figures(walk: PoseTable) -> dict[str, Any]:
    """Each stretch with no verified pose, and the rooms before and after it."""
    verified = np.array(walk.columns["status"]) == "ok"
    times = np.arange(len(walk)) / 5 if walk.times is None else np.nan_to_num(walk.times)
    stretches = np.flatnonzero(np.diff(~verified, prepend=False, append=False)).reshape(-1, 2).tolist()
    rooms = [*walk.columns["room"], None]
    lost = [
        {
            "from_s": float(times[start]),
            "to_s": float(times[min(end, len(walk) - 1)]),
            "after": rooms[start - 1],
            "before": rooms[end],
        }
        for start, end in stretches
    ]
    return {"frames": len(walk), "share_verified": float(verified.mean()), "lost": lost}


def write_assessment(
    path: Path, site: Site, figures: dict[str, Any], outcomes: list[Outcome], walk: PoseTable | None
) -> None:
    plans = {floor.id: draw_plan(site, floor) for floor in site.floors}
    maps: dict[str, list[Any]] = {outcome.name: [] for outcome in outcomes}
    curves: dict[str, Evaluation] = {}
    for outcome in outcomes:
        verdicts = {room["id"]: room["verdict"] for room in outcome.figures["rooms"]}
        for _, evaluation in outcome.of("survey"):
            floors = np.array(evaluation.truth.columns["floor"])
            for floor in np.unique(floors).tolist():
                there, rooms = (
                    evaluation.select(np.flatnonzero(floors == floor)),
                    [room for room in site.rooms if room.floor == floor],
                )
                pictures = (
                    charts.verdicts(plans[floor], rooms, verdicts),
                    charts.errors(there, plans[floor], outcome.requirement.ce95),
                    charts.coverage(there, plans[floor]),
                )
                maps[outcome.name].append(pictures)
        for section, kind in (("survey", "simulated"), ("real", "real photos")):
            curves |= {f"{outcome.name}, {kind}": evaluation for _, evaluation in outcome.of(section)}
    walked = sorted({floor for floor in walk.columns["floor"] if floor is not None}) if walk else []
    required = "Required: CE95 within {ce95:g} m, and a pose for {available:.1%} of the frames."
    write_page(
        path,
        "assessment.html",
        title=f"Where positioning can be trusted in {figures['site']}",
        subtitle=required.format(**figures["requirement"]) if "survey" in figures["sections"] else "",
        rooms={room.id: room.title for room in site.rooms},
        figures=figures,
        properties={section: title for section, (title, _) in PROPERTIES.items()},
        maps=maps,
        distribution=charts.distributions(curves) if curves else None,
        failures={outcome.name: worst_frames(outcome, _WORST_FRAMES) for outcome in outcomes},
        field_maps=[charts.field_walk(walk, floor, plans[floor]) for floor in walked if walk],
    )

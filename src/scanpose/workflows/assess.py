"""Where in a site a positioning method can be trusted."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scanpose.assessment import deployment
from scanpose.assessment.outcomes import RECALL, Outcome, Requirement
from scanpose.assessment.properties import PROPERTIES, TrialDesign
from scanpose.assessment.trials import CAMERA_FAULTS, Trial, key_of
from scanpose.assessment.workspace import Answerer, InProcess, TaskFiles, Workspace
from scanpose.evaluation import evaluate
from scanpose.formats.folders import PathLike, require_empty, require_writable, staged
from scanpose.methods import BuildOptions, create_method
from scanpose.photos.frame_sets import FrameSets
from scanpose.reports.assessment import field_figures, write_assessment
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import counted, log, track
from scanpose.simulation import Mount, Visitor
from scanpose.simulation.options import SimulationOptions, read_options
from scanpose.sites import Site, open_site
from scanpose.sites.surface import EYE_HEIGHT
from scanpose.workflows.locate import locate
from scanpose.workflows.posed import photos_to_test

_PRESETS = {"quick": (16, 1_600), "default": (60, 8_000), "thorough": (400, 40_000)}
"""Frames of a trial, and of the training set."""
_SECTIONS = ("survey", *PROPERTIES, "mounts")
_MARK, _MOST_OF_A_ROOM = ".assessment", 0.5


@dataclass(frozen=True)
class Assessment:
    report: Path | None
    """None while a method that answers in files has tasks left"""
    figures: dict[str, Any]
    """as in `report.json`"""

    @property
    def passed(self) -> bool:
        """Whether every method meets the requirement in every room that could be tested.

        With no survey, it is whether enough of a field check was located.
        """
        if not self.report:
            return False
        if "survey" not in self.figures["sections"] and (field := self.figures["field"]):
            return bool(field["share_verified"] >= self.figures["requirement"]["available"])
        return all(method["passed"] for method in self.figures["methods"].values())

    def __str__(self) -> str:
        if not self.report:
            return "\n".join(self.figures["tasks"])
        lines = [str(self.report)]
        for name, method in self.figures["methods"].items():
            if rooms := method["rooms"]:
                failed = [room["name"] for room in rooms if room["verdict"] == "no-go"]
                passed = sum(room["verdict"] == "go" for room in rooms)
                lines.append(
                    f"{name}: go in {passed} of {len(rooms)} rooms"
                    + f"; no-go in {', '.join(failed)}" * bool(failed)
                )
                lines += [
                    f"{name}: only {room['share_of_floor']:.0%} of {room['name']} was tested"
                    for room in rooms
                    if room["verdict"] == "go" and room["share_of_floor"] < _MOST_OF_A_ROOM
                ][:10]
                lines.append(
                    f"{name}: {method['predicted_recall']:.1%} of simulated frames within 25 cm and 5°"
                )
            if method["real"]:
                lines.append(f"{name}: {method['real'][RECALL]:.1%} of real photos within 25 cm and 5°")
            if method["mounts"]:
                best = method["mounts"][0]
                lines.append(f"{name}: the best mount is '{best['scenario']}', with {best[RECALL]:.1%}")
        if field := self.figures["field"]:
            lines.append(f"{field['share_verified']:.1%} of the video's frames were located")
        return "\n".join(lines)


def assess(
    site: Site | PathLike,
    out: PathLike,
    *,
    methods: object = ("default",),
    ce95: float = 0.3,
    available: float = 0.99,
    config: PathLike | None = None,
    mounts: Sequence[PathLike] = (),
    photos: PathLike | None = None,
    video: PathLike | None = None,
    fov: float | None = None,
    only: Sequence[str] = (),
    preset: str = "default",
    device: str = "auto",
    seed: int = 0,
) -> Assessment:
    """Test methods in every room and on the six properties, and write `report.html` and `report.json`.

    A method is one of ours by name, a class with `fit` and `locate`, 'file.py:Class', or 'files:NAME'.
    `config` is a simulation's settings file of the agent and cameras that will be used, and each of `mounts`
    one of cameras to compare. `photos` are real ones with poses, and `video` is one filmed on site.
    """
    site, out = open_site(site), Path(out)
    available = available / 100 if 1 < available <= 100 else available
    if not (0 < ce95 < math.inf and 0 <= available <= 1):
        raise ScanposeError("Give `ce95` in metres, such as 0.3, and `available` as a share, such as 0.99.")
    sections = _sections([only] if isinstance(only, str) else only, photos, video)
    use = None if config is None else read_options(config, seed=seed)
    if use:
        asked = {name: value for name, value in vars(use.conditions).items() if value}
        use = replace(use, conditions=replace(CAMERA_FAULTS, **asked))
    options = SimulationOptions(
        Visitor(EYE_HEIGHT), seed=seed, camera=(use or SimulationOptions()).camera, conditions=CAMERA_FAULTS
    )
    design = TrialDesign(site, options, *choose("preset", preset, _PRESETS))
    rigs = {Path(path).stem: _rig(read_options(path)) for path in mounts} or deployment.usual_mounts(design)
    if len({key_of(name) for name in rigs}) < len(mounts):
        raise ScanposeError("Two `mounts` files have the same name, which the report shows. Rename one.")
    if not (out / _MARK).exists():
        require_empty(out)
    require_writable(out / _MARK)
    answerers = _answerers(methods, design, Workspace(design, out), preset, device)
    _require_nothing_lost(out, sections, list(answerers))
    if video:
        FrameSets(video, None, fov, None)
    with photos_to_test(site, photos) as real:
        trials = [Trial("real", "photos", "", real)] * bool(real) + list(_trials(design, sections, use, rigs))
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARK).touch()
        outcomes = [
            _run(Outcome(name, site, Requirement(ce95, available)), one, trials)
            for name, one in answerers.items()
        ]
        if waiting := [one for one in answerers.values() if isinstance(one, TaskFiles) and one.unanswered]:
            log.info("Answer the tasks in these lists, then run the same command again.")
            return Assessment(None, {"tasks": [str(one.task_list) for one in waiting]})
        walk = locate(site, video, fov=fov, sequence=True, device=device) if video else None
        figures = {
            "site": site.path.resolve().name,
            "requirement": {"ce95": ce95, "available": available},
            "sections": sections,
            "preset": preset,
            "seed": seed,
            "conditions": {name: value for name, value in vars(CAMERA_FAULTS).items() if value},
            "notes": design.notes,
            "methods": {outcome.name: outcome.figures for outcome in outcomes},
            "field": walk and field_figures(walk),
        }
        write_assessment(out / "report.html", site, figures, outcomes, walk)
    with staged(out / "report.json") as draft:
        draft.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    return Assessment(out / "report.html", figures)


def _sections(only: Sequence[str], photos: object, video: object) -> list[str]:
    inputs = {"real": ("`photos`", photos), "field": ("`video`", video)}
    chosen = [choose("section", name, {one: one for one in (*_SECTIONS, *inputs)}) for name in only]
    for section, (option, given) in inputs.items():
        if section in chosen and not given:
            raise ScanposeError(f"The {section} test has nothing to work on. Add {option}.")
    return [*dict.fromkeys([*(chosen or _SECTIONS), *(name for name in inputs if inputs[name][1])])]


def _require_nothing_lost(out: Path, sections: list[str], methods: list[str]) -> None:
    """A report replaces an earlier one only if it covers as much."""
    if (out / "report.json").is_file():
        earlier = json.loads((out / "report.json").read_bytes())
        if lost := {*earlier.get("sections", ()), *earlier["methods"]} - {*sections, *methods}:
            raise ScanposeError(
                f"{out} holds a report with {', '.join(sorted(lost))}, which this run would drop. "
                "Give another folder."
            )


def _rig(options: SimulationOptions) -> list[Mount]:
    height = getattr(options.agent, "height", EYE_HEIGHT)
    return [
        replace(one, camera=one.camera or options.camera, z=height if one.z is None else one.z)
        for one in options.rig or [Mount()]
    ]


def _answerers(
    methods: object, design: TrialDesign, workspace: Workspace, preset: str, device: str
) -> dict[str, Answerer]:
    """By name, which gets a '+' if it is taken."""
    options = BuildOptions("quick" if preset == "quick" else "default", seed=design.options.seed)
    answerers: dict[str, Answerer] = {}
    for given in methods if isinstance(methods, list | tuple) else [methods]:
        answerer: Answerer
        if isinstance(given, str) and given.startswith("files:"):
            answerer = TaskFiles(given.removeprefix("files:"), workspace)
        else:
            answerer = InProcess(create_method(given, design.site, device), workspace, options)
        name = answerer.name
        while name in answerers:
            name += "+"
        answerers[name] = answerer
    return answerers


def _trials(
    design: TrialDesign, sections: list[str], use: SimulationOptions | None, rigs: dict[str, list[Mount]]
) -> Iterator[Trial]:
    if "survey" in sections:
        yield deployment.survey(design, use)
    for section, (_, trials_of) in PROPERTIES.items():
        yield from trials_of(design) if section in sections else ()
    if "mounts" in sections:
        yield from deployment.mounts(design, rigs)


def _run(outcome: Outcome, answerer: Answerer, trials: list[Trial]) -> Outcome:
    if frames := sum(len(trial.truth) for trial in trials):
        log.info(f"{outcome.name}: {counted(frames, 'frame')} in {counted(len(trials), 'trial')}")
    for trial in track(trials, "Testing", len(trials)):
        if (answers := answerer.answer(trial)) is not None:
            outcome.evaluations[trial] = evaluate(trial.truth, answers)
    return outcome

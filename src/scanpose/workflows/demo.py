"""The main job from end to end, on a generated museum."""

from pathlib import Path

from scanpose.evaluation import evaluate
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.geometry import Camera
from scanpose.reports import is_report, write_report
from scanpose.runtime.progress import log
from scanpose.samples import sample
from scanpose.simulation import simulate
from scanpose.simulation.agents.tour import Tour
from scanpose.sites import Site
from scanpose.workflows.build import build
from scanpose.workflows.locate import locate
from scanpose.workflows.visits import add_simulated_visits

_SITE, _VISIT, _WALK, _POSES, _REPORT = "museum", "visit", "walk", "poses.csv", "report.html"
_VISIT_STRIDE, _WALK_STRIDE = 60, 3
_FOV = 60.0


def demo(folder: PathLike = "scanpose-demo", *, rooms: int | None = None, visitors: int = 0) -> Path:
    """Make a museum, simulate a visit, build its map, locate a fresh walk, and return the report's path.

    The folder appears only when all of that has succeeded. One that holds a finished demo is left as it is.
    So many simulated `visitors` are then stored for the dashboard.
    """
    report = _make(Path(folder), rooms)
    if visitors:
        add_simulated_visits(Site.open(Path(folder, _SITE)), visitors)
    return report


def _make(folder: Path, rooms: int | None) -> Path:
    if is_report(folder / _REPORT) and (folder / _SITE).is_dir() and (folder / _WALK).is_dir():
        log.warning(
            "%s already holds a finished demo, which is kept. To run it again, give another folder or "
            "remove this one.",
            folder,
        )
        return folder / _REPORT
    require_empty(folder)
    with staged(folder) as draft:
        draft.mkdir()
        _run(draft, rooms)
    return folder / _REPORT


def _run(folder: Path, rooms: int | None) -> None:
    camera = Camera.from_fov(fov=_FOV)
    log.info("[1/6] Generating a museum")
    site = sample("museum", folder / _SITE, rooms=rooms)
    log.info("[2/6] Simulating a visit, with depth, masks and labels")
    simulate(site, folder / _VISIT, stride=_VISIT_STRIDE, camera=camera)
    log.info("[3/6] Building the map")
    build(site, preset="quick")
    log.info("[4/6] Simulating a fresh walk")
    walk = simulate(site, folder / _WALK, agent=Tour(), stride=_WALK_STRIDE, seed=1, camera=camera)
    log.info("[5/6] Locating its %d frames", len(walk))
    estimate = locate(site, [walk.path], out=folder / _POSES, fov=_FOV)
    log.info("[6/6] Writing the report")
    evaluation = evaluate(walk.poses, estimate)
    write_report(
        folder / _REPORT,
        evaluation,
        title="A walk through the sample museum",
        subtitle=f"{len(site.rooms)} rooms, {len(site.exhibits)} exhibits. Frames were located one by one.",
        site=site,
        dataset=walk,
    )
    log.info("On renders, not photos:\n%s", evaluation)

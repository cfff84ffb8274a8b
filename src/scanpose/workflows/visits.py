"""Adding recorded visits to a site's store, and summing them up."""

import datetime
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image

from scanpose.analytics.ingestion import add_visits, fixes_of
from scanpose.analytics.measures import Fix
from scanpose.analytics.store import Selection, Store
from scanpose.analytics.summary import TABLES, Summary
from scanpose.formats.datasets import MANIFEST, Dataset
from scanpose.formats.files import file_digest
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.photos.inputs import is_video
from scanpose.formats.poses import PoseTable
from scanpose.formats.tables import write_table
from scanpose.formats.trajectories import read_trajectory
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import counted, log
from scanpose.sites import Site, open_site
from scanpose.sites.plan import draw_plan


def visits(
    site: Site | PathLike,
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    simulated: bool = False,
    vehicles: bool = False,
    date: datetime.date | str | None = None,
    since: datetime.date | str | None = None,
    until: datetime.date | str | None = None,
    fov: float | None = None,
    erase: Sequence[str] = (),
    csv: PathLike | None = None,
    store: PathLike | None = None,
) -> Summary:
    """Add recordings as visits, and sum up those that are stored.

    Args:
        site: The site or its folder.
        inputs: Videos, pose tables with times, or datasets. Each video or `walk` is one visit.
        simulated: Adds and sums up simulated visits. It is implied by inputs from a simulated dataset.
        vehicles: Adds and sums up drives, in place of people's visits.
        date: The day of the inputs, such as `2026-03-14`. By default, today.
        since: The first day to sum up.
        until: The last day to sum up.
        fov: The videos' field of view in degrees, if it is known.
        erase: The ids of visits to remove first.
        csv: A new or empty folder for the tables and a heat map of each floor.
        store: The SQLite file of visits. By default, it is beside the site.

    Returns:
        The figures of the selected visits.
    """
    site = open_site(site)
    date, since, until = _day(date), _day(since), _day(until)
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    tables = {path: _read(path) for path in paths if not is_video(path)}
    kinds = {simulated or _is_simulated(path, tables.get(path)) for path in paths} or {simulated}
    if len(kinds) > 1:
        raise ScanposeError("Some of these are simulated and some are real. Add each kind by itself.")
    selection = Selection(kinds.pop(), vehicles, since, until)
    if csv is not None:
        require_empty(Path(csv))
    with closing(Store.of(site.path, store)) as stored:
        stored.expire()
        for name in erase:
            if not stored.erase(name):
                raise ScanposeError(f"{stored.path} has no visit '{name}'. `csv` lists the ids.")
        for path in paths:
            walks = list(fixes_of(site, tables[path] if path in tables else _locate(site, path, fov), path))
            new = add_visits(stored, walks, selection, date, "" if path in tables else file_digest(path))
            known = f", and {len(walks) - new:,} stored already" if new < len(walks) else ""
            log.info(f"{path}: {counted(new, 'new visit')}{known}")
        summary = Summary.of(site, stored.totals(selection), selection)
        if csv is not None:
            with staged(Path(csv)) as draft:
                for name in TABLES:
                    write_table(draft / f"{name}.csv", *summary.table(name))
                write_table(draft / "paths.csv", *stored.paths(selection))
                _draw(site, summary, stored.latest_walks(selection), draft)
    return summary


def _day(given: datetime.date | str | None) -> datetime.date | None:
    try:
        return None if given is None else datetime.date.fromisoformat(str(given)[:10])
    except ValueError:
        raise ScanposeError(f"'{given}' is no day. Give one such as 2026-03-14.") from None


def _draw(site: Site, summary: Summary, walks: list[list[Fix]], folder: Path) -> None:
    from scanpose.reports import charts

    figures = summary.figures
    title = counted(figures["visits"], "simulated visit" if figures["simulated"] else "real visit")
    for floor in site.floors:
        heat = [(one["x"], one["y"], one["seconds"]) for one in figures["heat"] if one["floor"] == floor.id]
        paths = [[fix[1:3] for fix in walk if fix.floor == floor.id] for walk in walks]
        picture = charts.visits(draw_plan(site, floor), heat, paths, title)
        Image.fromarray(picture).save(folder / f"floor-{floor.id}.png")


def _is_simulated(path: Path, table: PoseTable | None) -> bool:
    """A simulated dataset, whatever lies in its folder, and what was located from its frames."""
    folders = [one for one in (path, *path.resolve().parents) if (one / MANIFEST).is_file()]
    marks = {str(cell).lower() for cell in table.columns.get("simulated", [])} if table else set()
    return "true" in marks or any(not Dataset.open(folder).is_real for folder in folders[:1])


def _read(path: Path) -> PoseTable:
    return read_trajectory(path / "vehicle.csv" if (path / "rig.csv").is_file() else path)


def _locate(site: Site, path: Path, fov: float | None) -> PoseTable:
    from scanpose.workflows.locate import locate

    return locate(site, path, fov=fov, sequence=True)

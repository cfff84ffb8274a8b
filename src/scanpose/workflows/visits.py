"""Adding recorded visits to a site's store, and summing them up."""

import datetime
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import numpy as np
from PIL import Image

from scanpose.analytics.measures import Fix
from scanpose.analytics.store import Selection, Store, id_of
from scanpose.analytics.summary import TABLES, Summary
from scanpose.formats.datasets import MANIFEST, Dataset
from scanpose.formats.files import file_digest
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.names import video_of
from scanpose.formats.photos.inputs import is_video
from scanpose.formats.poses import PoseTable
from scanpose.formats.tables import write_table
from scanpose.formats.trajectories import read_trajectory
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import counted, log, track
from scanpose.simulation import Visitor
from scanpose.sites import Place, Site, open_site
from scanpose.sites.anchors import Anchors, tie_site
from scanpose.sites.plan import draw_plan

_FIXES_A_SECOND = 5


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
    """Add videos, pose tables and datasets as visits of that `date`, and sum up those that are stored.

    Whatever comes from a simulated dataset is marked as `simulated`, and the summary is then of those.
    The file `store` is by default beside the site.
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
            new = add_visits(stored, walks, selection, date, None if path in tables else file_digest(path))
            known = len(walks) - new
            log.info(f"{path}: {counted(new, 'new visit')}" + f", and {known:,} stored already" * bool(known))
        summary = Summary.of(site, stored.totals(selection), selection)
        if csv is not None:
            with staged(Path(csv)) as draft:
                for name in TABLES:
                    write_table(draft / f"{name}.csv", *summary.table(name))
                write_table(draft / "paths.csv", *stored.paths(selection))
                _draw(site, summary, stored.latest_walks(selection), draft)
    return summary


def add_visits(
    store: Store,
    walks: list[list[Fix]],
    kind: Selection,
    date: datetime.date | None = None,
    video: str | None = None,
) -> int:
    """Their ids follow from their paths or the `video`'s digest, so none is stored twice. Counts the new."""
    started = time.mktime(date.timetuple()) if date else time.time()
    named = [
        (id_of(repr((kind.simulated, kind.vehicles, video or [fix[:3] for fix in fixes]))), started, fixes)
        for fixes in walks
    ]
    return store.add(named, vehicle=kind.vehicles, simulated=kind.simulated)


def add_simulated_visits(site: Site, count: int) -> None:
    """Lifelike visitors' true paths. No frame is rendered or located."""
    agent = Visitor(lifelike=True, fps=2)
    walks = track(itertools.islice(agent.walks(site, 0, endless=True), count), "Simulating visitors", count)
    tables = (PoseTable.from_poses(one, times=np.arange(len(one)) / agent.fps) for one in map(list, walks))
    paths = [fixes for one in tables for fixes in fixes_of(site, one, "")]
    with closing(Store.of(site.path)) as store:
        add_visits(store, paths, Selection(simulated=True))


def anchor(site: Site | PathLike, points: PathLike, *, map_id: str = "site") -> Anchors:
    """Tie the site frame to the earth or to a vehicle's map, by a table of control points."""
    return tie_site(open_site(site).path, points, map_id)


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


def fixes_of(site: Site, table: PoseTable, source: object) -> Iterator[list[Fix]]:
    """Each walk or video of a table. Only poses that were verified count, five a second at most."""
    if table.times is None:
        raise ScanposeError(f"{source} has no times, which a visit needs. Add a column 'time', in seconds.")
    blank, times = [None] * len(table), table.times
    keys = [
        repr(pair)
        for pair in zip(
            table.columns.get("walk", blank),
            [video_of(one) for one in table.images or []] or blank,
            strict=True,
        )
    ]
    usable = (
        table.has_pose
        & ~np.isnan(times)
        & np.array([one in (None, "ok") for one in table.columns.get("status", blank)])
    )
    rows = sorted(np.flatnonzero(usable).tolist(), key=lambda row: (keys[row], times[row]))
    if not rows:
        raise ScanposeError(f"{source} has no located pose. Check it with 'scanpose locate'.")
    for _, walk in itertools.groupby(track(rows, "Reading visits", len(rows)), keys.__getitem__):
        own = np.array(list(walk))
        clock = times[own] - times[own[0]]
        kept = np.unique(np.floor(clock * _FIXES_A_SECOND + 1e-6), return_index=True)[1]
        yield [_fix(site, table, int(own[row]), float(clock[row])) for row in kept]


def _fix(site: Site, table: PoseTable, row: int, seconds: float) -> Fix:
    pose, columns = table.pose(row), table.columns
    assert pose is not None
    # A vehicle's origin is on the floor, or by its error just under it.
    floor = site.floor_at(np.add(pose.position, (0, 0, 0.3)))
    room = site.room_at(pose.position[:2], floor)
    if "exhibit" in columns and "exhibit_distance" in columns:
        seen = columns["exhibit"][row], columns["exhibit_distance"][row]
    else:
        seen = astuple(site.describe(pose))[2:]
    place = Place(floor, room.id if room else None, *seen)
    return Fix.at(round(seconds, 3), pose, place)

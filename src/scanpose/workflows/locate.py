"""Locating photos and videos into a pose table."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from scanpose.formats.folders import PathLike, require_writable
from scanpose.formats.odometry import Odometry, read_odometry
from scanpose.formats.poses import PoseTable, write_poses
from scanpose.localization import Localizer, Location, Prior, Tracker
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log, track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Place, Site
from scanpose.sites.frame import AS_IT_IS, ScanFrame
from scanpose.training.devices import one_core_a_thread
from scanpose.workflows.moments import Moment, Moments

_Row = tuple[str, float | None, Location]
_STILLS_PER_SECOND = 5.0


def locate(
    site: Site | PathLike,
    inputs: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    camera: PathLike | None = None,
    fov: float | None = None,
    sequence: bool = False,
    fps: float | None = None,
    odometry: PathLike | None = None,
    rig: PathLike | None = None,
    prior: Prior | None = None,
    frame: str = "site",
    device: str = "auto",
) -> PoseTable:
    """Locate photos, folders, globs and videos: one row for each photo, frame, or moment of a `rig`.

    The focal length comes from the `rig` or `camera` file, `fov` (degrees across the upright photo's
    width) or EXIF, and is otherwise estimated. With `sequence`, each video or folder is tracked in
    order, and stills are taken to be 1 / `fps` seconds apart, 0.2 by default. With `frame="scan"`,
    poses are in the scan file's own axes and units.
    """
    if odometry and not sequence:
        raise ScanposeError("Odometry links one frame to the next. Add --sequence.")
    if fps is not None and not sequence:
        raise ScanposeError("--fps times one still after the next. Add --sequence.")
    if fps is not None and not 0 < fps < math.inf:
        raise ScanposeError(f"--fps cannot be {fps:g}. Give the photos taken in a second.")
    in_scan_frame = choose("frame", frame, {"site": False, "scan": True})
    if out is not None:
        _require_replaceable(Path(out))
    moments = Moments(inputs, camera, fov, rig)
    readings = read_odometry(odometry) if odometry else None
    localizer = Localizer(site, device=device)
    located = (
        _in_sequence(localizer, moments, prior, fps or _STILLS_PER_SECOND, readings)
        if sequence
        else _one_by_one(localizer, moments, prior)
    )
    table = _tabulate(
        list(track(located, "Locating", len(moments))), localizer.site.frame if in_scan_frame else AS_IT_IS
    )
    if out is not None:
        write_poses(out, table)
    log.info(
        ", ".join(f"{count:,} {status}" for status, count in Counter(table.columns["status"]).most_common())
    )
    if set(table.columns["status"]) == {"lost"}:
        log.warning(
            "Nothing was located. Check that the photos are upright and of this site, that --camera is in "
            "pixels and --fov in degrees across the width, and that --floor, --room and --near are right."
        )
    return table


def _require_replaceable(out: Path) -> None:
    """An earlier result may be replaced, but not, say, the table of true poses."""
    require_writable(out)
    if out.is_dir():
        raise ScanposeError(f"{out} is a folder. Give --out a file name, such as {out / 'poses.csv'}.")
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if not file.readline(4096).rstrip().endswith(b",status,error_m"):
                raise ScanposeError(
                    f"{out} already holds something else than located poses. Give a new file."
                )


def _one_by_one(localizer: Localizer, moments: Iterable[Moment], prior: Prior | None) -> Iterator[_Row]:
    def row(moment: Moment) -> _Row:
        location = localizer.locate(moment.shots, prior=prior) if moment.shots else Location("unreadable")
        return moment.name, moment.time, location

    with one_core_a_thread():
        yield from map_ordered(row, moments)


def _in_sequence(
    localizer: Localizer,
    moments: Iterable[Moment],
    prior: Prior | None,
    fps: float,
    odometry: Odometry | None,
) -> Iterator[_Row]:
    for _, recording in itertools.groupby(moments, lambda moment: moment.recording):
        tracker, clock = Tracker(localizer, prior=prior), -math.inf
        for number, moment in enumerate(recording):
            stamps = (
                moment.time,
                odometry.time_of(moment.name) if odometry else None,
                clock + 1 / fps if number else 0,
            )
            # A damaged video's timestamps can step back.
            clock = max(clock, next(stamp for stamp in stamps if stamp is not None))
            if (
                odometry
                and not number
                and not (odometry.pose(moment.name, clock) or odometry.pose(time=clock + 1))
            ):
                raise ScanposeError(
                    f"The odometry has no reading for {moment.name}, at {clock:g} s. "
                    "Count its times from the first frame, or name each row's image."
                )
            location = Location("unreadable")
            if moment.shots:
                reading = odometry.pose(moment.name, clock) if odometry else None
                location = tracker.track(moment.shots, time=clock, odometry=reading)
            yield moment.name, moment.time, location


def _tabulate(rows: Sequence[_Row], frame: ScanFrame) -> PoseTable:
    names, times, locations = zip(*rows, strict=True)
    columns: dict[str, list[Any]] = {
        field.name: [location.place and getattr(location.place, field.name) for location in locations]
        for field in fields(Place)
    }
    columns["status"] = [location.status for location in locations]
    columns["error_m"] = [location.error_m for location in locations]
    timed = any(time is not None for time in times)
    return PoseTable.from_poses(
        [location.pose and frame.to_scan(location.pose) for location in locations],
        names,
        times if timed else None,
        columns,
    )

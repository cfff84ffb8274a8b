"""Locating photos and videos into a pose table."""

import itertools
import math
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from scanpose.formats.datasets import Dataset
from scanpose.formats.folders import PathLike, require_replaceable
from scanpose.formats.odometry import read_odometry
from scanpose.formats.poses import PoseTable, pose_cells, write_poses
from scanpose.formats.tables import table_text
from scanpose.localization import Location, Prior
from scanpose.photos.frame_sets import FrameSets
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log, track
from scanpose.sites import Place, Site
from scanpose.sites.scan_frame import AS_IT_IS, ScanFrame
from scanpose.workflows.methods import STILLS_PER_SECOND, Following, locate_moments, open_method

_Row = tuple[str, float | None, Location]
_LIVE_ROWS = 10_000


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
    method: str = "default",
    smooth: str | None = None,
    window: int | None = None,
    latency: bool = False,
    device: str = "auto",
) -> PoseTable:
    """Locate photos, folders, globs and videos: one row for each photo, frame, or moment of a `rig`.

    The focal length comes from the `rig` or `camera` file, `fov` (degrees across the upright photo's
    width) or EXIF, and is otherwise estimated. With `sequence`, each video or folder is tracked in
    order, and stills are taken to be 1 / `fps` seconds apart, 0.2 by default. With `frame="scan"`,
    poses are in the scan file's own axes and units. A `method` from the papers follows a sequence by a
    `smooth` filter over a `window` of frames.
    """
    if odometry and not sequence:
        raise ScanposeError("Odometry links one frame to the next. Add `sequence`.")
    if fps is not None and not sequence:
        raise ScanposeError("`fps` times one still after the next. Add `sequence`.")
    if fps is not None and not 0 < fps < math.inf:
        raise ScanposeError(f"`fps` cannot be {fps:g}. Give the photos taken in a second.")
    if (smooth or window is not None) and not (sequence and method != "default"):
        raise ScanposeError("`smooth` and `window` are for the papers' methods. Add `method` and `sequence`.")
    in_scan_frame = choose("frame", frame, {"site": False, "scan": True})
    if out is not None:
        require_replaceable(
            Path(out), lambda head: head.splitlines()[0].endswith(b",status,error_m"), "located poses"
        )
    moments = FrameSets(inputs, camera, fov, rig)
    following = Following(fps or STILLS_PER_SECOND, read_odometry(odometry) if odometry else None)
    following = replace(
        following, smooth=smooth or following.smooth, window=following.window if window is None else window
    )
    localizer = open_method(site, method, device)
    located = locate_moments(localizer, moments, prior, following if sequence or moments.live else None)
    rows = (
        (moment.name, moment.time, location)
        for moment, location in track(located, "Locating", len(moments) or None)
    )
    tabulate = partial(
        _tabulate,
        frame=localizer.site.frame if in_scan_frame and localizer.site else AS_IT_IS,
        latency=latency,
        dataset=moments.dataset,
    )
    table = tabulate(_follow_live(rows, tabulate, out) if moments.live else list(rows))
    if out is not None and not moments.live:
        write_poses(out, table)
    log.info(
        ", ".join(f"{count:,} {status}" for status, count in Counter(table.columns["status"]).most_common())
    )
    if set(table.columns["status"]) == {"lost"}:
        log.warning(
            "Nothing was located. Check that the photos are upright and of this site. If you gave them, "
            "check the calibration (in pixels), `fov` (in degrees across the width) and the known place."
        )
    return table


def _follow_live(
    rows: Iterator[_Row], tabulate: Callable[[list[_Row]], PoseTable], out: PathLike | None
) -> list[_Row]:
    """Until the camera ends or Ctrl+C. Each row reaches the file at once, and the last ones are returned."""
    if (first := next(rows, None)) is None:
        raise ScanposeError("The camera sent no frame. Check that it is on.")
    recent: deque[_Row] = deque(maxlen=_LIVE_ROWS)
    with Path(out or os.devnull).open("w", encoding="utf-8", newline="") as file, suppress(KeyboardInterrupt):
        for row in itertools.chain([first], rows):
            header, line = table_text(*pose_cells(tabulate([row])), at_once=1)
            print(line if recent else header + line, end="", file=file, flush=True)
            recent.append(row)
    return list(recent) or [first]


def _tabulate(rows: Sequence[_Row], frame: ScanFrame, latency: bool, dataset: Dataset | None) -> PoseTable:
    names, times, locations = zip(*rows, strict=True)
    columns: dict[str, list[Any]] = {
        field.name: [location.place and getattr(location.place, field.name) for location in locations]
        for field in fields(Place)
    }
    if dataset and "walk" in dataset.poses.columns:
        walks = dict(zip(dataset.poses.images or [], dataset.poses.columns["walk"], strict=True))
        columns["walk"] = [walks.get(name) for name in names]
    if dataset and dataset.poses.times is not None and all(time is None for time in times):
        clock = dict(zip(dataset.poses.images or [], dataset.poses.times.tolist(), strict=True))
        times = tuple(clock.get(name) for name in names)
    if dataset and not dataset.is_real:
        columns["simulated"] = ["true"] * len(names)
    if latency:
        columns["latency_ms"] = [one.seconds and round(1e3 * one.seconds, 1) for one in locations]
    columns["status"] = [location.status for location in locations]
    columns["error_m"] = [location.error_m for location in locations]
    timed = any(time is not None for time in times)
    return PoseTable.from_poses(
        [location.pose and frame.to_scan(location.pose) for location in locations],
        names,
        times if timed else None,
        columns,
    )

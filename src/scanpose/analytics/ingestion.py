"""Turning pose tables into stored visits."""

import datetime
import itertools
import time
from collections.abc import Iterator

import numpy as np

from scanpose.analytics.measures import Fix
from scanpose.analytics.store import Selection, Store, id_of
from scanpose.formats.names import video_of
from scanpose.formats.poses import PoseTable
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.sites import Place, Site

_FIXES_A_SECOND = 5


def add_visits(
    store: Store, walks: list[list[Fix]], kind: Selection, date: datetime.date | None = None, video: str = ""
) -> int:
    """Store walks, and count the new ones. An id follows from the path or the `video`'s digest."""
    started = time.mktime(date.timetuple()) if date else time.time()
    named = [
        (id_of(repr((kind.simulated, kind.vehicles, video or [fix[:3] for fix in fixes]))), started, fixes)
        for fixes in walks
    ]
    return store.add(named, vehicle=kind.vehicles, simulated=kind.simulated)


def fixes_of(site: Site, table: PoseTable, source: object) -> Iterator[list[Fix]]:
    """Yield each walk or video of a table. Only poses that were verified count, five a second at most."""
    if table.times is None:
        raise ScanposeError(f"{source} has no times, which a visit needs. Add a column 'time', in seconds.")
    blank, times = [None] * len(table), table.times
    videos = [video_of(image) for image in table.images] if table.images else blank
    keys = [repr(pair) for pair in zip(table.columns.get("walk", blank), videos, strict=True)]
    verified = np.array([status in (None, "ok") for status in table.columns.get("status", blank)], bool)
    usable = table.has_pose & ~np.isnan(times) & verified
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
        exhibit, distance = columns["exhibit"][row], columns["exhibit_distance"][row]
    else:
        seen = site.describe(pose)
        exhibit, distance = seen.exhibit, seen.exhibit_distance
    return Fix.at(round(seconds, 3), pose, Place(floor, room.id if room else None, exhibit, distance))

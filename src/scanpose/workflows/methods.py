"""The positioning methods by name, and following a recording with one."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from scanpose.formats.folders import PathLike
from scanpose.formats.odometry import Odometry
from scanpose.geometry import Pose
from scanpose.localization import Localizer, Location, Prior, Tracker
from scanpose.papers.positioning.built import BASELINES, Baseline
from scanpose.photos.frame_sets import FrameSet
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site
from scanpose.training.devices import one_core_a_thread, pick_device

DETECTORS = ("fasterrcnn", "maskrcnn", "retinanet")
STILLS_PER_SECOND = 5.0
Method = Localizer | Baseline


def site_or_folder(site: Site | PathLike) -> Site | Path:
    """The papers' methods can do without a scan: a plain folder then holds their models."""
    if isinstance(site, Site):
        return site
    return Site.open(site) if Path(site, "site.json").exists() else Path(site)


def open_method(site: Site | PathLike, method: str, device: str) -> Method:
    if choose("method", method, {"default": False} | dict.fromkeys(BASELINES, True)):
        return Baseline.open(site_or_folder(site), method, pick_device(device))
    return Localizer(site, device=device)


@dataclass(frozen=True)
class Following:
    """How one frame leads to the next."""

    fps: float = STILLS_PER_SECOND
    odometry: Odometry | None = None
    smooth: str = "trimmed"
    window: int = 5


def locate_moments(
    method: Method,
    moments: Iterable[FrameSet],
    prior: Prior | None = None,
    following: Following | None = None,
) -> Iterator[tuple[FrameSet, Location]]:
    """In order. The default method follows by tracking, and the others by smoothing."""
    if following is None:
        return _one_by_one(method, moments, prior)
    if isinstance(method, Localizer):
        return _tracked(method, moments, prior, following.fps, following.odometry)
    if following.odometry:
        raise ScanposeError("Only the default method takes odometry.")
    return _smoothed(method, _one_by_one(method, moments, prior), following)


def _timed(locate: Callable[[], Location]) -> Location:
    start = time.perf_counter()
    return replace(locate(), seconds=time.perf_counter() - start)


def _one_by_one(
    method: Method, moments: Iterable[FrameSet], prior: Prior | None
) -> Iterator[tuple[FrameSet, Location]]:
    def locate(moment: FrameSet) -> tuple[FrameSet, Location]:
        return moment, _timed(
            partial(method.locate, moment.shots, prior=prior)
        ) if moment.shots else Location("unreadable")

    with one_core_a_thread():
        yield from map_ordered(locate, moments)


def _smoothed(
    method: Baseline, located: Iterable[tuple[FrameSet, Location]], following: Following
) -> Iterator[tuple[FrameSet, Location]]:
    from scanpose.papers.positioning.smoothing import Smoother

    for _, recording in itertools.groupby(located, lambda pair: pair[0].recording):
        smooth = Smoother(following.smooth, following.window)
        for moment, location in recording:
            if pose := location.pose:
                mount = moment.shots[0].vehicle_from_camera or Pose.identity()
                location = replace(
                    method.answer(Pose(pose.rotation, smooth(pose.position)) @ mount, moment.shots[0]),
                    seconds=location.seconds,
                )
            yield moment, location


def _tracked(
    localizer: Localizer,
    moments: Iterable[FrameSet],
    prior: Prior | None,
    fps: float,
    odometry: Odometry | None,
) -> Iterator[tuple[FrameSet, Location]]:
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
                location = _timed(partial(tracker.track, moment.shots, time=clock, odometry=reading))
            yield moment, location

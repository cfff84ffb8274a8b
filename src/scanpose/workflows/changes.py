"""Finding where a building no longer matches its scan."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scanpose.detection import Sightings
from scanpose.detection.inventory import Inventory
from scanpose.detection.patches import Patch, check_patches, middles
from scanpose.detection.survey import Spot, Survey, find_spots, room_of, spot_at
from scanpose.formats.folders import PathLike, require_empty, require_writable, staged
from scanpose.geometry import Pose
from scanpose.localization import Location, reasons
from scanpose.methods import open_method
from scanpose.methods.interface import TrackingOptions
from scanpose.methods.sequences import locate_frames
from scanpose.photos.frame_sets import FrameSet, FrameSets
from scanpose.reports.changes import draw_changes
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log, track
from scanpose.sites import Site, open_site

_NEW_VIEW_METRES, _NEW_VIEW_DEGREES = 0.2, 12
_LOST_SECONDS, _LOST_FRAMES, _ONWARDS = 3.0, 8, 1.0
_CHECKED_PATCHES = 10
_SAY_NOTHING = (reasons.TOO_DARK, reasons.TOO_BLURRED, reasons.LITTLE_DETAIL, reasons.UNREADABLE)


def changes(
    site: Site | PathLike,
    inputs: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    camera: PathLike | None = None,
    fov: float | None = None,
) -> Survey:
    """Compare a filmed walk or drive with the scan, and list the rooms to scan again.

    Args:
        site: A site that has been built.
        inputs: Videos, photos in the order in which they were taken, folders, globs or a dataset.
        out: A new folder for each floor's plan, with the changes marked.
        camera: A calibration file.
        fov: Degrees across a photo's width, in place of `camera`.

    Returns:
        The places that differ, the exhibits that have moved or gone, and the rooms that were not checked.
    """
    if out is not None:
        require_empty(Path(out))
        require_writable(Path(out))
    site, frame_sets = open_site(site), FrameSets(inputs, camera, fov, None)
    if frame_sets.live:
        raise ScanposeError("changes takes files. Film the walk first.")
    method, walk = open_method("default", site, "cpu", "locate"), _Walk(site)

    def check(view: tuple[FrameSet, Location]) -> tuple[Sightings, Pose, list[Patch], list[Patch]]:
        (shot,), best = view[0].shots, view[1].candidates[0]
        patches = check_patches(site.renderer, shot.pixels, best.pose, best.camera)
        return method.detect(shot, view[1]), best.pose, *patches

    located = track(
        locate_frames(method, frame_sets, tracking=TrackingOptions()), "Comparing", len(frame_sets)
    )
    inventory = Inventory(site.exhibits)
    for sightings, pose, found, missing in method.map(check, walk.new_views(located)):
        inventory.add(sightings)
        inventory.add_patches(pose, found, missing)
    if not walk.located:
        raise ScanposeError(f"No frame could be located in {site.path}. 'scanpose locate' gives the reasons.")

    patches = inventory.patches()
    checked = Counter(room_of(site, point).id for point in middles(np.reshape(list(patches), (-1, 3))))
    confirmed = middles(
        np.reshape([patch for patch, is_changed in patches.items() if not is_changed], (-1, 3))
    )
    spots = find_spots(site, patches) + walk.losses
    known = {spot.room.id for spot in spots} | {
        room for room, count in checked.items() if count >= _CHECKED_PATCHES
    }
    unchecked = [room for room in site.rooms if room.id not in known]
    survey = Survey(spots, inventory.changes(), confirmed, unchecked, walk.frames, walk.located)
    if out is not None:
        with staged(Path(out)) as draft:
            draft.mkdir()
            draw_changes(site, survey, draft)
        log.info("Drew the plans in %s", out)
    return survey


@dataclass
class _Walk:
    """Follows the frames. A room that has changed wholly shows only as a stretch that cannot be located."""

    site: Site
    frames: int = 0
    located: int = 0
    losses: list[Spot] = field(default_factory=list)
    _last: Pose | None = None
    _lost_times: list[float | None] = field(default_factory=list)

    def new_views(self, located: Iterator[tuple[FrameSet, Location]]) -> Iterator[tuple[FrameSet, Location]]:
        """The located frames, less those that repeat the view before them."""
        recording = None
        for frame, location in located:
            self.frames += 1
            if frame.recording != recording:
                self._end_loss()
                recording, self._last = frame.recording, None
            if location.status != "ok" or not location.pose:
                if location.reason not in _SAY_NOTHING:
                    self._lost_times.append(frame.time)
                continue
            self.located += 1
            self._end_loss()
            last, pose = self._last, location.pose
            if (
                not last
                or last.distance_to(pose) > _NEW_VIEW_METRES
                or last.angle_to(pose) > _NEW_VIEW_DEGREES
            ):
                self._last = pose
                if not frame.shots[0].is_panorama:
                    yield frame, location
        self._end_loss()

    def _end_loss(self) -> None:
        times, self._lost_times = self._lost_times, []
        if self._last and len(times) >= _LOST_FRAMES:
            first, last = times[0], times[-1]
            if first is None or last is None or last - first >= _LOST_SECONDS:
                ahead = self._last.position + _ONWARDS * self._last.rotation[:, 2] * (1, 1, 0)
                self.losses.append(spot_at(self.site, ahead[None], len(times)))

"""The models of a served site, which follow its files as those change."""

import copy
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanpose.detection import Detector, Sightings
from scanpose.geometry import Camera, Pose
from scanpose.guiding.plans import BarePlan, draw_bare_plan
from scanpose.guiding.wayfinding import Wayfinder
from scanpose.localization import Localizer, Location, Shot
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.sites import Site, storage
from scanpose.sites.anchors import FILE, Anchors
from scanpose.training.weights import model_path


@dataclass(frozen=True, eq=False)
class SiteSnapshot:
    """One state of the site. A request keeps the one that it began with."""

    localizer: Localizer
    detector: Detector | None
    anchors: Anchors
    wayfinder: Wayfinder
    plans: dict[int, BarePlan]
    stamp: str

    @property
    def site(self) -> Site:
        return self.localizer.site

    def look(self, shot: Shot, location: Location) -> Sightings:
        return (
            self.detector.detect(shot, location=location) if self.detector else Sightings(location=location)
        )


class LiveSite:
    def __init__(self, site: Site, device: str) -> None:
        self._path, self._device, self._lock = site.path, device, threading.Lock()
        self._stamps = self._loaded = self._read_stamps()
        self.edition = self._prepare(Localizer(site, device=device))

    def refresh(self) -> None:
        """Files that cannot be used leave the last edition in service."""
        with self._lock:
            earlier, self._stamps = self._stamps, self._read_stamps()
            if earlier == self._stamps:
                return
            try:
                site = Site.open(self._path)
                if self._loaded[:2] == self._stamps[:2] and site.scan_digest == self.edition.site.scan_digest:
                    localizer, plans = copy.copy(self.edition.localizer), self.edition.plans
                    localizer.site = self.edition.site.with_labels(site.labels)
                else:
                    localizer, plans = Localizer(site, device=self._device), None
                self.edition, self._loaded = self._prepare(localizer, plans), self._stamps
                log.info("Loaded the changes to %s", self._path)
            except (ScanposeError, OSError) as error:
                log.warning("Still serving the earlier state. %s", error)

    def _read_stamps(self) -> list[int]:
        files = (
            model_path(self._path, "default"),
            *(self._path / name for name in (storage.MANIFEST, storage.LABELS, FILE)),
        )
        return [_modified(file) for file in files]

    def _prepare(self, localizer: Localizer, plans: dict[int, BarePlan] | None = None) -> SiteSnapshot:
        """A trial photo loads every kernel, so that the first visitor does not wait."""
        site = localizer.site
        detector = Detector(localizer) if site.exhibits else None
        plans = plans or {floor.id: draw_bare_plan(site, floor.id) for floor in site.floors}
        edition = SiteSnapshot(
            localizer, detector, Anchors.read(self._path), Wayfinder(site), plans, f"{sum(self._stamps):x}"
        )
        eye = site.walkable.points[site.walkable.clearance.argmax()] + np.array([0, 0, 1.5])
        pose = Pose.looking_at(eye, site.exhibits[0].center) if site.exhibits else Pose.from_angles(eye, 0)
        shot = Shot(site.renderer.render(pose, Camera.from_fov()).colour)
        edition.look(shot, localizer.locate([shot]))
        edition.look(shot, Location("lost"))
        return edition


def _modified(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0

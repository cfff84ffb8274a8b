"""The default detector: locate the photo, project the exhibits, and check each against the photo."""

import threading
from dataclasses import replace

import numpy as np

from scanpose.detection import projection
from scanpose.detection.appearance import Recogniser
from scanpose.detection.comparing import LEAST_SCORE, Comparison, Expected, compare, overall_light
from scanpose.detection.detections import Detection, Sightings
from scanpose.formats.coco import LEAST_SIDE, Region
from scanpose.formats.folders import PathLike
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.visibility import visible_share
from scanpose.localization import Localizer, Location
from scanpose.photos.shots import Shot, as_shots
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site, open_site

_SMALLEST, _RECOGNISABLE, _CLEAR_SHARE = 4, 40, 0.5
_GLANCING, _EDGE_ON, _UNVERIFIED = 0.3, 0.15, 0.05


class Detector:
    """Needs no training. Threads can share one."""

    def __init__(self, site: Site | PathLike | Localizer, *, device: str = "auto") -> None:
        self.site = site.site if isinstance(site, Localizer) else open_site(site)
        require_exhibits(self.site)
        self.localizer = site if isinstance(site, Localizer) else Localizer(self.site, device=device)
        self._recogniser: Recogniser | None = None
        self._lock = threading.Lock()

    @property
    def recogniser(self) -> Recogniser:
        with self._lock:
            self._recogniser = self._recogniser or Recogniser(self.site)
        return self._recogniser

    def detect(
        self, photo: Array | Shot, camera: Camera | None = None, *, location: Location | None = None
    ) -> Sightings:
        """The exhibits in an upright (H, W, 3) uint8 RGB photo. Give its `location` if that is known."""
        (shot,) = as_shots([photo] if isinstance(photo, Shot) else photo, camera)
        location = location or self.localizer.locate([shot])
        best = location.candidates[0] if location.candidates else None
        camera = best.camera.resized(*shot.pixels.shape[1::-1]) if best else shot.likely_camera
        sightings = Sightings(location=location)
        if body := location.pose or (best and best.pose):
            sightings = self._at(shot.pixels, body @ shot.body_from_camera, camera, location)
        if location.status == "ok":
            return sightings
        found = sightings.detections
        if best and best.displaced:  # The work itself led the localizer to where it used to be.
            found = [replace(one, source="appearance") for one in found if one.score >= LEAST_SCORE]
        found = found or self.recogniser.recognise(shot.pixels, camera.fx)
        return Sightings.of(found, shot.pixels, location=location)

    def _at(self, photo: Array, pose: Pose, camera: Camera, location: Location) -> Sightings:
        if not projection.shows_exhibits(self.site, pose, camera):
            return Sightings(location=location)
        frame, found, missing, gaps = self.site.renderer.render(pose, camera), {}, [], []
        known = frame.depth > 0
        expected = Expected(frame.colour, known, overall_light(photo, frame.colour, known))
        for index, region, core, distance in projection.project(self.site, frame, pose, camera):
            if min(region.pixels.shape) < _SMALLEST:
                continue
            exhibit = self.site.exhibits[index]
            squareness = projection.squareness(exhibit.cuboid, pose)
            score, shown = _check(photo, expected, region, core, squareness)
            if shown:
                found[index] = Detection(exhibit, index, score, shown, "projection", distance)
                continue
            if min(region.pixels.shape) >= _RECOGNISABLE and squareness > _GLANCING:
                gaps.append(projection.outline(exhibit.cuboid, pose, camera))
            if (
                min(region.pixels.shape) >= LEAST_SIDE
                and visible_share(exhibit.cuboid, pose, camera, frame.depth) > _CLEAR_SHARE
            ):
                missing.append(exhibit)
        # Another work may hang there now, or this one a little to the side.
        for corners in gaps:
            found = {one.index: one for one in self.recogniser.recognise(photo, camera.fx, corners)} | found
        seen = {one.exhibit.id for one in found.values()}
        return Sightings.of(
            list(found.values()), photo, [one for one in missing if one.id not in seen], location
        )


def _check(
    photo: Array, expected: Expected, region: Region, core: Region | None, squareness: float
) -> Comparison:
    """With pixels only if the exhibit is there. From the side, its glass mirrors the room."""
    if squareness > _GLANCING:
        result = compare(photo, expected, region, core)
        return result if result.score >= LEAST_SCORE else result._replace(shown=None)
    result = compare(photo, expected, region, None)
    if result.score >= LEAST_SCORE / 3:
        return result if result.score > 2 * LEAST_SCORE else result._replace(shown=region)
    if squareness > _EDGE_ON:
        return result._replace(shown=None)
    # All that can be asked is whether the wall is bare there.
    seen, wanted = (
        np.log(one[region.window][region.pixels].mean(axis=1) + 20).std() for one in (photo, expected.colour)
    )
    return Comparison(_UNVERIFIED, region if seen > wanted / 2 else None)


def require_exhibits(site: Site) -> None:
    if not site.exhibits:
        raise ScanposeError(
            f"{site.path} has no exhibits to detect. Label some with 'scanpose label' or 'scanpose match'."
        )

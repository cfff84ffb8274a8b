"""The default detector: locate the photo, project the exhibits, and check each against the photo."""

import threading
from dataclasses import replace

import numpy as np

from scanpose.detection import projection
from scanpose.detection.appearance import TemplateMatcher
from scanpose.detection.detections import Detection, Sightings
from scanpose.detection.verification import LEAST_SCORE, Comparison, ReferenceImage, compare
from scanpose.formats.coco import LEAST_SIDE, Region
from scanpose.formats.folders import PathLike
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.visibility import visible_share
from scanpose.localization import Localizer, Location
from scanpose.photos.shots import Shot, as_shots
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site, open_site

_SMALLEST, _RECOGNISABLE = 4, 40  # pixels
_GLANCING, _EDGE_ON = 0.3, 0.15  # cosines of the viewing angle
_CLEAR_SHARE = 0.5
_UNVERIFIED_SCORE, _FRAME_ONLY_SCORE = 0.05, 0.25


class Detector:
    """Finds a site's exhibits in photos, with no training. Threads can share one.

    Args:
        site: A built site with labelled exhibits, its folder, or a `Localizer` of it.
        device: As for `Localizer`.

    Example:
        >>> sightings = Detector("gallery").detect(pixels, camera)
        >>> [(one.exhibit.name, one.region.box) for one in sightings.detections]
    """

    def __init__(self, site: Site | PathLike | Localizer, *, device: str = "auto") -> None:
        self.site = site.site if isinstance(site, Localizer) else open_site(site)
        require_exhibits(self.site)
        self.localizer = site if isinstance(site, Localizer) else Localizer(self.site, device=device)
        self._matcher: TemplateMatcher | None = None
        self._lock = threading.Lock()

    @property
    def matcher(self) -> TemplateMatcher:
        """The matcher for exhibits that are out of place. Its templates are loaded on first use."""
        with self._lock:
            self._matcher = self._matcher or TemplateMatcher(self.site)
        return self._matcher

    def detect(
        self, photo: Array | Shot, camera: Camera | None = None, *, location: Location | None = None
    ) -> Sightings:
        """Find the exhibits in one photo.

        Args:
            photo: (H, W, 3) uint8 RGB, upright, or a `Shot`.
            camera: Its calibration. None has the focal length estimated.
            location: Where it was taken, if that is known, as from a `Tracker`.

        Returns:
            The exhibits that it shows, those that are missing from their places, and its location.
        """
        (shot,) = as_shots([photo] if isinstance(photo, Shot) else photo, camera)
        location = location or self.localizer.locate([shot])
        best = location.candidates[0] if location.candidates else None
        camera = best.camera.resized(*shot.pixels.shape[1::-1]) if best else shot.likely_camera
        sightings = Sightings(location=location)
        if shot.is_panorama:  # Exhibits are compared through one pinhole camera, which it has not.
            return Sightings.of(self.matcher.match(shot.pixels, camera.fx), shot.pixels, location=location)
        if body := location.pose or (best.pose if best else None):
            sightings = self._at(shot.pixels, body @ shot.body_from_camera, camera, location)
        if location.status == "ok":
            return sightings
        found = sightings.detections
        if best and best.displaced:  # The work itself led the localizer to where it used to be.
            found = [replace(one, source="appearance") for one in found if one.score >= LEAST_SCORE]
        found = found or self.matcher.match(shot.pixels, camera.fx)
        return Sightings.of(found, shot.pixels, location=location)

    def _at(self, photo: Array, pose: Pose, camera: Camera, location: Location) -> Sightings:
        if not projection.shows_exhibits(self.site, pose, camera):
            return Sightings(location=location)
        frame = self.site.renderer.render(pose, camera)
        reference = ReferenceImage.of(photo, frame.colour, frame.depth > 0)
        found, missing, gaps = {}, [], []
        for index, region, core, distance in projection.project(self.site, frame, pose, camera):
            exhibit, side = self.site.exhibits[index], min(region.pixels.shape)
            if side < _SMALLEST:
                continue
            view_cosine = projection.view_cosine(exhibit.cuboid, pose)
            score, shown = _check(photo, reference, region, core, view_cosine)
            if shown:
                found[index] = Detection(exhibit, index, score, shown, "projection", distance)
                continue
            if side >= _RECOGNISABLE and view_cosine > _GLANCING:
                gaps.append(projection.outline(exhibit.cuboid, pose, camera))
            if side >= LEAST_SIDE and visible_share(exhibit.cuboid, pose, camera, frame.depth) > _CLEAR_SHARE:
                missing.append(exhibit)
        # Another work may hang there now, or this one a little to the side.
        for corners in gaps:
            found = {one.index: one for one in self.matcher.match(photo, camera.fx, corners)} | found
        seen = {one.exhibit.id for one in found.values()}
        sightings = Sightings.of(list(found.values()), photo, location)
        return replace(sightings, missing=[one for one in missing if one.id not in seen])


def _check(
    photo: Array, reference: ReferenceImage, region: Region, core: Region | None, view_cosine: float
) -> Comparison:
    """Give pixels only if the exhibit is there. From the side, its glass mirrors the room."""
    if view_cosine > _GLANCING:
        result = compare(photo, reference, region, core)
        return result if result.score >= LEAST_SCORE else result._replace(shown=None)
    result = compare(photo, reference, region, None)
    if result.score >= LEAST_SCORE / 3:
        shown = result.shown if result.score > 2 * LEAST_SCORE else region
        # The frame alone says that something hangs there, but not what. Its side covers part of the core.
        is_known = core is None or compare(photo, reference, region, core).score > 2 * LEAST_SCORE
        return Comparison(result.score if is_known else min(result.score, _FRAME_ONLY_SCORE), shown)
    if view_cosine > _EDGE_ON:
        return result._replace(shown=None)
    # All that can be asked is whether the wall is bare there.
    greys = (one[region.window][region.pixels].mean(axis=1) for one in (photo, reference.colour))
    seen, wanted = (np.log(grey + 20).std() for grey in greys)
    return Comparison(_UNVERIFIED_SCORE, region if seen > wanted / 2 else None)


def require_exhibits(site: Site) -> None:
    if not site.exhibits:
        raise ScanposeError(
            f"{site.path} has no exhibits to detect. Label some with 'scanpose label' or 'scanpose match'."
        )

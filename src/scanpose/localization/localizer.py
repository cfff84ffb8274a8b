"""From one moment's photos to a pose."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.folders import PathLike
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.camera import pixel_grid
from scanpose.localization import thresholds
from scanpose.localization.alignment import Alignment
from scanpose.localization.locations import Candidate, Location, Prior
from scanpose.localization.maps import Map
from scanpose.localization.query import Query
from scanpose.localization.search import Search
from scanpose.localization.space import FreeSpace
from scanpose.photos.shots import Shot, as_shots
from scanpose.runtime.devices import require_device
from scanpose.sites import Place, Site, open_site

_SEEN_WITHIN_M = 0.4


class Localizer:
    """Locates photos in a built site. It only reads the site, and threads can share one.

    Args:
        site: A site for which `build` has been run.
        device: Checked, but without effect: the map's int8 network runs on the CPU.

    Example:
        >>> location = Localizer("gallery").locate(pixels, Camera.from_fov(640, 480, 65))
        >>> location.status, location.place.room
        ('ok', '5')
    """

    def __init__(self, site: Site | PathLike, *, device: str = "auto") -> None:
        require_device(device)
        self.site = open_site(site)
        self._map = Map.read(self.site)
        self._space = FreeSpace(self.site)

    def locate(
        self, photo: Array | Sequence[Shot], camera: Camera | None = None, *, prior: Prior | None = None
    ) -> Location:
        """Find where a photo was taken.

        Args:
            photo: An upright (H, W, 3) uint8 RGB array, or the shots that a rig took at one time.
            camera: The array's calibration. None has the focal length estimated.
            prior: Where the camera is known to be.
        """
        shots = as_shots(photo, camera)
        return self.answer(shots, self.search(shots, prior).run())

    def with_site(self, site: Site) -> "Localizer":
        """The same map, for a `site` that has the same scan and other labels."""
        other = copy.copy(self)
        other.site = site
        return other

    def seen_from(self, views: Sequence[Pose]) -> "Localizer":
        """A localizer that knows only the landmarks near what cameras at the poses `views` see."""
        probe, points = Camera.from_fov(24, 24, 90), []
        for pose, frame in zip(
            views, self.site.renderer.render_batch(views, probe, colour=False), strict=True
        ):
            points.append(pose.apply(probe.unproject(pixel_grid(24, 24), frame.depth)[frame.depth > 0]))
        landmarks, other = self._map.landmarks, copy.copy(self)
        distances = KDTree(np.concatenate(points)).query(landmarks.positions)[0]
        other._map = replace(self._map, landmarks=landmarks.select(distances < _SEEN_WITHIN_M))
        return other

    def search(self, shots: Sequence[Shot], prior: Prior | None) -> Search:
        """The search for the poses that fit the `shots` and the `prior`, ready to run."""
        prior = prior or Prior()
        prior.check(self.site)
        queries = [Query.from_photo(one.pixels, one.likely_camera, one.vehicle_from_camera) for one in shots]
        spread = max(map(_focal_spread, shots))
        allows = partial(prior.allows, self.site)
        return Search(self._map, self.site.renderer, self._space, queries, spread, allows)

    def answer(self, shots: Sequence[Shot], alignments: Sequence[Alignment]) -> Location:
        """The location that the verified `alignments` of the `shots` amount to."""
        camera = shots[0].camera or shots[0].likely_camera
        candidates = tuple(
            Candidate(one.pose, one.error_m, one.agreement, one.estimate.zoomed(camera), one.displaced)
            for one in alignments
        )
        if len(candidates) != 1 or candidates[0].displaced:
            return Location("ambiguous" if candidates else "lost", candidates=candidates)
        best = candidates[0]
        return Location("ok", best.pose, best.error_m, self.place(best.pose, shots[0]), candidates)

    def place(self, pose: Pose, shot: Shot) -> Place:
        """Where the `shot`'s camera is if its body has this `pose`, and what it looks at."""
        return self.site.describe(pose @ shot.body_from_camera, shot.camera)


def _focal_spread(shot: Shot) -> float:
    if not shot.camera:
        return thresholds.UNKNOWN_FOCAL_SPREAD
    return 0.0 if shot.exact_focal else thresholds.ROUGH_FOCAL_SPREAD

"""From one moment's photos to a pose."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.folders import PathLike
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.camera import same_aspect
from scanpose.localization.alignment import Alignment
from scanpose.localization.landmarks import index_landmarks
from scanpose.localization.locations import Candidate, Location, Prior, Shot
from scanpose.localization.maps import read_map
from scanpose.localization.query import Query
from scanpose.localization.search import Search
from scanpose.localization.space import FreeSpace
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Place, Site, open_site
from scanpose.training.devices import pick_device

_SEEN = 0.4
_USUAL_FOV = 66.0
"""Degrees across the longer side of a phone's main camera, where the search for a focal length starts."""
_UNKNOWN_FOCAL, _ROUGH_FOCAL = 0.2, 0.03
"""Deviations of the log of the focal length."""


class Localizer:
    """Locates photos in a built site. It only reads the site, and threads can share one."""

    def __init__(self, site: Site | PathLike, *, device: str = "auto") -> None:
        self.site = open_site(site)
        self._map = read_map(self.site, pick_device(device))
        self._space = FreeSpace(self.site)

    def locate(
        self, photo: Array | Sequence[Shot], camera: Camera | None = None, *, prior: Prior | None = None
    ) -> Location:
        """Locate an upright (H, W, 3) uint8 RGB photo, or the shots that a rig took at one moment."""
        shots = as_shots(photo, camera)
        return self.answer(shots, self.search(shots, prior).run())

    def seen_from(self, views: Sequence[Pose]) -> "Localizer":
        """A localizer that knows only the landmarks near what those views show."""
        probe, points = Camera.from_fov(24, 24, 90), []
        rays = probe.unproject(np.argwhere(np.ones((24, 24)))[:, ::-1])
        for pose in views:
            depth = self.site.renderer.render(pose, probe, colour=False, mask=False).depth.ravel()
            points.append(pose.apply(rays * depth[:, None])[depth > 0])
        landmarks, other = self._map.landmarks, copy.copy(self)
        descriptors = landmarks.descriptors.transpose(0, 2, 1).reshape(len(landmarks.positions), -1)
        seen = (
            KDTree(np.concatenate(points)).query(landmarks.positions, distance_upper_bound=_SEEN)[0] < _SEEN
        )
        kept = seen & ~np.isnan(descriptors[:, 0])
        other._map = replace(
            self._map, landmarks=index_landmarks(landmarks.positions[kept], descriptors[kept], 0)
        )
        return other

    def search(self, shots: Sequence[Shot], prior: Prior | None) -> Search:
        prior = prior or Prior()
        prior.check(self.site)
        queries = [Query.from_photo(shot.pixels, camera_of(shot), shot.vehicle_from_camera) for shot in shots]
        spread = max(map(_focal_spread, shots))
        return Search(
            self._map, self.site.renderer, self._space, queries, spread, partial(prior.allows, self.site)
        )

    def answer(self, shots: Sequence[Shot], alignments: Sequence[Alignment]) -> Location:
        """The location that these verified poses amount to."""
        camera = camera_of(shots[0])
        candidates = tuple(
            Candidate(
                one.estimate.site_from_body,
                one.error_m,
                one.agreement,
                one.estimate.zoomed(camera),
                one.displaced,
            )
            for one in alignments
        )
        if len(candidates) != 1 or candidates[0].displaced:
            return Location("ambiguous" if candidates else "lost", candidates=candidates)
        best = candidates[0]
        return Location("ok", best.pose, best.error_m, self.place(best.pose, shots[0]), candidates)

    def place(self, pose: Pose, shot: Shot) -> Place:
        """Where the shot's camera is, and what it looks at."""
        return self.site.describe(pose @ (shot.vehicle_from_camera or Pose.identity()), shot.camera)


def as_shots(photo: Array | Sequence[Shot], camera: Camera | None) -> Sequence[Shot]:
    shots = [Shot(photo, camera)] if isinstance(photo, np.ndarray) else photo
    if not isinstance(shots, Sequence) or not shots or not all(isinstance(shot, Shot) for shot in shots):
        raise ScanposeError(
            "Give a photo as an array of pixels, or a list of Shots. For files, use scanpose.locate."
        )
    for shot in shots:
        pixels = shot.pixels
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ScanposeError(
                f"A photo is a (height, width, 3) uint8 RGB array, not {pixels.shape} {pixels.dtype}."
            )
        height, width = pixels.shape[:2]
        if shot.camera and not same_aspect((width, height), (shot.camera.width, shot.camera.height)):
            raise ScanposeError(
                f"The photo is {width}x{height}, but its camera is {shot.camera.width}x{shot.camera.height}, "
                "another aspect. Give the camera of this crop and orientation."
            )
    if len(shots) > 1 and not all(shot.camera and shot.vehicle_from_camera for shot in shots):
        raise ScanposeError(
            "Each camera of a rig needs its mount and its focal length. "
            "Add fx,fy,cx,cy to the rig table, or give `camera` or `fov`."
        )
    return shots


def _focal_spread(shot: Shot) -> float:
    if not shot.camera:
        return _UNKNOWN_FOCAL
    return 0.0 if shot.exact_focal else _ROUGH_FOCAL


def camera_of(shot: Shot) -> Camera:
    if shot.camera:
        return shot.camera
    height, width = shot.pixels.shape[:2]
    return Camera.from_focal(width, height, Camera.from_fov(max(width, height), fov=_USUAL_FOV).fx)

"""What a site looks like from many places: how far one sees, how much detail, and how much is seen twice."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site
from scanpose.sites.surface import EYE_HEIGHT

CLOSE, OPEN = "close", "open"
_PROBE, _THUMBNAIL = (64, 48), (16, 12)
_HEADINGS, _ELSEWHERE, _ELBOW_ROOM = 8, 3.0, 0.5


def standing_places(site: Site) -> Array:
    """The cells at which someone might stop to take a photo."""
    clearance = site.walkable.clearance
    return np.flatnonzero(clearance >= min(_ELBOW_ROOM, np.median(clearance)))


def detail_of(colour: Array) -> float:
    """The share of a small picture that has an edge."""
    return float(np.mean(np.abs(cv2.Laplacian(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), cv2.CV_16S)) > 14))


@dataclass(frozen=True, eq=False)
class Views:
    """Eight level views from each of some places."""

    poses: list[Pose]
    distances: Array
    """(N,) median depths, NaN where little was scanned"""
    details: Array
    thumbnails: Array

    @classmethod
    def survey(cls, site: Site, camera: Camera, places: int, random: np.random.Generator) -> "Views":
        eyes = site.walkable.eyes(
            site.walkable.points[random.choice(standing_places(site), places)], EYE_HEIGHT
        )
        poses = [Pose.from_angles(eye, 360 * turn / _HEADINGS) for eye in eyes for turn in range(_HEADINGS)]
        probe = Camera.from_focal(*_PROBE, camera.fx * _PROBE[0] / camera.width)

        def look(pose: Pose) -> tuple[float, float, Array]:
            frame = site.renderer.render(pose, probe, mask=False)
            depths = frame.depth[frame.depth > 0]
            small = (
                cv2.resize(frame.colour, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
            )
            return (
                float(np.median(depths)) if depths.size > frame.depth.size / 4 else np.nan,
                detail_of(frame.colour),
                small,
            )

        looks = zip(*track(map_ordered(look, poses), "Surveying the site", len(poses)), strict=True)
        views = cls(poses, *map(np.array, looks))
        if np.isnan(views.distances).mean() > 0.95:
            raise ScanposeError(f"{site.path} shows almost nothing at eye level. Check its plan.")
        return views

    @cached_property
    def places(self) -> Array:
        return np.array([pose.position for pose in self.poses[::_HEADINGS]])

    @cached_property
    def is_open(self) -> Array:
        """For each place. The nearest third of what it sees decides, so that an aisle is close."""
        around = np.nan_to_num(self.distances, nan=np.nanmax(self.distances)).reshape(-1, _HEADINGS)
        reach = np.log(np.sort(around, axis=1)[:, 2:6]).mean(axis=1)
        nearby = self._tree.query(self.places, min(5, len(reach)))[1].reshape(len(reach), -1)
        reach = reach[nearby].mean(axis=1)
        threshold = np.clip(np.percentile(reach, (5, 95)).mean(), *np.percentile(reach, (15, 85)))
        return np.asarray(reach > threshold)

    def areas(self, positions: Array) -> Array:
        return np.where(self.is_open[self._tree.query(positions)[1]], OPEN, CLOSE)

    @cached_property
    def likenesses(self) -> Array:
        """(N,) each view's highest correlation with one from elsewhere, or in another direction."""
        pixels = self.thumbnails.reshape(len(self.poses), -1, 3)
        unit = (pixels - pixels.mean(axis=1, keepdims=True)).reshape(len(pixels), -1)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-6
        near = np.linalg.norm(self.places[:, None] - self.places, axis=2) < _ELSEWHERE
        same = np.kron(near, np.eye(_HEADINGS, dtype=bool))
        return np.asarray(np.where(same, -1, unit @ unit.T).max(axis=1))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)

"""What a site looks like from many places: how far one sees, how much detail, and how much is seen twice."""

from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.sites import Site
from scanpose.sites.surface import EYE_HEIGHT

CLOSE, OPEN = "close", "open"
_HEADINGS = 8
_THUMBNAIL = (16, 12)
_ELSEWHERE, _CLEARANCE = 3.0, 0.5  # metres from another place, and from walls


def standing_places(site: Site) -> Array:
    """Return the walkable cells at which someone might stop to take a photo."""
    clearance = site.walkable.clearance
    return np.flatnonzero(clearance >= min(_CLEARANCE, np.median(clearance)))


def random_eyes(site: Site, count: int, random: np.random.Generator, cells: Array | None = None) -> Array:
    """Draw (count, 3) positions at eye height above the `cells`, or above any standing places."""
    chosen = random.choice(standing_places(site) if cells is None else cells, count)
    return site.walkable.eyes(site.walkable.points[chosen], EYE_HEIGHT)


def probe_camera(camera: Camera) -> Camera:
    """Return a 64x48 pinhole camera with the same focal length for its width."""
    return Camera.from_focal(64, 48, camera.fx * 64 / camera.width)


def edge_density(colour: Array) -> float:
    """Return the share of a small image's pixels that lie on an edge."""
    return float(np.mean(np.abs(cv2.Laplacian(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), cv2.CV_16S)) > 14))


class ViewSamples:
    """Eight level views from each of some places."""

    def __init__(self, site: Site, camera: Camera, places: int, random: np.random.Generator) -> None:
        self.places = random_eyes(site, places, random)
        self._tree = KDTree(self.places)
        headings = np.arange(0, 360, 360 / _HEADINGS)
        self.poses = [Pose.from_angles(eye, heading) for eye in self.places for heading in headings]
        frames = site.renderer.render_batch(self.poses, probe_camera(camera), mask=False)
        distances, details, thumbnails = [], [], []
        for frame in track(frames, "Surveying the site", len(self.poses)):
            depths = frame.depth[frame.depth > 0]
            distances.append(float(np.median(depths)) if depths.size > frame.depth.size / 4 else np.nan)
            details.append(edge_density(frame.colour))
            thumbnails.append(cv2.resize(frame.colour, _THUMBNAIL, interpolation=cv2.INTER_AREA))
        self.distances = np.array(distances)
        """(N,) median depths in metres, NaN where little was scanned"""
        self.edge_densities = np.array(details)
        self._thumbnails = np.array(thumbnails, np.float32)
        if np.isnan(self.distances).mean() > 0.95:
            raise ScanposeError(f"{site.path} shows almost nothing at eye level. Check its plan.")

    @cached_property
    def is_open(self) -> Array:
        """Whether each place is in the open. Its nearer views decide, so that an aisle is close."""
        around = np.nan_to_num(self.distances, nan=np.nanmax(self.distances)).reshape(-1, _HEADINGS)
        reach = np.log(np.sort(around, axis=1)[:, 2:6]).mean(axis=1)
        nearby = self._tree.query(self.places, min(5, len(reach)))[1].reshape(len(reach), -1)
        reach = reach[nearby].mean(axis=1)
        threshold = np.clip(np.percentile(reach, (5, 95)).mean(), *np.percentile(reach, (15, 85)))
        return np.asarray(reach > threshold)

    def areas(self, positions: Array) -> Array:
        """Return `OPEN` or `CLOSE` for each of (N, 3) positions."""
        return np.where(self.is_open[self._tree.query(positions)[1]], OPEN, CLOSE)

    @cached_property
    def similarities(self) -> Array:
        """(N,) each view's highest correlation with one from elsewhere, or in another direction."""
        pixels = self._thumbnails.reshape(len(self.poses), -1, 3)
        unit = (pixels - pixels.mean(axis=1, keepdims=True)).reshape(len(pixels), -1)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-6
        near = np.linalg.norm(self.places[:, None] - self.places, axis=2) < _ELSEWHERE
        same = np.kron(near, np.eye(_HEADINGS, dtype=bool))
        return np.asarray(np.where(same, -1, unit @ unit.T).max(axis=1))

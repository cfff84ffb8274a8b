"""Laying a new scan of a place over the old one, so that the old one's labels still fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from scanpose.geometry import Array, Mesh, Pose
from scanpose.geometry.surfaces import sample_colours
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.sites.upright import sample_building

LEAST_OVERLAP = 0.5
"""Of the smaller scan's walls and furniture. Floors and ceilings would fit any building."""
_NEAR = 0.06
_PLAN_CELLS, _FINEST_CELL = 192, 0.2
_TURNS, _LIFTS, _TRIES = 180, 3, 8
_SAME_FRAME = 0.01
"""Metres. A scan that would move less than this is in the site's frame already."""


class Registration(NamedTuple):
    site_from_scan: Pose
    overlap: float
    coverage: float
    """the new scan's share of the old one's area"""
    correlation: float
    """the correlation of the colours where the two overlap"""

    @property
    def score(self) -> float:
        return self.overlap * (1 + self.correlation)


class _Cloud:
    """Points from their own middle, so that survey coordinates lose nothing."""

    def __init__(self, mesh: Mesh) -> None:
        samples, self.middle = sample_building(mesh)
        shuffled = np.random.default_rng(0).permutation(len(samples.points))
        self.points, self.normals = samples.points[shuffled], samples.normals[shuffled]
        self.colours = sample_colours(mesh, samples)[shuffled]
        self.upright = np.abs(self.normals[:, 2]) < 0.7
        self.area = samples.area
        self.tree = KDTree(self.points, balanced_tree=False)


def align_scan(new: Mesh, old: Mesh) -> Registration | None:
    """Register an upright scan in metres to another. Returns None if they are not of one place."""
    moving, fixed = map_ordered(_Cloud, (new, old))
    unmoved = Pose(np.eye(3), moving.middle - fixed.middle)
    starts = [unmoved, *_rough_poses(moving, fixed)]
    refined = map_ordered(lambda start: _evaluate(moving, fixed, _icp(moving, fixed, start)), starts)
    fits = list(track(refined, "Aligning with the earlier scan", len(starts)))
    best = max(fits, key=lambda fit: fit.score)
    # In a symmetrical building, the frame that the scan came in breaks the tie.
    best = fits[0] if fits[0].score > 0.97 * best.score else best
    if best.overlap < LEAST_OVERLAP:
        return None
    some = moving.points[:1000]
    if np.median(np.linalg.norm(best.site_from_scan.apply(some) - unmoved.apply(some), axis=1)) < _SAME_FRAME:
        return best._replace(site_from_scan=Pose.identity())
    to_site, from_scan = Pose(np.eye(3), fixed.middle), Pose(np.eye(3), -moving.middle)
    return best._replace(site_from_scan=to_site @ best.site_from_scan @ from_scan)


def _rough_poses(moving: _Cloud, fixed: _Cloud) -> Iterator[Pose]:
    """Turn the new plan all the way round, and slide it over the old one at each turn."""
    walls = [cloud.points[cloud.upright][:40_000, :2] for cloud in (moving, fixed)]
    if not all(map(len, walls)):
        return
    reach = sum(float(np.quantile(np.hypot(*some.T), 0.98)) for some in walls)
    cell = max(_FINEST_CELL, reach / _PLAN_CELLS)
    size = fft.next_fast_len(int(2.2 * reach / cell) + 8, real=True)

    def spectrum(xy: Array) -> Array:
        columns, rows = np.round(xy[np.abs(xy).max(axis=1) < reach] / cell).astype(int).T % size
        plan = np.sqrt(np.bincount(columns * size + rows, minlength=size**2).astype(np.float32))
        return np.asarray(fft.rfft2(plan.reshape(size, size)))

    waves = np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size))
    # Without the longest waves, which would only lay one crowded part on another.
    band_pass = np.exp(-((4 * waves) ** 2)) - np.exp(-((25 * waves) ** 2))
    target = spectrum(walls[1]) * band_pass.astype(np.float32)

    def slide(yaw: float) -> tuple[float, Pose]:
        turn = Pose.from_z_rotation((0, 0, 0), yaw).rotation
        scores = fft.irfft2(target * np.conj(spectrum(walls[0] @ turn[:2, :2].T)), (size, size))
        shift = (np.array(np.unravel_index(scores.argmax(), scores.shape)) + size // 2) % size - size // 2
        return float(scores.max()), Pose(turn, np.append(shift * cell, 0))

    scores, poses = zip(*map_ordered(slide, np.arange(_TURNS) * 360 / _TURNS), strict=True)
    lifts = _height_offsets(moving, fixed)
    for turn in _peaks(np.array(scores), _TRIES):
        for lift in lifts:
            yield Pose(poses[turn].rotation, poses[turn].position + np.array([0, 0, lift]))


def _height_offsets(moving: _Cloud, fixed: _Cloud) -> Array:
    """The changes of height that lay floors on floors."""
    edges = np.arange(-60, 60, 0.1)
    new, old = (np.sqrt(np.histogram(one.points[~one.upright, 2], edges)[0]) for one in (moving, fixed))
    scores = np.correlate(old, new, "full")
    peaks = _peaks(scores, _LIFTS)
    return np.asarray((peaks[scores[peaks] >= 0.5 * scores.max()] - (len(new) - 1)) * 0.1)


def _peaks(scores: Array, count: int) -> Array:
    peaks = np.flatnonzero(scores == ndimage.maximum_filter1d(scores, 9, mode="wrap"))
    return np.asarray(peaks[np.argsort(-scores[peaks], kind="stable")[:count]])


def _icp(moving: _Cloud, fixed: _Cloud, pose: Pose) -> Pose:
    """Refine a pose by point-to-plane ICP."""
    spacing = 2 * np.sqrt(fixed.area / len(fixed.points))
    for reach in (0.8, 0.6, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.05, 0.03, 0.03):
        points, own_normals = pose.apply(moving.points[:3000]), moving.normals[:3000] @ pose.rotation.T
        distances, nearest = fixed.tree.query(points, distance_upper_bound=reach + spacing)
        found = np.isfinite(distances)
        points, normals = points[found], fixed.normals[nearest[found]]
        gaps = ((fixed.points[nearest[found]] - points) * normals).sum(axis=1)
        weights = (np.abs((normals * own_normals[found]).sum(axis=1)) > 0.8) / (1 + (3 * gaps / reach) ** 2)
        slopes = np.hstack([np.cross(points, normals), normals]) * weights[:, None]
        change = np.linalg.solve(slopes.T @ slopes + 0.1 * np.eye(6), slopes.T @ (gaps * weights))
        pose = Pose.identity().perturbed(change) @ pose
    return pose


def _evaluate(moving: _Cloud, fixed: _Cloud, pose: Pose) -> Registration:
    small, large = sorted((moving, fixed), key=lambda cloud: cloud.area)
    large_from_small = pose if small is moving else pose.inverse()
    chosen = np.flatnonzero(small.upright)[:6000]
    points = large_from_small.apply(small.points[chosen])
    reach = _NEAR + 2 * np.sqrt(large.area / len(large.points))
    distances, nearest = large.tree.query(points, distance_upper_bound=reach)
    found = np.isfinite(distances)
    chosen, nearest = chosen[found], nearest[found]
    gaps = ((large.points[nearest] - points[found]) * large.normals[nearest]).sum(axis=1)
    facing = ((small.normals[chosen] @ large_from_small.rotation.T) * large.normals[nearest]).sum(axis=1)
    on = (np.abs(gaps) < _NEAR) & (np.abs(facing) > 0.7)
    if on.sum() < 10:
        return Registration(pose, 0.0, 0.0, 0.0)
    colours = small.colours[chosen[on]], large.colours[nearest[on]]
    ours, theirs = (some - some.mean(axis=0) for some in colours)
    correlation = (ours * theirs).sum() / (np.sqrt((ours**2).sum() * (theirs**2).sum()) + 1e-3)
    overlap = float(on.sum() / len(found))
    return Registration(pose, overlap, overlap * small.area / fixed.area, float(correlation))

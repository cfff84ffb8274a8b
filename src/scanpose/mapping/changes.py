"""What a new scan changed since a site's map was learnt, found by drawing both from the same views."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array
from scanpose.localization.maps import Map
from scanpose.mapping.viewpoints import Viewpoint
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site, history

_PROBE = 8, 6
_SAME_DEPTH, _SAME_COLOUR = 0.001, 6
_AFFECTED = 0.15
"""The share of a view that must have changed for it to be learnt again."""
_MOST_AT_ONCE, _MOST_IN_ALL = 0.35, 0.6
"""Shares of the site, past which a full build is about as quick, and better."""
_FARTHEST = 0.6
"""Metres. A landmark this far from all that is seen stood on something that has gone."""


class Earlier(NamedTuple):
    map: Map
    site: Site
    """as it was when the map was learnt"""


@dataclass(frozen=True, eq=False)
class Change:
    affected: list[Viewpoint]
    unaffected: list[Viewpoint]
    points: Array
    """(N, 3) on the new surface, as densely as the views see it"""
    share: float
    """of all that they see"""
    _tree: KDTree
    _is_same: Array

    def spares(self, points: Array) -> Array:
        """Which of (N, 3) points lie where nothing changed."""
        nearest = self._tree.query(points, distance_upper_bound=_FARTHEST)[1]
        return np.asarray(np.append(self._is_same, False)[nearest])


def find_earlier(site: Site, recipe: str) -> Earlier | None:
    """The site's map, if it was built in the same way from a scan that the history holds."""
    try:
        old = Map.read(site, of_any_scan=True)
        is_usable = old.recipe == recipe and old.scan_digest != site.scan_digest
        before = history.with_digest(site, old.scan_digest) if is_usable else None
    except ScanposeError:
        return None
    return Earlier(old, before) if before else None


def find_change(site: Site, earlier: Earlier, views: list[Viewpoint]) -> Change | None:
    """Compare the two scans. Returns None if too much has changed to relearn only that."""
    renderers = site.renderer, earlier.site.renderer

    def compare(view: Viewpoint) -> tuple[Array, Array, Array]:
        pose, camera = view.site_from_camera, view.camera.resized(*_PROBE)
        now, then = (renderer.render(pose, camera, mask=False) for renderer in renderers)
        same = np.abs(now.depth - then.depth) <= _SAME_DEPTH * now.depth
        same &= np.abs(now.colour.astype(int) - then.colour).max(axis=2) <= _SAME_COLOUR
        shown, gone = now.depth > 0, (then.depth > 0) & (then.depth < 0.99 * now.depth)
        points, vanished = (
            pose.apply(camera.unproject(np.argwhere(mask)[:, ::-1], frame.depth[mask]))
            for frame, mask in ((now, shown), (then, gone))
        )
        return points, same[shown], vanished

    compared = list(track(map_ordered(compare, views), "Finding what changed", len(views)))
    points, same, vanished = map(np.concatenate, zip(*compared, strict=True))
    share = float(1 - same.mean())
    if share > _MOST_AT_ONCE or share + earlier.map.relearnt > _MOST_IN_ALL:
        return None
    is_affected = [(~alike).sum() > _AFFECTED * len(alike) for _, alike, _ in compared]
    return Change(
        [view for view, affected in zip(views, is_affected, strict=True) if affected],
        [view for view, affected in zip(views, is_affected, strict=True) if not affected],
        points[~same],
        share,
        KDTree(np.vstack([points, vanished]), balanced_tree=False),
        np.append(same, np.zeros(len(vanished), bool)),
    )

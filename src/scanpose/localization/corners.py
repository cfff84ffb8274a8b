"""Finding where a site repeats itself exactly, as racks and stacks of boxes do, by Hough voting on corners.

A landmark is too rough for that, and a network tells copies apart by chance details or not at all.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.arrays import cell_keys, first_of_each
from scanpose.localization import thresholds
from scanpose.localization.query import smooth, to_grey
from scanpose.rendering import Frame

_CORNERS_A_VIEW, _FAINTEST = 60, 0.03
_FARTHEST = 8.0
"""Metres. Farther off, a pixel is too large to place a corner."""
_SAME_CORNER = 0.05
"""Metres within which sightings are of one corner."""
_SAME_HEIGHT, _SAME_COLOUR, _BIN = 0.03, 0.25, 0.08
"""How alike copies of a corner are, in metres and in log colours, and the metres in which votes add up."""
_PARTNERS = 50
"""For each corner, the nearest so many that are like it vote. A floor's pattern has thousands."""
_TURNS = [Pose.from_z_rotation((0, 0, 0), degrees) for degrees in (0, 90, 180, 270)]


class Corners(NamedTuple):
    """Corners of the site's surface. Those of a map are sorted by their z."""

    corner_points: Array
    """(N, 3)"""
    corner_colours: Array
    """(N, 3) float32 logs of the mean colour around each"""

    @classmethod
    def seen_in(
        cls, frame: Frame, site_from_camera: Pose, camera: Camera, area: Array | None = None
    ) -> "Corners":
        """The strongest corners of a render, within an (H, W) mask if one is given."""
        # A corner against the background belongs to the nearer surface.
        depth = cv2.erode(frame.depth, np.ones((3, 3)))
        usable = (depth > 0) & (depth < _FARTHEST) & (True if area is None else area)
        grey = smooth(to_grey(frame.colour))
        found = cv2.goodFeaturesToTrack(grey, _CORNERS_A_VIEW, _FAINTEST, 5, mask=usable.view(np.uint8))
        pixels = np.reshape([] if found is None else found, (-1, 2)).astype(int)
        columns, rows = pixels.T
        colours = np.log(cv2.blur(frame.colour, (5, 5))[rows, columns] + np.float32(30))
        return cls(site_from_camera.apply(camera.unproject(pixels, depth[rows, columns])), colours)

    @classmethod
    def merged(cls, parts: "list[Corners]") -> "Corners":
        """One for all sightings of a corner. What few views take for one is an edge's jag or a crossing."""
        points, colours = map(np.vstack, zip(*parts, strict=True))
        sightings = KDTree(points).query_ball_point(points, _SAME_CORNER / 2, return_length=True, workers=-1)
        # A cube keeps its most often seen point, and that must beat those of the cubes around.
        order = np.argsort(-sightings, kind="stable")
        rows = order[np.sort(first_of_each(points[order] // (_SAME_CORNER / 2)))]
        rows = rows[sightings[rows] >= 2]
        rows = np.delete(rows, KDTree(points[rows]).query_pairs(_SAME_CORNER, output_type="ndarray")[:, 1])
        rows = rows[np.argsort(points[rows, 2])]
        return cls(points[rows], colours[rows])

    def select(self, chosen: Array) -> "Corners":
        return Corners(self.corner_points[chosen], self.corner_colours[chosen])

    def joined(self, other: "Corners") -> "Corners":
        """Those of two parts of a site, as a map keeps them."""
        both = Corners(*map(np.vstack, zip(self, other, strict=True)))
        return both.select(np.argsort(both.corner_points[:, 2]))

    def repeats_of(self, seen: "Corners", count: int) -> list[Pose]:
        """Up to `count` level moves that carry many of the `seen` corners onto like ones, the best first."""
        partners = [self._like(point, colour) for point, colour in zip(*seen, strict=True)]
        counts = np.array([len(rows) for rows in partners], int)
        if np.count_nonzero(counts) < thresholds.REPEATED_CORNERS:
            return []
        owners, middle = np.repeat(np.arange(len(partners)), counts), seen.corner_points.mean(axis=0)
        targets, offsets = self.corner_points[np.concatenate(partners), :2], seen.corner_points - middle
        # A corner that has many like it, as on a floor, fits many moves by chance.
        weights = 1 / np.log2(2 + counts)
        peaks = [
            (votes, turn, shift)
            for turn in _TURNS
            for votes, shift in _peaks(targets - turn.apply(offsets)[owners, :2], owners, weights, count)
        ]
        peaks.sort(key=lambda peak: -peak[0])
        return [
            Pose(turn.rotation, np.append(shift, middle[2]) - turn.apply(middle))
            for votes, turn, shift in peaks[:count]
            if votes > thresholds.REPEATED_SHARE * peaks[0][0]
        ]

    def _like(self, point: Array, colour: Array) -> Array:
        low, high = np.searchsorted(
            self.corner_points[:, 2], (point[2] - _SAME_HEIGHT, point[2] + _SAME_HEIGHT)
        )
        differences = self.corner_colours[low:high] - colour
        rows = low + np.flatnonzero(np.vecdot(differences, differences) < 3 * _SAME_COLOUR**2)
        if len(rows) > _PARTNERS:
            offsets = self.corner_points[rows] - point
            rows = rows[np.argpartition(np.vecdot(offsets, offsets), _PARTNERS)[:_PARTNERS]]
        return np.asarray(rows)


def _peaks(shifts: Array, owners: Array, weights: Array, count: int) -> list[tuple[float, Array]]:
    """The (2,) shifts that the most owners vote for, each after the sum of those owners' `weights`."""
    # Votes that straddle the bins of one grid lie together in another.
    grids = [
        cell_keys(np.floor(shifts / _BIN + offset)) * 3 + number
        for number, offset in enumerate((0, 1 / 3, 2 / 3))
    ]
    keys = np.ravel(np.multiply(grids, len(shifts)) + np.arange(len(shifts)))
    cells, rows = np.divmod(np.sort(keys), len(shifts))
    starts = np.diff(cells, prepend=cells[0] - 1) > 0
    once = starts | (np.diff(owners[rows], prepend=-1) != 0)
    rows, firsts = rows[once], np.flatnonzero(starts[once])
    sizes, votes = np.diff(firsts, append=len(rows)), np.add.reduceat(weights[owners[rows]], firsts)
    bins = np.flatnonzero(sizes >= thresholds.REPEATED_CORNERS)
    bins = bins[np.argsort(-votes[bins])[: 3 * count]]
    means = np.add.reduceat(shifts[rows], firsts)[bins] / sizes[bins, None]
    is_repeated = np.tril(cdist(means, means) < 1.5 * _BIN, -1).any(axis=1)
    return list(zip(votes[bins][~is_repeated], means[~is_repeated], strict=True))

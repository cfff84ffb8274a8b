"""Which way is up in a scan, judged without knowing its unit or trusting its winding.

A floor runs on through doorways, where a wall ends at the next wall and a ceiling at the next lintel. And
things stand on it.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from scanpose.geometry import Array, Mesh
from scanpose.geometry.axes import UP_AXES
from scanpose.geometry.surfaces import Samples, edge_ranges, face_areas, sample_surface
from scanpose.sites.spans import label_components

_SAMPLES, _SAMPLES_A_VOXEL = 300_000, 7
_HEADROOM = 4
"""In voxels: less than a lintel's depth, and more than a floor's roughness."""
_OPEN_FLOOR, _LEAST_SHELTER = 0.6, 0.1
_BITS = 20
_X, _Y, _Z = 1 << 2 * _BITS, 1 << _BITS, 1


@dataclass(frozen=True, eq=False)
class UpHypothesis:
    """The measures of a scan with one direction up. Lengths are in the file's unit."""

    axis: str
    """the file's axis that is nearest to it"""
    rotation: Array
    """(3, 3) from the file's axes, with any tilt taken out"""
    tilt: float
    """degrees"""
    floor_area: float
    """of the largest level stretch indoors; where it is open, it counts for less"""
    level_area: float
    """of all such stretches"""
    unbroken: float
    """the largest one's share of those at its height"""
    settled: float
    """how far below the middle of the rooms their contents are, from -0.5 to 0.5"""
    floorless: bool
    """whether that stretch is furniture, so that heights count from the foot of the walls"""
    opaque: float
    """the share of its outline, seen from above, that holds any surface"""
    height: float
    width: float
    """of the whole scan"""
    headrooms: Array
    """(N,) above that floor; infinite where nothing is overhead"""
    level_heights: Array
    upright_heights: Array
    """of points on level and on upright surfaces, from that floor"""

    @property
    def up(self) -> Array:
        return np.asarray(self.rotation[2])

    @property
    def is_covered(self) -> bool:
        """Whether most of the floor has a ceiling."""
        return bool(np.isfinite(self.headrooms).sum() > len(self.headrooms) / 2)

    @property
    def room_height(self) -> float:
        """The height of the ceiling, or else of the walls. NaN without either."""
        if self.is_covered:
            return float(np.quantile(self.headrooms[np.isfinite(self.headrooms)], 0.6))
        rises = self.upright_heights[self.upright_heights > 0]
        return float(np.quantile(rises, 0.95)) / 0.95 if len(rises) else np.nan

    @property
    def is_room(self) -> bool:
        """Whether it has a ceiling or a wide floor, so that its height is that of a room."""
        return self.is_covered or self.floor_area > 1.5 * self.room_height**2

    @property
    def furnished(self) -> float:
        """The share of the level surface that is at the height of seats and tables."""
        shares = self.level_heights / self.room_height
        return float(((shares > 0.14) & (shares < 0.4)).sum() / (len(shares) + 1))


def sample_building(mesh: Mesh, count: int = _SAMPLES) -> tuple[Samples, Array]:
    """Points on the building, counted from its middle, and that middle. A vast backdrop gets no points."""
    areas, longest = face_areas(mesh.vertices, mesh.faces), edge_ranges(mesh.vertices, mesh.faces)[1]
    corners = mesh.vertices[mesh.faces[:: 1 + len(areas) // 100_000]].reshape(-1, 3)
    span = np.linalg.norm(np.ptp(np.quantile(corners, (0.03, 0.97), axis=0), axis=0))
    usual = np.where(longest <= 5 * span, areas, 0)
    samples = sample_surface(mesh, count, usual if usual.any() else areas)
    middle = np.median(samples.points, axis=0)
    return samples._replace(points=samples.points - middle), middle


def measure_up(samples: Samples, up: Array) -> UpHypothesis:
    """Measure a scan as it stands when the (3,) unit vector `up` is turned to +Z."""
    axis = max(UP_AXES, key=lambda name: np.dot(UP_AXES[name][2], up))
    rotation = np.array(UP_AXES[axis], float)
    levelling = Rotation.align_vectors([(0, 0, 1)], [rotation @ up])[0]
    rotation = levelling.as_matrix() @ rotation
    points, slopes = samples.points @ rotation.T, np.abs(samples.normals @ up)
    side = max(np.sqrt(samples.area * _SAMPLES_A_VOXEL / len(points)), 1e-30)
    cells = (np.floor(points / side + 0.37).clip(-_Y // 2 + 9, _Y // 2 - 9) + _Y // 2).astype(np.int64)
    keys, voxel, counts = np.unique(cells @ (_X, _Y, _Z), return_inverse=True, return_counts=True)
    heights = np.bincount(voxel, points[:, 2]) / counts
    above = np.where(np.diff(keys // _Y, append=-1) == 0, np.diff(heights, append=0), np.inf)
    level = np.bincount(voxel, slopes > 0.9) > counts / 2
    free = np.flatnonzero(level & (above > _HEADROOM * side))
    stretches, shelter = _stretches(keys, free), _shelter(keys, free, np.isfinite(above[free]))
    # The outside of a wall, or the underside of a floor, has nothing on it or over it anywhere.
    indoors = np.bincount(stretches, shelter) > _LEAST_SHELTER * np.bincount(stretches)
    areas = np.maximum(shelter, _OPEN_FLOOR * indoors[stretches]) * side**2
    largest = stretches == np.bincount(stretches, areas, minlength=1).argmax()
    floor, floor_area = free[largest], float(areas[largest].sum())
    elevation = np.median(heights[floor]) if len(floor) else 0
    storey = float(areas[largest | (np.abs(heights[free] - elevation) < 2 * side)].sum())
    low, high = np.quantile(points[::10], (0.01, 0.99), axis=0)
    columns = np.unique(keys // _Y)
    outline = shapely.multipoints(np.column_stack(np.divmod(columns, _Y))[:: 1 + len(columns) // 2000])
    footprint = max(shapely.convex_hull(outline).area, len(columns))
    headrooms = above[floor]
    # Where the floor was not scanned, the largest level stretch is a table, and walls go on below it.
    is_raised = elevation - low[2] > 0.12 * (high[2] - low[2]) or not len(floor)
    is_scant = areas.sum() < min(0.55 * len(columns) * side**2, 0.1 * samples.area)
    if floorless := bool(is_raised and is_scant):
        headrooms, elevation = headrooms + elevation - low[2], low[2]
    rises = points[:, 2] - elevation
    return UpHypothesis(
        axis,
        rotation,
        float(np.degrees(levelling.magnitude())),
        floor_area,
        float(areas.sum()),
        floor_area / max(storey, 1e-30),
        _settled(keys // _Y, heights, counts),
        floorless,
        len(columns) / footprint,
        float(high[2] - low[2]),
        float(np.sqrt(footprint) * side),
        headrooms,
        rises[slopes > 0.95],
        rises[slopes < 0.2],
    )


def _stretches(keys: Array, free: Array) -> Array:
    """Numbers that are equal for those of the `free` voxels that are connected."""
    own, pairs = keys[free], []
    for step in (sideways + rise for sideways in (_X, _Y) for rise in (-_Z, 0, _Z)):
        other = np.searchsorted(own, own + step).clip(max=len(own) - 1)
        pairs.append(np.stack([np.arange(len(own)), other])[:, own[other] == own + step])
    return label_components(len(own), *np.hstack(pairs)) if len(own) else free


def _shelter(keys: Array, free: Array, covered: Array) -> Array:
    """For each of the `free` voxels: 1 under a ceiling or between walls, less beside one wall, or else 0."""
    shelter = covered.astype(float)
    for axis, across in ((_X, _Y), (_Y, _X)):
        # With this axis last, the voxels of one line lie side by side.
        lines, eyes = (
            (some // across % _Y * _Y + some % _Y) * _Y + some // axis % _Y
            for some in (keys, keys[free] + _HEADROOM)
        )
        lines.sort()
        start, middle, end = np.searchsorted(lines, [eyes // _Y * _Y, eyes, (eyes // _Y + 1) * _Y])
        walls = (start < middle).astype(int) + (middle < end)
        shelter = np.maximum(shelter, np.array([0, _OPEN_FLOOR, 1])[walls])
    return shelter


def _settled(columns: Array, heights: Array, counts: Array) -> float:
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    sizes = np.diff(starts, append=len(columns))
    low, high = (np.repeat(heights[ends], sizes) for ends in (starts, starts + sizes - 1))
    place = (heights - low) / np.maximum(high - low, 1e-30)
    # Under an open sky, a table's top would pass for a ceiling.
    between = (place > 0.05) & (place < 0.95) & (high - low > 0.6 * np.quantile(high - low, 0.8))
    # The extra weight at the middle keeps a few stray voxels in an empty room from counting.
    return float((counts * (0.5 - place))[between].sum() / (counts[between].sum() + 0.05 * counts.sum()))

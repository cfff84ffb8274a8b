"""The floors and the walkable area of a mesh."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import edge_ranges, face_areas
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.doorways import open_low_doorways
from scanpose.sites.indoors import find_interior, find_mounds
from scanpose.sites.spans import are_solid, column_indices, column_keys, find_debris, find_spans
from scanpose.sites.surface import HEADROOM, Surface, connected_parts, find_surface, link, spread

FINE_CELL, COARSE_CELL = 0.05, 0.1
# In square metres of triangles seen from above, so floors, ceilings and roofs all count.
LARGEST_FINE_AREA, LARGEST_AREA = 40_000, 200_000
LONGEST_EDGE, FARTHEST_VERTEX = 2_000, 2e7
BACKDROP_EDGE = 400
LOWEST_STOREY = 1.9
SMALLEST_FLOOR_M2 = 2.5
_UNITS_HINT = (
    "Check that it is a room or a building, and give `up` and `units` if it is not upright in metres."
)


@dataclass(frozen=True)
class Floor:
    """A storey. Ids count upwards from 0 in a first scan, and stay with their storey in a rescan."""

    id: int
    elevation: float
    walkable_m2: float


@dataclass(frozen=True, eq=False)
class Walkable:
    """The square cells on which a person's centre can be."""

    cell: float
    """their width in metres"""
    surface: Surface
    clearance: Array
    """(N,) metres to the nearest obstacle, edge or floating scrap"""
    floor: Array
    """(N,) floor ids"""
    lintels: Array
    """(K, 3) the undersides of doorways that a person ducks through"""

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        """The least and the greatest x and y."""
        return self.points[:, :2].min(axis=0), self.points[:, :2].max(axis=0)

    @cached_property
    def points(self) -> Array:
        """(N, 3) centres, at floor level."""
        return np.column_stack([column_indices(self.surface.keys) * self.cell, self.surface.heights])

    @cached_property
    def links(self) -> Array:
        """(N, 4) each cell's neighbours to the east, north, west and south, or -1."""
        return link(self.surface)

    @cached_property
    def part(self) -> Array:
        """(N,) numbers that are equal for cells with a path between them."""
        return connected_parts(self.links, np.ones(len(self.floor), bool))

    @cached_property
    def areas(self) -> Array:
        """Each part's square metres."""
        return np.asarray(np.bincount(self.part) * self.cell**2)

    @cached_property
    def reachable(self) -> Array:
        """(N,) which cells belong to the largest part."""
        return np.asarray(self.part == self.areas.argmax())

    def eyes(self, feet: Array, height: float) -> Array:
        """(N, 3) points `height` above (N, 3) others, but lower near a low doorway."""
        eyes = feet + np.array([0, 0, height])
        if len(self.lintels):
            nearest = self.lintels[self._lintel_tree.query(eyes)[1]]
            away = np.maximum(np.linalg.norm((nearest - eyes)[:, :2], axis=1) - 0.3, 0)
            ducked = np.minimum(eyes[:, 2], nearest[:, 2] - 0.1 + 0.4 * away)
            eyes[:, 2] = np.where(nearest[:, 2] > feet[:, 2] + 1, ducked, eyes[:, 2])
        return np.asarray(eyes)

    @cached_property
    def _lintel_tree(self) -> KDTree:
        return KDTree(self.lintels)

    def cells_at(self, xy: Array, floor: int) -> Array:
        """The cell of a floor under each of (N, 2) points, or -1."""
        keys = column_keys(xy, self.cell)
        starts, ends = (np.searchsorted(self.surface.keys, keys + step) for step in (0, 1))
        found = np.full(len(keys), -1)
        for layer in range((ends - starts).max(initial=0)):
            cells = np.minimum(starts + layer, ends - 1)
            found = np.where((starts < ends) & (self.floor[cells] == floor), cells, found)
        return found

    def within(self, west: float, south: float, east: float, north: float) -> Array:
        """The indices of the cells in a rectangle, on any floor."""
        corners = column_keys(np.array([[west, south], [east, north]]), self.cell)
        start, end = np.searchsorted(self.surface.keys, corners + np.array([0, 1]))
        y = self.points[start:end, 1]
        return np.asarray(start + np.flatnonzero((y >= south) & (y <= north)))


def find_walkable(mesh: Mesh, earlier: Sequence[Floor] = ()) -> tuple[Walkable, list[Floor]]:
    """Find where people can walk. Floors near the height of an `earlier` scan's keep their ids."""
    faces = _within_limits(mesh)
    cell = _cell_size(mesh.vertices, faces)
    # Heights are float32 while they are worked on, so they count from near the building.
    datum = np.round(np.median(mesh.vertices[faces[:: 1 + len(faces) // 10_000], 2]), -2)
    spans = find_spans(mesh.vertices - (0, 0, datum), faces, cell)
    debris = find_debris(spans, cell)
    if debris.all():
        raise _no_floor()
    solid = spans.select(~debris)
    surface, lintels = open_low_doorways(solid, find_surface(solid, cell), cell)
    links = link(surface)
    at_edge = links.min(axis=1) < 0
    clearance = (spread(links, at_edge)[0] + 1) * cell
    interior = find_interior(solid, surface, links, clearance, cell)
    if not interior.any():
        raise _no_floor()
    mounds = find_mounds(solid, surface, links, interior, cell)
    interior &= ~mounds
    # Scraps close no passage, but paths and viewpoints should still keep out of them.
    ground = surface.heights.astype(float)
    avoided = mounds | are_solid(spans.select(debris), surface.keys, ground + 1.0, ground + HEADROOM + 0.1)
    clearance = np.minimum(clearance, spread(links, avoided)[0] * cell)
    surface = Surface(surface.keys[interior], surface.heights[interior].astype(float) + datum)
    elevations = _elevations(surface.heights, cell)
    storey = np.searchsorted((elevations[1:] + elevations[:-1]) / 2, surface.heights)
    ids = _floor_ids(elevations, earlier)
    floors = [
        Floor(ids[index], round(float(elevation), 3), round(float((storey == index).sum()) * cell**2, 2))
        for index, elevation in enumerate(elevations)
    ]
    lintels[:, 2] += datum
    return Walkable(cell, surface, clearance[interior], np.array(ids, np.int16)[storey], lintels), floors


def _no_floor() -> ScanposeError:
    return ScanposeError(f"No floor was found: nothing level has {HEADROOM} m of headroom. {_UNITS_HINT}")


def _within_limits(mesh: Mesh) -> Array:
    """The faces, less the odd one that runs to the horizon."""
    faces = mesh.faces[
        np.asarray((np.abs(mesh.vertices) < FARTHEST_VERTEX).all(axis=1))[mesh.faces].all(axis=1)
    ]
    if not len(faces):
        raise _no_floor()
    vast = edge_ranges(mesh.vertices, faces)[1] > BACKDROP_EDGE
    return np.asarray(faces[~vast] if vast.mean() < 0.02 else faces)


def _cell_size(vertices: Array, faces: Array) -> float:
    """Choose by the area seen from above, and refuse before any work if that is too large."""
    from_above = np.ascontiguousarray(vertices[:, :2])
    # Walls have no area from above, but they fill a row of cells.
    lengths, area = edge_ranges(from_above, faces)[1], face_areas(from_above, faces).sum()
    if area + lengths.sum() * FINE_CELL / 4 > LARGEST_AREA or lengths.max() > LONGEST_EDGE:
        raise ScanposeError(
            f"The scan is too large: the limits are {LARGEST_AREA:,} m² of surface seen from above and "
            f"{LONGEST_EDGE:,} m for a triangle's edge. Give `units` if it is not in metres, or crop it."
        )
    return FINE_CELL if area <= LARGEST_FINE_AREA else COARSE_CELL


def _elevations(heights: Array, cell: float) -> Array:
    """The heights with the most floor, a storey apart. Landings and split levels join the nearest."""
    remaining = np.sort(heights)
    elevations: list[float] = []
    while len(remaining):
        counts = np.searchsorted(remaining, remaining + 0.15) - np.arange(len(remaining))
        start = int(counts.argmax())
        if elevations and counts[start] * cell**2 < SMALLEST_FLOOR_M2:
            break
        elevations.append(float(remaining[start + counts[start] // 2]))
        remaining = remaining[np.abs(remaining - elevations[-1]) > LOWEST_STOREY]
    return np.sort(elevations)


def _floor_ids(elevations: Array, earlier: Sequence[Floor]) -> list[int]:
    ids: list[int] = []
    for elevation in elevations:
        same = [floor.id for floor in earlier if abs(floor.elevation - elevation) < LOWEST_STOREY / 2]
        ids.append(same[0] if same else -1)
    if max(ids) < 0:
        return list(range(len(ids)))
    unused = iter(range(max(floor.id for floor in earlier) + 1, 1 << 15))
    return [known if known >= 0 else next(unused) for known in ids]

"""The search for the floors and the walkable area of a mesh."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import edge_ranges, face_areas
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.doorways import open_low_doorways
from scanpose.sites.floors import Floor, Walkable
from scanpose.sites.indoors import find_interior, find_mounds
from scanpose.sites.spans import are_solid, find_debris, find_spans
from scanpose.sites.surface import HEADROOM, STEP, NavGrid, find_nav_grid, link, spread
from scanpose.sites.upright import sample_building

FINE_CELL, COARSE_CELL = 0.05, 0.1
# In square metres of triangles seen from above, so floors, ceilings and roofs all count.
LARGEST_FINE_AREA, LARGEST_AREA = 40_000, 200_000
LONGEST_EDGE, FARTHEST_VERTEX = 2_000, 2e7
BACKDROP_EDGE = 400
LOWEST_STOREY = 1.9
SMALLEST_FLOOR_M2 = 2.5
_WALL_SAMPLES = 20_000
_LOWEST_WALLS, _HIGHEST_FURNITURE, _ELBOW_ROOM = 0.7, 1.3, 1.2
_NO_FLOOR = (
    f"No floor was found: nothing level has {HEADROOM} m of headroom, and there are no walls. "
    "Check that it is a room or a building, and give `up` and `units` if it is not upright in metres."
)


def find_walkable(mesh: Mesh, earlier: Sequence[Floor] = ()) -> tuple[Walkable, list[Floor]]:
    """Find where people can walk. Floors near the height of an `earlier` scan's keep their ids.

    A scan that lacks its floor gets an unseen one, at the foot of its walls.
    """
    mesh = _within_limits(mesh)
    found = _search(mesh, earlier)
    samples, middle = sample_building(mesh, _WALL_SAMPLES)
    walls = samples.points[np.abs(samples.normals[:, 2]) < 0.3] + middle
    spots = shapely.multipoints((samples.points + middle)[:, :2])
    if found and not _is_off_the_ground(found[1], walls[:, 2], spots.convex_hull.area):
        return found
    if len(walls) and np.ptp(walls[:, 2]) >= _LOWEST_WALLS:
        foot = float(np.quantile(walls[:, 2], 0.005))
        # A desk or a single wall is seen from around it.
        for outline in (shapely.concave_hull(spots, 0.3).buffer(0.01), spots.convex_hull.buffer(_ELBOW_ROOM)):
            assumed = _search(Mesh.join([mesh, _sheet(outline.simplify(0.005), foot)]), earlier)
            if assumed and abs(assumed[1][0].elevation - foot) < STEP:
                walkable, (lowest, *others) = assumed
                if lowest.walkable_m2 >= SMALLEST_FLOOR_M2:
                    return walkable, [replace(lowest, assumed=True), *others]
    if found is None:
        raise ScanposeError(_NO_FLOOR)
    return found


def _is_off_the_ground(floors: list[Floor], wall_heights: Array, footprint: float) -> bool:
    """Whether the lowest floor that was found is a table or a roof. A gallery around a well is neither."""
    drops = floors[0].elevation - wall_heights
    if (drops > STEP).sum() <= 0.04 * len(drops):
        return False
    is_furniture = np.quantile(drops, 0.99) < _HIGHEST_FURNITURE and floors[0].walkable_m2 < footprint / 3
    return bool(is_furniture or (drops > 0).mean() > 0.9)


def _sheet(outline: shapely.Polygon, height: float) -> Mesh:
    rings = shapely.get_coordinates(shapely.constrained_delaunay_triangles(outline)).reshape(-1, 4, 2)
    corners = np.insert(rings[:, :3].reshape(-1, 2), 2, height, axis=1)
    return Mesh.from_arrays(corners, np.arange(len(corners)).reshape(-1, 3))


def _search(mesh: Mesh, earlier: Sequence[Floor]) -> tuple[Walkable, list[Floor]] | None:
    faces = mesh.faces
    cell = _cell_size(mesh.vertices, faces)
    # Heights are float32 while they are worked on, so they count from near the building.
    datum = np.round(np.median(mesh.vertices[faces[:: 1 + len(faces) // 10_000], 2]), -2)
    spans = find_spans(mesh.vertices - (0, 0, datum), faces, cell)
    debris = find_debris(spans, cell)
    if debris.all():
        return None
    solid = spans.select(~debris)
    surface, lintels = open_low_doorways(solid, find_nav_grid(solid, cell), cell)
    links = link(surface)
    at_edge = links.min(axis=1) < 0
    clearance = (spread(links, at_edge)[0] + 1) * cell
    interior = find_interior(solid, surface, links, clearance, cell)
    if not interior.any():
        return None
    mounds = find_mounds(solid, surface, links, interior, cell)
    interior &= ~mounds
    # Scraps close no passage, but paths and viewpoints should still keep out of them.
    ground = surface.heights.astype(float)
    avoided = mounds | are_solid(spans.select(debris), surface.keys, ground + 1.0, ground + HEADROOM + 0.1)
    clearance = np.minimum(clearance, spread(links, avoided)[0] * cell)
    surface = NavGrid(surface.keys[interior], surface.heights[interior].astype(float) + datum)
    elevations = _elevations(surface.heights, cell)
    storey = np.searchsorted((elevations[1:] + elevations[:-1]) / 2, surface.heights)
    ids = _floor_ids(elevations, earlier)
    floors = [
        Floor(ids[index], round(float(elevation), 3), round(float((storey == index).sum()) * cell**2, 2))
        for index, elevation in enumerate(elevations)
    ]
    lintels[:, 2] += datum
    return Walkable(cell, surface, clearance[interior], np.array(ids, np.int16)[storey], lintels), floors


def _within_limits(mesh: Mesh) -> Mesh:
    """The mesh, less the odd face that runs to the horizon."""
    in_range = np.asarray((np.abs(mesh.vertices) < FARTHEST_VERTEX).all(axis=1))
    kept = np.asarray(in_range[mesh.faces].all(axis=1))
    if not kept.any():
        raise ScanposeError(_NO_FLOOR)
    vast = edge_ranges(mesh.vertices, mesh.faces)[1] > BACKDROP_EDGE
    kept &= ~vast if vast[kept].mean() < 0.02 else True
    return mesh if kept.all() else mesh.select(kept)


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

"""Doorways that are lower than a person, in old buildings or where a scan has smeared the lintel."""

import numpy as np

from scanpose.geometry import Array
from scanpose.sites.spans import Spans, column_indices
from scanpose.sites.surface import HEADROOM, NavGrid, connected_parts, link

LOWEST_DOORWAY = 1.5
LARGEST_DOORWAY_M2, SMALLEST_ROOM_M2 = 3.0, 1.0


def open_low_doorways(spans: Spans, surface: NavGrid, cell: float) -> tuple[NavGrid, Array]:
    """The surface with the low stretches that are the only way between two rooms, and (N, 3) lintels."""
    gaps = np.where(np.diff(spans.keys) == 0, spans.bottoms[1:] - spans.tops[:-1], np.inf)
    low = np.flatnonzero((gaps >= LOWEST_DOORWAY) & (gaps < HEADROOM))
    if not len(low) or not len(surface.keys):
        return surface, np.empty((0, 3))
    both = NavGrid(np.append(surface.keys, spans.keys[low]), np.append(surface.heights, spans.tops[low]))
    order = np.argsort(both.keys, kind="stable")
    both, is_low = both.select(order), order >= len(surface.keys)
    links = link(both)
    rooms, passages = connected_parts(links, ~is_low), connected_parts(links, is_low)
    is_room = np.append(np.bincount(rooms[~is_low]) * cell**2 >= SMALLEST_ROOM_M2, False)
    beside = np.where(links[is_low] >= 0, rooms[links[is_low]], -1)
    meetings = np.column_stack([passages[is_low].repeat(4), beside.ravel()])[is_room[beside.ravel()]]
    areas = np.bincount(passages[is_low]) * cell**2
    joins = np.bincount(np.unique(meetings, axis=0)[:, 0], minlength=len(areas)) >= 2
    opened = is_low & (joins & (areas <= LARGEST_DOORWAY_M2))[passages]
    above = low[order[opened] - len(surface.keys)] + 1
    lintels = np.column_stack([column_indices(spans.keys[above]) * cell, spans.bottoms[above]])
    return both.select(~is_low | opened), lintels

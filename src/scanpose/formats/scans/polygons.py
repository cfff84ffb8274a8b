"""What OBJ and PLY share: polygons of any size, and colours of any range."""

import numpy as np

from scanpose.geometry import Array


def triangulate(vertices: Array, corners: Array, sizes: Array) -> tuple[Array, Array]:
    """Split polygons, given as runs of `sizes` vertex indices in `corners`.

    Returns (F, 3) positions in `corners`, and each triangle's polygon.
    """
    firsts = np.cumsum(sizes) - sizes
    owners = np.repeat(np.arange(len(sizes)), sizes - 2)
    seconds = np.arange(len(owners)) + 2 * owners + 1
    fans = np.stack([firsts[owners], seconds, seconds + 1], axis=1)
    if (sizes == 3).all():
        return fans, owners
    # A fan that folds over itself covers ground outside a concave polygon, such as an L-shaped floor.
    a, b, c = vertices[corners[fans.T]]
    normals = np.cross(b - a, c - a)
    totals = np.add.reduceat(normals, firsts - 2 * np.arange(len(sizes)))
    folded = np.unique(owners[(normals * totals[owners]).sum(axis=1) < 0])
    kept = np.ones(len(sizes), bool)
    new_triangles, new_owners = [], []
    for polygon in folded:
        outline = vertices[corners[firsts[polygon] : firsts[polygon] + sizes[polygon]]]
        triangles = _split_concave(np.delete(outline, np.abs(totals[polygon]).argmax(), axis=1))
        if len(triangles):
            kept[polygon] = False
            new_triangles.append(firsts[polygon] + triangles)
            new_owners.append(np.full(len(triangles), polygon))
    return np.vstack([fans[kept[owners]], *new_triangles]), np.hstack([owners[kept[owners]], *new_owners])


def byte_colours(values: Array) -> Array:
    """Colours as uint8, from floats up to 1, or from 8-bit or 16-bit values."""
    values = np.nan_to_num(values)
    highest = values.max(initial=0)
    white = 1 if values.dtype.kind == "f" and highest < 2 else 255 if highest <= 255 else 65535
    return np.asarray(np.clip(np.rint(values * (255 / white)), 0, 255), np.uint8)


def _split_concave(outline: Array) -> Array:
    """(T, 3) positions in the (N, 2) outline."""
    import shapely

    positions = {(x, y): position for position, (x, y) in enumerate(outline.tolist())}
    pieces = shapely.constrained_delaunay_triangles(shapely.make_valid(shapely.Polygon(outline)))
    points = shapely.get_coordinates(pieces).tolist()
    # An outline that crosses itself gains corners, and has no right answer.
    if any((x, y) not in positions for x, y in points):
        return np.empty((0, 3), int)
    return np.array([positions[x, y] for x, y in points], int).reshape(-1, 4)[:, :3]

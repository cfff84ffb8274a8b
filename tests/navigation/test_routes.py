import numpy as np
import pytest
import shapely
from buildings import box, sheet, shell

from scanpose.geometry import Mesh
from scanpose.navigation.routes import Router
from scanpose.sites.surface import BODY_RADIUS
from scanpose.sites.walkable import find_walkable


@pytest.mark.parametrize("steps", [0, 10**9])
@pytest.mark.parametrize("seed", range(5))
def test_routes_among_random_pillars_join_their_ends_and_keep_clear(seed, steps):
    random = np.random.default_rng(seed)
    lows = random.uniform(0, 8, (12, 2))
    corners = np.hstack([lows, lows + random.uniform(0.1, 1.8, (12, 2))])
    pillars = [box(x0, x1, y0, y1, 0, 2.75) for x0, y0, x1, y1 in corners]
    hall = Mesh.join([sheet(0, 10, 0, 10, 0), sheet(0, 10, 0, 10, 2.75), *shell(0, 10, 0, 10), *pillars])
    walkable = find_walkable(hall, [])[0]
    router, obstacles = Router(walkable, steps), shapely.union_all(shapely.box(*corners.T))
    for ends in random.choice(np.flatnonzero(walkable.reachable), (25, 2)).tolist():
        path = router.route(*ends)
        np.testing.assert_allclose(path[[0, -1]], walkable.points[ends], atol=1e-6)
        assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 3 * walkable.cell
        assert shapely.LineString(path[:, :2]).distance(obstacles) > BODY_RADIUS - 2 * walkable.cell
        np.testing.assert_array_equal(Router(walkable, steps).route(*ends), path)

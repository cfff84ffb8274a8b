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


def test_waypoints_follow_a_winding_way_nearly_as_closely_as_a_whole_search():
    baffles = [box(x, x + 0.2, *((0, 7), (2, 9))[n % 2], 0, 2.75) for n, x in enumerate(range(4, 20, 4))]
    hall = Mesh.join([sheet(0, 20, 0, 9, 0), sheet(0, 20, 0, 9, 2.75), *shell(0, 20, 0, 9), *baffles])
    walkable = find_walkable(hall, [])[0]
    ends = walkable.cells_at(np.array([[1.0, 1], [19, 8]]), 0).tolist()
    whole, rough = (shapely.LineString(Router(walkable, steps).route(*ends)) for steps in (10**9, 0))
    assert rough.is_simple and 35 < whole.length < 45
    assert rough.length == pytest.approx(whole.length, rel=0.05)

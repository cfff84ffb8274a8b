import itertools
from dataclasses import replace

import numpy as np
import pytest
import shapely
from buildings import UPSTAIRS, as_scanned, box, first_hits, house, room, sheet, shell, wall
from scipy.spatial import KDTree

from scanpose.geometry import Mesh, Pose
from scanpose.navigation.routes import Router
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Visitor, plan_visit, survey_venue
from scanpose.sites import Exhibit, Labels
from scanpose.sites.create import create_site

HALL = [sheet(0, 9.3, 0, 9.3, 0), *shell(0, 9.3, 0, 9.3)]


@pytest.fixture(scope="module")
def wing(home):
    return survey_venue(home)[0]


@pytest.fixture(scope="module")
def stops(wing):
    return [stop for visit in plan_visit(wing, np.random.default_rng(3)) for stop in visit.stops]


@pytest.fixture(scope="module")
def walk(home, stops):
    return list(Visitor().follow(stops, Router(home.walkable), np.random.default_rng(3)))


def test_targets_are_the_grid_points_of_the_walkable_area(wing):
    kitchen = next(stops for stops in wing if stops.room.id == "kitchen")
    expected = [(x, y, 0) for x in (7.5, 9) for y in (1.5, 3, 4.5)]
    np.testing.assert_allclose(sorted(stop.position for stop in kitchen.targets), expected, atol=1e-6)


def test_each_exhibit_has_30_to_50_points_with_a_clear_view(home, wing):
    found = {
        name: (stops.room.id, points) for stops in wing for name, points in stops.observation_points.items()
    }
    assert {name: at for name, (at, _) in found.items()} == {
        "red": "kitchen",
        "green": "landing",
        "blue": "landing",
    }
    for exhibit in home.exhibits:
        points = found[exhibit.id][1]
        assert 30 <= len(set(points)) == len(points) <= 50
        eyes = np.array([point.position for point in points]) + np.array([0, 0, 1.7])
        rays = [point.look_at for point in points] - eyes
        assert exhibit.cuboid.contains(eyes + rays * first_hits(home.mesh, eyes, rays)[:, None]).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_visit_has_the_papers_counts(wing, seed):
    visits = plan_visit(wing, np.random.default_rng(seed))
    rooms = {stops.room.id: stops for stops in wing}
    total = 2 * sum(len(stops.targets) + 5 * len(stops.observation_points) for stops in wing)
    assert sum(len(visit.stops) for visit in visits) == total
    for visit in visits:
        targets, exhibits = rooms[visit.room].targets, rooms[visit.room].observation_points
        assert sorted(stop.cell for stop in visit.stops if not stop.exhibit) == [
            stop.cell for stop in targets
        ]
        runs = [(name, len(set(run))) for name, run in itertools.groupby(visit.stops, lambda s: s.exhibit)]
        assert sorted(run for run in runs if run[0]) == sorted((name, 5) for name in exhibits)
        if exhibits:
            assert all(abs(length - len(targets) / len(exhibits)) < 1 for name, length in runs if not name)


def test_rooms_go_clockwise_from_a_random_one_and_then_back(tmp_path):
    rooms = [room("sw", 0, 5, 0, 5), room("ne", 5, 9, 5, 9), room("nw", 0, 5, 5, 9), room("se", 5, 9, 0, 5)]
    (wing,) = survey_venue(create_site(tmp_path / "site", Mesh.join(HALL), Labels(rooms=rooms)))
    firsts = set()
    for seed in range(20):
        order = [visit.room for visit in plan_visit(wing, np.random.default_rng(seed))]
        assert " ".join(order[:4]) in "nw ne se sw nw ne se"
        assert order[4:] == order[3::-1]
        firsts.add(order[0])
    assert len(firsts) == 4


def test_the_walk_reaches_every_stop_in_order_and_looks_at_the_exhibits(home, stops, walk):
    frames = iter(walk)
    for stop in (stop for stop, _ in itertools.groupby(stops)):
        eye = np.add(stop.position, (0, 0, 1.7))
        aim = Pose.looking_at(eye, stop.look_at) if stop.exhibit else None
        there = (pose for pose in frames if np.linalg.norm(pose.position - eye) < 1e-6)
        arrival = next(pose for pose in there if aim is None or pose.angle_to(aim) < 1e-4)
        assert aim is None or home.describe(arrival).exhibit == stop.exhibit


def test_the_walk_is_smooth_level_and_at_walking_speed(walk):
    velocities = np.diff([pose.position for pose in walk], axis=0) * 5
    speeds = np.linalg.norm(velocities, axis=1)
    assert speeds.max() <= 1.2 + 1e-6 and np.median(speeds) > 0.7
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() < 1.0
    assert max(a.angle_to(b) for a, b in itertools.pairwise(walk)) * 5 < 100
    assert max(abs(pose.rotation[2, 0]) for pose in walk) < 1e-9
    forwards = np.array([pose.rotation[:, 2] for pose in walk[1:]])[speeds > 1]
    off_course = np.degrees(np.arccos((forwards * velocities[speeds > 1]).sum(axis=1) / speeds[speeds > 1]))
    assert 10 < np.median(off_course) < 45


def test_the_walk_climbs_the_stairs_and_keeps_clear_of_everything(home, walk):
    eyes = np.array([pose.position for pose in walk])
    assert (eyes[:, 2].min(), eyes[:, 2].max()) == pytest.approx((1.7, UPSTAIRS + 1.7))
    for below_eyes in (0, 1.0):
        assert first_hits(home.mesh, eyes[:-1] - (0, 0, below_eyes), np.diff(eyes, axis=0)).min() > 1
    angles = np.arange(len(eyes)) * 2.4
    assert (
        first_hits(home.mesh, eyes, np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])).min()
        > 0.18
    )
    heights = first_hits(home.mesh, eyes[::3], [np.array([0, 0, -1])] * len(eyes[::3]))
    assert np.abs(heights - 1.7).max() < 0.2


def test_routes_through_a_noisy_scan_cross_no_wall(tmp_path):
    site = create_site(tmp_path / "site", as_scanned(house(garden=False), 33))
    eyes = np.array([pose.position for pose in next(Visitor().walks(site, 0, False))])
    assert np.ptp(eyes[:, 2]) > UPSTAIRS - 0.1
    near = KDTree(site.mesh.triangles.mean(axis=1)).query_ball_point(eyes[:-1], 0.7)
    for eye, step, faces in zip(eyes, np.diff(eyes, axis=0), near, strict=False):
        assert first_hits(replace(site.mesh, faces=site.mesh.faces[faces]), [eye], [step])[0] > 1


def test_a_sealed_room_gets_a_walk_of_its_own(home, caplog):
    _, second = map(list, Visitor().walks(home, 0, False))
    assert {home.describe(pose).room for pose in second} == {"store"}
    assert "'store' cannot be reached" in caplog.text


def test_awkward_labels_are_reported(tmp_path, caplog):
    labels = Labels(
        rooms=[
            room("west", 0, 5.1, 0, 9),
            room("east", 5.1, 9, 0, 9),
            room("nook", 1.8, 2.7, 1.8, 2.7),
            room("void", 20, 22, 0, 2),
        ],
        exhibits=[
            Exhibit(id="air", center=(3, 7, 1.5), size=(0.5, 0.5, 0.5)),
            Exhibit(id="shared", center=(5.06, 6, 1.5), size=(0.1, 1, 1)),
            Exhibit(id="niche", center=(7, 0.3, 1.7), size=(0.1, 0.1, 0.1)),
        ],
    )
    niche = [
        box(6.96, 7.04, 0.26, 0.34, 0, 1.74),
        box(6.5, 6.95, 0, 1.4, 0, 2),
        box(7.05, 7.5, 0, 1.4, 0, 2),
        box(6, 8, 2, 2.1, 0, 2),
    ]
    picture = box(5.05, 5.08, 5.5, 6.5, 1, 2)
    mesh = Mesh.join([*HALL, *wall("y", 5, 0, 9.3, 0, door=(3, 4)), *niche, picture])
    (wing,) = survey_venue(create_site(tmp_path / "site", mesh, labels))
    rooms = {stops.room.id: stops for stops in wing}

    (target,) = rooms["nook"].targets
    assert rooms["nook"].room.shape.contains(shapely.Point(target.position))
    assert not rooms["west"].observation_points and set(rooms["east"].observation_points) == {
        "shared",
        "niche",
    }
    for message in (
        "'nook' holds no point",
        "'void' holds no walkable",
        "'air' is in clear view from nowhere",
        "'niche' is in clear view from only",
    ):
        assert message in caplog.text
    visit = next(visit for visit in plan_visit(wing, np.random.default_rng(0)) if visit.room == "east")
    assert sum(stop.exhibit == "niche" for stop in visit.stops) == 5


def test_labels_that_miss_the_floor_are_refused(tmp_path):
    site = create_site(tmp_path / "site", Mesh.join(HALL), Labels(rooms=[room("void", 20, 22, 0, 2)]))
    with pytest.raises(ScanposeError, match=r"labels\.json: no room holds"):
        survey_venue(site)

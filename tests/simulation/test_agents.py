import itertools

import numpy as np
import pytest
from buildings import first_hits

from scanpose import Pose, ScanposeError
from scanpose.simulation import Conveyor, Forklift, Grid, Meander, Visitor, Wanderer
from scanpose.simulation.agents import AGENTS


def walks(agent, site, count=None):
    return [list(walk) for walk in itertools.islice(agent.walks(site, 0, count is not None), count)]


def track(walk):
    """Positions and unwrapped headings."""
    forward = np.array([pose.rotation[:, 2] for pose in walk])
    return np.array([pose.position for pose in walk]), np.unwrap(np.arctan2(forward[:, 1], forward[:, 0]))


@pytest.mark.parametrize("name", AGENTS)
def test_no_agent_passes_through_anything(home, name):
    agent = {"wanderer": Wanderer(walks_per_height=1, targets=5), "forklift": Forklift(width=0.5)}
    everything = walks(agent.get(name) or AGENTS[name](), home)
    assert sum(map(len, everything)) > 50
    for walk in everything if name != "grid" else []:
        points = track(walk)[0]
        steps = np.diff(points, axis=0)
        moving = np.linalg.norm(steps, axis=1) > 1e-6
        assert (first_hits(home.mesh, points[:-1][moving], steps[moving]) > 1).all()


def test_the_wanderer_follows_the_stanford_protocol(home):
    assert sum(1 for _ in Wanderer().walks(home, 0, False)) == 90
    for height, walk in zip((1.5, 1.6, 1.7), walks(Wanderer(), home, 3), strict=True):
        points = track(walk)[0]
        np.testing.assert_allclose(points[0], points[-1], atol=1e-6)
        assert np.median(points[:, 2] % 3) == pytest.approx(height, abs=0.02)
        speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) * 5
        slow = np.r_[False, speeds < 0.4]
        assert (np.diff(slow.astype(int)) == 1).sum() >= 20


def test_lifelike_visitors_differ_skip_dwell_and_bob(gallery):
    people = walks(Visitor(lifelike=True, fps=10), gallery, 12)
    assert np.std([np.median(track(walk)[0][:, 2]) for walk in people]) > 0.04
    looks = [[gallery.describe(pose).exhibit for pose in walk[::5]] for walk in people]
    dwells = [[len(list(run)) / 2 for one, run in itertools.groupby(look) if one] for look in looks]
    stops = [sum(seconds > 3 for seconds in dwell) for dwell in dwells]
    assert 0.35 < np.mean(stops) / len(gallery.exhibits) < 0.85 and len(set(stops)) > 1
    assert max(map(max, filter(None, dwells))) > 12
    still = track(walks(Visitor(lifelike=True, fps=10, bob=0), gallery, 1)[0])[0]
    assert np.ptp(still[:, 2]) < 0.005 < 0.03 < np.ptp(track(people[0])[0][:, 2])


def test_the_forklift_steers_like_one(warehouse):
    (walk,) = walks(Forklift(vibration=0, turning_radius=2, quick_turns=0.5), warehouse)
    points, headings = track(walk)
    steps, turns = np.diff(points[:, :2], axis=0), np.diff(headings)
    middle = headings[:-1] + turns / 2
    along = steps[:, 0] * np.cos(middle) + steps[:, 1] * np.sin(middle)
    aside = steps[:, 1] * np.cos(middle) - steps[:, 0] * np.sin(middle)
    assert np.abs(aside).max() < 0.005
    assert (np.abs(turns) <= np.abs(along) / 2 + 0.003).all()
    assert 0.02 < np.mean(along < -0.01) < 0.6
    assert along.max() * 10 == pytest.approx(2.5) and np.degrees(np.abs(turns).max()) * 10 > 45
    assert np.abs(np.diff(along)).max() * 100 < 1.6
    assert warehouse.walkable.clearance[warehouse.walkable.cells_at(points[:, :2], 0)].min() >= 0.6
    np.testing.assert_allclose(points[:, 2], 2.3, atol=0.02)
    shaken = walks(Forklift(turning_radius=2, quick_turns=0.5), warehouse)[0]
    assert 0.2 < max(a.angle_to(b) for a, b in zip(walk[:50], shaken, strict=False)) < 1


def test_a_high_mount_needs_headroom(home):
    with pytest.raises(ScanposeError, match="fits nowhere"):
        walks(Forklift(height=2.9), home)


def test_the_conveyor_repeats_its_path(home):
    first, second = walks(Conveyor(path=[(1, 1), (5, 1), (5, 4)], speed=0.5), home, 2)
    points, headings = track(first)
    np.testing.assert_array_equal(points, track(second)[0])
    np.testing.assert_allclose(points[[0, -1]], [(1, 1, 1.2), (5, 4, 1.2)], atol=0.01)
    assert (np.isclose(points[:, 1], 1) | np.isclose(points[:, 0], 5)).all()
    assert np.degrees(headings[[0, -1]]) == pytest.approx([0, 90])
    assert np.degrees(np.diff(headings)).max() < 20
    with pytest.raises(ScanposeError, match="leaves"):
        walks(Conveyor(path=[(1, 1), (5000, 1)]), home)


@pytest.mark.parametrize(("direction", "angle"), [("horizontal", 0), ("vertical", 90), ("diagonal", 45)])
def test_meanders_sweep_lines_without_turning(warehouse, direction, angle):
    agent = Meander(direction, spacing=2, offset=0.5, parallel=3, heading=180, area=(20, 8, 30, 20))
    points, headings = track(list(itertools.chain(*walks(agent, warehouse))))
    across = Pose.from_z_rotation((0, 0, 0), -angle).apply(points)[:, 1]
    on_line = np.isin(((across - 0.5 + 1) % 2 - 1).round(6), (-0.1, 0, 0.1))
    assert on_line.mean() > 0.85 and len(set(across[on_line].round(3))) >= 15
    assert np.allclose(np.cos(headings), -1)
    assert (points[:, :2] >= (19.99, 7.99)).all() and (points[:, :2] <= (30.01, 20.01)).all()


def test_the_grid(warehouse):
    (poses,) = walks(Grid(spacing=2, headings=4, area=(19.5, 9.5, 24.5, 12.5)), warehouse)
    views = {(*pose.position[:2].round(6), *pose.rotation[:2, 2].round(6)) for pose in poses}
    directions = (1, 0), (0, 1), (-1, 0), (0, -1)
    assert views == {(x, y, *way) for x in (20, 22, 24) for y in (10, 12) for way in directions}

"""Cramped places: where a camera can be, and finding a pose from thumbnails."""

import numpy as np
import pytest
from buildings import box, sheet, shell, wall
from scipy.spatial import KDTree
from twins import CAMERA, building, photograph

from scanpose import Pose, Shot
from scanpose.geometry import Mesh
from scanpose.localization import thresholds
from scanpose.localization.correspondences import Correspondences
from scanpose.localization.guesses import guess_poses
from scanpose.localization.query import Query
from scanpose.localization.space import FreeSpace
from scanpose.localization.thumbnails import Thumbnails
from scanpose.mapping.eyes import find_eyes
from scanpose.sites.create import create_site


def test_a_camera_can_be_in_a_room_too_cramped_to_walk_in_but_not_over_a_bed_or_outside(tmp_path):
    """A bedroom, with a bathroom behind a half-shut door, and an open front door."""
    parts = [sheet(0, 6.2, 0, 4, 0), sheet(0, 6.2, 0, 4, 2.75), *shell(0, 6.2, 0, 4, door=(1, 2))]
    parts += [*wall("y", 5, 0, 4, 0, door=(0.3, 0.7)), *wall("x", 1.3, 5, 6.2, 0), box(0, 2, 2, 4, 0, 0.6)]
    parts += [box(5, 6.2, 0.95, 1.3, 0, 0.9), box(5.95, 6.2, 0, 1, 0, 0.8)]
    site = create_site(tmp_path / "site", Mesh.join(parts))
    bathroom, bed, street = (5.5, 0.5), (0.9, 3.1), (1.5, -1)
    assert KDTree(site.walkable.points[:, :2]).query(bathroom)[0] > 0.6
    gaps = KDTree(find_eyes(site)[:, :2]).query([bathroom, bed, street])[0]
    assert gaps[0] < 0.25 and gaps[1:].min() > 0.7


@pytest.mark.parametrize(("x", "yaw"), [(2, -90), (4.5, -60), (6, -115)])
def test_a_close_up_is_found_from_matches_too_rough_for_pnp(tmp_path, x, yaw):
    site, rng = create_site(tmp_path / "site", building()), np.random.default_rng(0)
    pose = Pose.from_angles((x, -3.3, 1.55), yaw, pitch=-10)
    (query,) = Query.from_shot(Shot(photograph(site.renderer, pose), CAMERA))
    pixels = rng.integers(0, (640, 480), (80, 2))
    depths = site.renderer.render(pose, CAMERA).depth[pixels[:, 1], pixels[:, 0]]
    points = pose.apply(CAMERA.unproject(pixels, depths))[:, None] + rng.normal(0, (0.2, 0, 0.2), (80, 4, 3))
    points[::2] = rng.uniform((0, -4, 0), (8, 4, 2.8), (40, 4, 3))
    matches = Correspondences(pixels.astype(float), points, rng.uniform(0, 0.25, (80, 4)))
    space = FreeSpace(site.renderer, find_eyes(site))
    guesses = list(guess_poses(query, [matches], space, thresholds.CALIBRATED))
    best = Thumbnails(site.renderer, query, thresholds.CALIBRATED).likest(guesses)[0].site_from_body
    assert best.distance_to(pose) < 0.15 and best.angle_to(pose) < 12

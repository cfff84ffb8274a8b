import cv2
import numpy as np
import pytest
from twins import CAMERA, in_hall

from scanpose import Pose
from scanpose.localization.fitting import Estimate, Matches, fit_pose
from scanpose.localization.patches import BORDER, find_patches

CENTRES = np.stack(np.meshgrid(*[np.arange(20, 80, 10)] * 2), axis=-1).reshape(-1, 2)


def search(render, photo, coverage=None):
    coverage = np.ones_like(render) if coverage is None else coverage
    return find_patches(render, coverage, CENTRES, np.pad(photo, BORDER), CENTRES)


@pytest.mark.parametrize("shift", [(0, 0), (0.4, -0.3), (-5.25, 4.5)])
def test_patches_are_found_to_a_fraction_of_a_pixel_despite_light_and_holes(shift):
    render = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (100, 100)).astype("f4"), (0, 0), 1.5)
    photo = cv2.warpAffine(render, np.column_stack([np.eye(2), shift]), (100, 100), flags=cv2.INTER_CUBIC)
    coverage = np.ones_like(render)
    coverage[::7] = 0
    pixels, correlations, _ = search(np.where(coverage, render, 0), 0.5 * photo + 60, coverage)
    assert np.linalg.norm(pixels - CENTRES - shift, axis=1).mean() < 0.2
    assert correlations.min() > 0.9


def test_an_edge_fixes_one_direction_and_a_flat_patch_none():
    render = np.zeros((100, 100), "f4")
    render[:, 50:] = 100
    _, correlations, shapes = search(render, render)
    on_edge = CENTRES[:, 0] == 50
    assert np.isnan(correlations[~on_edge]).all()
    np.testing.assert_allclose(shapes[on_edge], np.tile([1, 0, 0], (6, 1)), atol=1e-6)


def test_a_fit_recovers_a_mounted_cameras_pose_and_zoom_among_outliers():
    rng = np.random.default_rng(0)
    mount, truth = Pose.from_angles((1, 0.5, 0.2), 20), Estimate(in_hall(), zoom=1.05)
    pixels = rng.uniform(0, (640, 480), (300, 2))
    points = (truth.site_from_body @ mount).apply(
        truth.corrected(CAMERA).unproject(pixels, rng.uniform(2, 6, 300))
    )
    pixels[::3] += rng.uniform(-80, 80, (100, 2))
    matches = Matches(mount, CAMERA, points, pixels, np.tile([1.0, 0, 1], (300, 1)), np.ones(300))
    start = Estimate(truth.site_from_body.perturbed(np.array([0.02, -0.03, 0.02, 0.1, 0.1, -0.1])))
    found = fit_pose(start, [matches], [60, 30, 10, 3, 1, 1], (0.2, 0.0)).estimate
    assert found.site_from_body.distance_to(truth.site_from_body) < 1e-3
    assert found.zoom == pytest.approx(1.05, abs=1e-3)

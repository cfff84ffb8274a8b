import numpy as np
import pytest
from twins import APART, CAMERA, assert_at, in_hall

from scanpose import Camera, Pose, Prior, ScanposeError, Shot, Tracker

DARK = np.zeros((480, 640, 3), np.uint8)


def planar(x, y, yaw):
    return Pose.from_wxyz((x, y, 0), (np.cos(np.radians(yaw) / 2), 0, 0, np.sin(np.radians(yaw) / 2)))


def test_a_gap_is_bridged_with_a_growing_error_then_lost_then_found_again(localizer, photo):
    tracker = Tracker(localizer)
    for step in range(8):
        assert_at(tracker.track(photo(in_hall(step)), CAMERA, time=step / 10), in_hall(step))
    bridged = [tracker.track(DARK, CAMERA, time=step / 10) for step in range(8, 12)]
    for step, location in enumerate(bridged, 8):
        assert_at(location, in_hall(step), 0.05, "predicted")
    assert (np.diff([location.error_m for location in bridged]) > 0).all()
    assert tracker.track(DARK, CAMERA, time=3).status == "lost"
    assert_at(tracker.track(photo(in_hall(40)), CAMERA, time=3.1), in_hall(40))


def test_a_cut_to_another_place_is_followed_at_once(localizer, photo):
    tracker, elsewhere = Tracker(localizer), Pose.from_angles((6, -3, 1.5), yaw=10)
    for step, pose in enumerate([in_hall(0), in_hall(1), elsewhere]):
        assert_at(tracker.track(photo(pose), CAMERA, time=step / 30), pose)


@pytest.mark.parametrize("x", [2, 2 + APART])
def test_history_settles_identical_rooms(localizer, photo, x):
    poses = [Pose.from_angles((x, y, 1.5), yaw=90) for y in np.arange(-2.5, 2, 0.25)]
    assert localizer.locate(photo(poses[-1]), CAMERA).status == "ambiguous"
    tracker = Tracker(localizer)
    for step, pose in enumerate(poses):
        assert_at(tracker.track(photo(pose), CAMERA, time=step / 5), pose)
    tracker.track(DARK, CAMERA, time=len(poses) / 5)
    turned = Pose.from_angles((x, 2.2, 1.5), yaw=125)
    assert_at(tracker.track(photo(turned), CAMERA, time=(len(poses) + 1) / 5), turned)


@pytest.mark.parametrize("x", [2, 2 + APART])
def test_an_ambiguous_start_stays_so_until_the_way_settles_it(localizer, photo, x):
    poses = [Pose.from_angles((x, y, 1.5), yaw=90) for y in np.arange(2, -2.6, -0.25)]
    tracker = Tracker(localizer)
    locations = [tracker.track(photo(pose), CAMERA, time=step / 5) for step, pose in enumerate(poses)]
    assert [location.status for location in locations[:8]] == ["ambiguous"] * 8
    assert locations[-1].status == "ok"
    for location, pose in zip(locations, poses, strict=True):
        assert location.pose is None or location.pose.distance_to(pose) < 0.03


def test_a_prior_holds_only_for_the_start(localizer, photo):
    tracker = Tracker(localizer, prior=Prior(room="east"))
    for step, y in enumerate(np.arange(1, -1.5, -0.25)):
        pose = Pose.from_angles((2 + APART, y, 1.5), yaw=90)
        assert_at(tracker.track(photo(pose), CAMERA, time=step / 5), pose)


@pytest.mark.parametrize("mounted", [False, True])
def test_odometry_carries_a_turn_in_the_dark(localizer, photo, mounted):
    mount = Pose.from_angles((0.4, 0.2, 1.5), yaw=-60) if mounted else Pose.from_angles((0, 0, 1.5), 0, -10)
    tracker, vehicle, odometry_from_site = Tracker(localizer), planar(2, -2, -20), planar(70, -3, 115)
    for step in range(9):
        pixels = DARK if step > 1 else photo(vehicle @ mount)
        shot = Shot(pixels, CAMERA, mount if mounted else None)
        location = tracker.track([shot], time=step, odometry=odometry_from_site @ vehicle)
        assert_at(location, vehicle if mounted else vehicle @ mount, 0.04, "predicted" if step > 1 else "ok")
        vehicle = vehicle @ planar(0.4, 0, 15 * (-1) ** (step // 3))


def test_slipping_wheels_do_not_move_a_verified_pose(localizer, photo):
    tracker = Tracker(localizer)
    for step in range(6):
        location = tracker.track(
            photo(in_hall()), CAMERA, time=step / 30, odometry=planar(0.25 * (step > 3), 0, 0)
        )
        assert_at(location, in_hall(), 0.01)


def test_a_prior_that_was_never_confirmed_lapses(localizer, photo):
    tracker = Tracker(localizer, prior=Prior(room="east"))
    assert tracker.track(DARK, CAMERA, time=0).status == "lost"
    assert_at(tracker.track(photo(in_hall()), CAMERA, time=10), in_hall())


def test_an_unknown_focal_length_is_learnt(localizer, photo):
    tracker, camera = Tracker(localizer), Camera.from_fov(fov=78)
    for step in range(12):
        location = tracker.track(photo(in_hall(step), camera), time=step / 5)
        assert_at(location, in_hall(step), 0.08)
    assert location.candidates[0].camera.fx == pytest.approx(camera.fx, rel=0.01)


def test_time_cannot_run_backwards(localizer, photo):
    tracker = Tracker(localizer)
    tracker.track(photo(in_hall()), CAMERA, time=5)
    with pytest.raises(ScanposeError, match="in order"):
        tracker.track(DARK, CAMERA, time=4)

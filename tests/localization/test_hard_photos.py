"""Photos as people really take them: turned, cropped, mirrored, through any lens, or of too little."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from twins import CAMERA, assert_at, building, in_hall, photograph

from scanpose import Camera, Localizer, Pose, Prior, Shot, Tracker
from scanpose.navigation.venue import facing_of
from scanpose.rendering import MeshRenderer

CORNER = Pose.from_angles((5.5, -1.5, 1.5), yaw=-40, pitch=-18)


def kind(location):
    return location.reason.partition(":")[0]


@pytest.mark.parametrize("roll", [35, 90, 140, 180, -90, -50])
def test_any_roll(localizer, photo, roll):
    pose = Pose.from_angles((5, -1.5, 1.5), yaw=-50, pitch=-10, roll=roll)
    assert_at(localizer.locate(photo(pose), CAMERA), pose)


def test_a_sideways_video_is_tracked(localizer, photo):
    tracker = Tracker(localizer)
    for step in range(8):
        pose = in_hall(step) @ Pose.from_z_rotation((0, 0, 0), 90)
        assert_at(tracker.track(photo(pose), time=step / 10), pose, 0.06)


def test_a_panorama_has_the_pose_of_its_middle(localizer, photo):
    pose, face = Pose.from_angles((3, -2.2, 1.5), yaw=25), Camera.from_fov(400, 400, 92)
    right, up = np.radians(np.meshgrid(np.linspace(-180, 180, 2561)[1::2], np.linspace(90, -90, 1281)[1::2]))
    heading = np.radians(25) - right
    rays = np.dstack([np.cos(up) * np.cos(heading), np.cos(up) * np.sin(heading), np.sin(up)])
    picture = np.zeros((640, 1280, 3), np.uint8)
    for angles in (0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90):
        view = Pose.from_angles(pose.position, *angles)
        local = rays @ view.rotation
        shown = local[..., 2] >= np.abs(local).max(axis=2)
        columns, rows = np.rint(face.project(local[shown])).astype(int).T
        picture[shown] = photo(view, face)[rows, columns]
    assert_at(localizer.locate(picture), pose)


def test_a_fisheye_is_located_by_its_edges_alone(localizer, photo):
    camera = Camera(960, 720, 305, 305, 479.5, 359.5, "fisheye", (0, 0, 0, 0))
    pixels = photo(CORNER, camera)
    cv2.circle(pixels, (480, 360), round(305 * np.radians(53)), (128, 128, 128), cv2.FILLED)
    assert_at(localizer.locate(pixels, camera), CORNER, 0.05)


@pytest.mark.parametrize("bars", [(0, 160), (80, 0)])
def test_black_bars_are_cut_off(localizer, photo, bars):
    """The first is a 2:1 screenshot, whose ends meet as a panorama's do."""
    pixels = np.pad(photo(CORNER), [(bars[0],) * 2, (bars[1],) * 2, (0, 0)])
    assert_at(localizer.locate(pixels), CORNER, 0.05)


@pytest.mark.parametrize(
    ("crop", "fov"), [(np.s_[80:400, 107:533], 65), (np.s_[:360, 160:], 65), (np.s_[:, :], 78)]
)
def test_a_misleading_field_of_view_is_only_a_hint(localizer, photo, crop, fov):
    pixels = np.ascontiguousarray(photo(CORNER)[crop])
    location = localizer.locate([Shot(pixels, Camera.from_fov(*pixels.shape[1::-1], fov), exact_focal=False)])
    assert location.pose.distance_to(CORNER) < location.error_m < 0.3
    assert location.candidates[0].camera.fx == pytest.approx(CAMERA.fx, rel=0.04)


@pytest.mark.parametrize("zoom", [0.87, 1.15])
def test_a_calibration_that_does_not_fit_is_named(localizer, photo, zoom):
    location = localizer.locate(photo(CORNER), replace(CAMERA, fx=CAMERA.fx / zoom, fy=CAMERA.fy / zoom))
    assert (location.pose, kind(location)) == (None, "camera does not fit")
    assert float(location.reason.partition("about ")[2].partition("%")[0]) == pytest.approx(100 * zoom, abs=2)


def test_a_mirrored_photo_is_named(localizer, photo):
    location = localizer.locate(cv2.flip(photo(CORNER), 1), CAMERA)
    assert (location.status, kind(location)) == ("lost", "mirrored")


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda pixels: pixels, "not recognised"),
        (lambda pixels: pixels // 8, "too dark"),
        (lambda pixels: cv2.blur(pixels, (41, 1)), "too blurred"),
        (lambda pixels: pixels // 64 + 150, "too little detail"),
    ],
)
def test_a_refusal_says_why(localizer, spoil, expected):
    location = localizer.locate(spoil(photograph(MeshRenderer(building(seed=500)), CORNER)), CAMERA)
    assert (location.status, kind(location)) == ("lost", expected)


def test_a_picture_that_fills_the_photo_needs_a_prior(built_gallery):
    localizer = Localizer(built_gallery)
    flat = [n for n, one in enumerate(built_gallery.exhibits) if one.cuboid.thin_axis is not None]
    index = max(flat, key=lambda n: np.median(built_gallery.exhibits[n].size))
    exhibit = built_gallery.exhibits[index]
    front = Pose.from_z_rotation(exhibit.center, facing_of(built_gallery, index))
    pose = Pose.looking_at(front.apply((0.9 * np.median(exhibit.size), 0.1, 0)), exhibit.center)
    pixels = photograph(built_gallery.renderer, pose)
    location = localizer.locate(pixels, CAMERA)
    assert (location.status, kind(location)) == ("ambiguous", "movable")
    assert_at(localizer.locate(pixels, CAMERA, prior=Prior(position=tuple(pose.position[:2]))), pose)


def test_a_tiled_floor_gives_no_wrong_place(built_gallery):
    localizer, rng = Localizer(built_gallery), np.random.default_rng(0)
    walkable, reasons = built_gallery.walkable, set()
    for ground in rng.choice(walkable.points[walkable.clearance > 1], 25):
        pose = Pose.from_angles(ground + np.array([0, 0, 1.4]), rng.uniform(0, 360), pitch=-60)
        location = localizer.locate(photograph(built_gallery.renderer, pose), CAMERA)
        assert location.pose is None or location.pose.distance_to(pose) < 0.25
        reasons.add(location.reason and kind(location))
    assert "look-alikes" in reasons

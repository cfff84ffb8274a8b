from dataclasses import replace

import cv2
import numpy as np
import pytest
from twins import APART, CAMERA, assert_at, building, in_hall, photograph

from scanpose import Camera, Localizer, Pose, Prior, ScanposeError, Shot, Tracker
from scanpose.localization.fitting import Estimate
from scanpose.localization.maps import Map
from scanpose.localization.space import FreeSpace
from scanpose.navigation.venue import facing_of
from scanpose.rendering import MeshRenderer
from scanpose.runtime.threads import map_ordered

IN_WEST = Pose.from_angles((1.5, 1.2, 1.6), yaw=60, pitch=-10)
IN_EAST = Pose(IN_WEST.rotation, IN_WEST.position + np.array([APART, 0, 0]))


def test_photos_are_located_within_their_stated_error(localizer, photo):
    rng = np.random.default_rng(0)
    for _ in range(15):
        position = rng.uniform((1, -3, 1.1), (7, -1, 1.9))
        pose = Pose.from_angles(position, rng.uniform(-180, 0), rng.uniform(-30, 5), rng.normal(0, 5))
        location = localizer.locate(photo(pose), CAMERA)
        assert_at(location, pose)
        assert location.pose.distance_to(pose) < location.error_m < 0.1


def test_the_place_names_the_room_and_the_exhibit(localizer, photo):
    place = localizer.locate(photo(Pose.from_angles((4, -1, 1.5), yaw=-90)), CAMERA).place
    assert (place.floor, place.room, place.exhibit) == (0, "hall", "mural")
    assert place.exhibit_distance == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("size", [(480, 640), (2001, 1125), (323, 241)])
def test_any_size_and_orientation(localizer, photo, size):
    camera = Camera.from_fov(*size, fov=55)
    assert_at(localizer.locate(photo(in_hall(), camera), camera), in_hall())


@pytest.mark.parametrize("fov", [45, 60, 85, 100])
def test_an_unknown_focal_length_is_estimated(localizer, photo, fov):
    camera, pose = Camera.from_fov(fov=fov), Pose.from_angles((5, -1.5, 1.5), yaw=-35, pitch=-12)
    location = localizer.locate(photo(pose, camera))
    assert_at(location, pose, 0.05)
    assert location.candidates[0].camera.fx == pytest.approx(camera.fx, rel=0.015)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(640, 480, 480, 470, 330, 235, "radial", (-0.3, 0.09, 0.002, -0.001, 0)),
        Camera(640, 480, 280, 280, 315, 245, "fisheye", (0.03, -0.01, 0, 0)),
    ],
)
def test_distorted_lenses(localizer, photo, camera):
    wide = Camera.from_fov(1600, 1400, 145 if camera.lens == "fisheye" else 100)
    pixels = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), axis=-1).reshape(1, -1, 2)
    model = cv2.fisheye if camera.lens == "fisheye" else cv2
    sources = model.undistortPoints(pixels, camera.matrix, np.array(camera.distortion), P=wide.matrix)
    bent = cv2.remap(
        photo(in_hall(), wide), sources.reshape(480, 640, 2).astype("f4"), None, cv2.INTER_LINEAR
    )
    assert_at(localizer.locate(bent, camera), in_hall())


def test_a_half_hidden_view_is_located(localizer, photo):
    pixels = photo(in_hall())
    pixels[:, 100:400] = photograph(MeshRenderer(building(seed=500)), IN_WEST)[:, 100:400]
    assert_at(localizer.locate(pixels, CAMERA), in_hall())


def test_identical_rooms_are_ambiguous(localizer, photo):
    rng = np.random.default_rng(1)
    for x in (0, APART) * 5:
        pose = Pose.from_angles(rng.uniform((x + 1, 1, 1.3), (x + 3, 2.5, 1.8)), rng.uniform(30, 150), -10)
        location = localizer.locate(photo(pose), CAMERA)
        assert (location.status, location.pose, location.error_m) == ("ambiguous", None, None)
        west, east = sorted(candidate.pose.position[0] for candidate in location.candidates)
        assert (west + x, east - west) == pytest.approx((pose.position[0], APART), abs=0.03)


@pytest.mark.parametrize(
    "prior",
    [Prior(room="east"), Prior(floor=0, position=(6, 2), radius=1.5), Prior(position=(5.7, 1.2), radius=0.1)],
)
def test_a_prior_settles_identical_rooms(localizer, photo, prior):
    assert_at(localizer.locate(photo(IN_EAST), CAMERA, prior=prior), IN_EAST)


def test_a_prior_rules_out_other_places(localizer, photo):
    assert localizer.locate(photo(in_hall()), CAMERA, prior=Prior(room="east")).status == "lost"
    with pytest.raises(ScanposeError, match=r"no room 'attic'\. Choose one of: hall, west, east"):
        localizer.locate(photo(in_hall()), CAMERA, prior=Prior(room="attic"))


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (Prior(radius=2), "`position`"),
        (Prior(position=(600, 200)), "outside"),
        (Prior(None, None, (6, 2), 0), "positive"),
    ],
)
def test_a_rough_position_that_cannot_be_meant_is_refused(localizer, photo, prior, message):
    with pytest.raises(ScanposeError, match=message):
        localizer.locate(photo(in_hall()), CAMERA, prior=prior)


def test_another_building_of_the_same_shape_is_lost(localizer):
    elsewhere = MeshRenderer(building(seed=500))
    for pose in (IN_WEST, in_hall(), in_hall(30)):
        location = localizer.locate(photograph(elsewhere, pose), CAMERA)
        assert (location.status, location.pose, location.candidates) == ("lost", None, ())


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (3, 4000), (40, 30)])
@pytest.mark.parametrize("levels", [(0, 1), (200, 204), (0, 256)])
def test_blank_and_noise_pictures_are_lost(localizer, shape, levels):
    assert (
        localizer.locate(np.random.default_rng(0).integers(*levels, (*shape, 3), np.uint8)).status == "lost"
    )


def test_no_camera_is_in_a_wall_or_under_the_floor(built_site, localizer, photo):
    space = FreeSpace(built_site.renderer, Map.read(built_site).eyes)
    inside = [(2, -2, 1.5), (2, -2, 0.15), (0.1, 3.9, 2.7)]
    outside = [(4.1, 2, 1.5), (0.7, 0.1, 1.5), (2, -2, -0.3), (4, -4.3, 1.5), (2, -2, 3.1), (40, 0, 1.5)]
    assert [space.holds(np.array(point)) for point in inside + outside] == [True] * 3 + [False] * 6
    # From below, the floor's render matches a photo of it perfectly.
    below = Pose.from_angles((4, -2, -1.5), yaw=0, pitch=80)
    assert localizer.search([Shot(photo(below), CAMERA)], None).verify(Estimate(below), rough=False) is None


def test_a_rig_gives_the_vehicles_pose_and_one_camera_settles_the_other(localizer, photo):
    vehicle = Pose.from_wxyz((APART + 2, 1, 0), (0.5**0.5, 0, 0, 0.5**0.5))
    mounts = Pose.from_angles((0.3, 0, 1.4), yaw=0), Pose.from_angles((-0.5, 0.1, 1.7), yaw=180, pitch=-10)
    shots = [Shot(photo(vehicle @ mount), CAMERA, mount) for mount in mounts]
    assert localizer.locate(shots[:1]).status == "ambiguous"
    assert_at(localizer.locate(shots), vehicle)
    covered = replace(shots[0], pixels=np.zeros_like(shots[0].pixels))
    assert_at(localizer.locate([covered, shots[1]]), vehicle)


@pytest.mark.parametrize("roll", [90, 180, -90])
def test_a_low_camera_mounted_on_its_side(localizer, photo, roll):
    vehicle, mount = Pose(np.eye(3), np.array([3, -1.5, 0])), Pose.from_angles((0.2, 0, 0.5), -70, 5, roll)
    camera = Camera(640, 480, 500, 520, 300, 250)
    assert_at(localizer.locate([Shot(photo(vehicle @ mount, camera), camera, mount)]), vehicle)


def test_a_rig_needs_its_focal_lengths(localizer, photo):
    with pytest.raises(ScanposeError, match="focal length"):
        localizer.locate([Shot(photo(in_hall()), None, Pose.identity())] * 2)


def test_threads_share_a_localizer(localizer, photo):
    photos = [photo(in_hall(step)) for step in range(0, 40, 5)]

    def position(pixels):
        return localizer.locate(pixels, CAMERA).pose.position

    np.testing.assert_allclose(list(map_ordered(position, photos, 4)), list(map(position, photos)), atol=1e-6)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        ("photo.jpg", "array"),
        (np.zeros((9, 9)), "uint8 RGB"),
        (np.zeros((640, 480, 3), "u1"), "another aspect"),
    ],
)
def test_what_is_no_photo_is_refused(localizer, pixels, message):
    with pytest.raises(ScanposeError, match=message):
        localizer.locate(pixels, CAMERA)


@pytest.mark.parametrize(("wall", "status"), [(None, "ok"), ((40, 110, 120), "ambiguous")])
def test_a_picture_on_a_wall_of_another_colour_has_been_moved(built_gallery, wall, status):
    index = next(n for n, one in enumerate(built_gallery.exhibits) if one.cuboid.thin_axis is not None)
    exhibit, localizer = built_gallery.exhibits[index], Localizer(built_gallery)
    eye = Pose.from_z_rotation(exhibit.center, facing_of(built_gallery, index)).apply(
        (1.6 * max(exhibit.size), 0.3, 0)
    )
    frame = built_gallery.renderer.render(Pose.looking_at(eye, exhibit.center), CAMERA)
    if wall:
        frame.colour[frame.mask != index + 1] = wall
    for location in (
        localizer.locate(frame.colour, CAMERA),
        Tracker(localizer).track(frame.colour, CAMERA, time=0),
    ):
        assert (location.status, location.candidates[0].displaced) == (status, bool(wall))

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scanpose.geometry import Camera, Cuboid, Mesh, Pose, PosedImage
from scanpose.geometry.cutting import cut_out
from scanpose.geometry.mesh import texture_header
from scanpose.runtime.errors import ScanposeError

numbers = st.floats(-180, 180)
poses = st.builds(Pose.from_angles, st.tuples(numbers, numbers, numbers), numbers, numbers, numbers)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


@seeded
@given(poses, poses)
def test_poses_compose_and_invert_like_matrices(first, second):
    np.testing.assert_allclose((first @ second).matrix, first.matrix @ second.matrix, atol=1e-9)
    np.testing.assert_allclose((first @ first.inverse()).matrix, np.eye(4), atol=1e-9)


@seeded
@given(poses, poses)
def test_quaternions_round_trip_and_angles_agree_with_scipy(first, second):
    np.testing.assert_allclose(Pose.from_wxyz(first.position, first.wxyz).matrix, first.matrix, atol=1e-9)
    expected = np.degrees(Rotation.from_matrix(first.rotation.T @ second.rotation).magnitude())
    assert first.angle_to(second) == pytest.approx(expected, abs=1e-4)


def test_a_level_camera_has_opencv_axes():
    np.testing.assert_allclose(
        Pose.from_angles((0, 0, 0), yaw=90).rotation.T, [[1, 0, 0], [0, 0, -1], [0, 1, 0]], atol=1e-12
    )


def test_looking_at_centres_the_target():
    target = Pose.looking_at((1, 2, 3), (4, -2, 15)).inverse().apply((4, -2, 15))
    np.testing.assert_allclose(target, (0, 0, 13), atol=1e-12)


def test_projection_agrees_with_opencv_and_survives_resizing():
    camera, point = Camera(640, 480, 500, 510, 300, 250), np.array([[0.3, -0.2, 2.0]])
    expected = cv2.projectPoints(point, np.zeros(3), np.zeros(3), camera.matrix, None)[0][0]
    np.testing.assert_allclose(camera.project(point), expected)
    np.testing.assert_allclose(camera.unproject(expected, 2.0), point)
    np.testing.assert_allclose(camera.resized(320, 240).project(point), (expected + 0.5) / 2 - 0.5)


@pytest.mark.parametrize("fov", [0, 180, float("nan")])
def test_an_impossible_field_of_view_is_refused(fov):
    with pytest.raises(ScanposeError, match="field of view"):
        Camera.from_fov(fov=fov)


def test_distortion_must_fit_the_lens():
    from_opencv = Camera(640, 480, 500, 500, 320, 240, "radial", np.array([[0.1, 0, 0, 0, 0]]))
    assert from_opencv.distortion == (0.1, 0, 0, 0, 0)
    with pytest.raises(ScanposeError, match="pinhole lens"):
        Camera(640, 480, 500, 500, 320, 240, distortion=(0.1, 0, 0, 0))


def test_the_header_of_the_largest_texture_is_read():
    atlas = cv2.imencode(".jpg", np.zeros((16_384, 16_384), np.uint8))[1].tobytes()
    assert texture_header(atlas).size == (16_384, 16_384)


def test_a_cuboid_turns_counter_clockwise():
    cuboid = Cuboid((1, 1, 1), (4, 0.2, 2), yaw=45)
    assert cuboid.contains(np.array([[2, 2, 1], [2, 0, 1], [1, 1, 2.1]])).tolist() == [True, False, False]


def test_joined_meshes_share_equal_textures():
    parts = [Mesh.from_arrays(np.eye(3) * 2, [[0, 1, 2]], texture=file) for file in (b"a", None, b"b", b"a")]
    mesh = Mesh.join(parts)
    assert (mesh.textures, mesh.face_textures.tolist()) == ((b"a", b"b"), [0, -1, 1, 0])
    assert mesh.faces[-1].tolist() == [9, 10, 11]


@seeded
@given(poses, poses, poses)
def test_composing_is_associative_and_keeps_distances_and_angles(first, second, third):
    np.testing.assert_allclose(
        ((first @ second) @ third).matrix, (first @ (second @ third)).matrix, atol=1e-9
    )
    assert (first @ second).distance_to(first @ third) == pytest.approx(second.distance_to(third), abs=1e-9)
    assert (first @ second).angle_to(first @ third) == pytest.approx(second.angle_to(third), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_cuboids_cut_exactly_their_footprints_out_of_a_floor(seed):
    random = np.random.default_rng(seed)
    floor = Mesh.from_arrays(np.array([[-20, -20, 0], [40, -20, 0], [-20, 40, 0]]), [[0, 1, 2]])
    places = [(x + random.random(), y + random.random(), 0) for x in range(0, 9, 3) for y in range(0, 9, 3)]
    cuboids = [Cuboid(at, tuple(random.uniform(0.3, 1.3, 3)), random.uniform(0, 90)) for at in places]
    rest, parts = cut_out(floor, cuboids)
    areas = [trimesh.triangles.area(mesh.triangles).sum() for mesh in (rest, *parts)]
    assert areas == pytest.approx([1800, *(one.size[0] * one.size[1] for one in cuboids)])


LENSES = [
    Camera(640, 480, 500, 510, 330, 230),
    Camera(640, 480, 500, 510, 330, 230, "radial", (-0.2, 0.05, 0.004, -0.003)),
    Camera(640, 480, 500, 510, 330, 230, "radial", (0.5, 0.1, 0.001, 0.002, 0.01, 0.6, 0.2, 0.03)),
    Camera(640, 480, 300, 310, 330, 230, "fisheye", (0.04, -0.01, 0.002, 0)),
]


@pytest.mark.parametrize("camera", LENSES)
def test_every_lens_projects_as_opencv_does_and_unprojects_back(camera):
    points = np.random.default_rng(0).uniform((-1, -0.8, 2), (1, 0.8, 5), (4, 25, 3))
    model, still = cv2.fisheye if camera.lens == "fisheye" else cv2, np.zeros(3)
    distortion = np.array(camera.distortion or (0.0,) * 4)
    expected = model.projectPoints(points.reshape(1, -1, 3), still, still, camera.matrix, distortion)[0]
    pixels = camera.project(points)
    np.testing.assert_allclose(pixels, expected.reshape(4, 25, 2), atol=1e-3)
    np.testing.assert_allclose(camera.unproject(pixels, points[..., 2]), points, atol=1e-5)
    ray = camera.through(*pixels[0, 0]).unproject((0, 0), points[0, 0, 2])
    np.testing.assert_allclose(ray, points[0, 0], atol=1e-5)
    assert np.abs(camera.project((0, 0, -1))).min() > 1e6


def test_a_fisheye_sees_behind_itself_and_a_polynomial_does_not_fold_back():
    fisheye = Camera(640, 640, 170, 170, 320, 320, "fisheye", (0, 0, 0, 0))
    behind = np.array([np.sin(1.8), 0, np.cos(1.8)])
    np.testing.assert_allclose(fisheye.project(behind), (320 + 170 * 1.8, 320), atol=1e-3)
    np.testing.assert_allclose(fisheye.rays(fisheye.project(behind)), behind, atol=1e-6)
    assert np.isnan(fisheye.unproject(fisheye.project(behind))).all()
    barrel = Camera(640, 480, 500, 500, 320, 240, "radial", (-0.25, 0, 0, 0))
    assert np.abs(barrel.project((2, 0, 1))).min() > 1e6  # The polynomial alone gives the image's centre.


@pytest.mark.parametrize("camera", LENSES)
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_image_shows_each_point_where_its_camera_says(camera, turns):
    pose, pixels = Pose.from_angles((1, 2, 3), 40, 10), np.zeros((480, 640, 3), np.uint8)
    pixels[100, 450] = 255
    point = pose.apply(camera.unproject((450, 100), 3))
    turned = PosedImage(pixels, camera, pose).turned(turns)
    lit = np.argwhere(turned.pixels[..., 0])[0, ::-1]
    np.testing.assert_allclose(turned.camera.project(turned.pose.inverse().apply(point)), lit, atol=1e-3)
    np.testing.assert_array_equal(turned.upright().pixels, pixels)


@pytest.mark.parametrize("degrees", [-150, 0, 90])
def test_angles_come_back_as_they_were_given(degrees):
    assert Pose.from_angles((0, 0, 0), yaw=degrees, pitch=70, roll=20).yaw == pytest.approx(degrees)
    assert Pose.from_z_rotation((0, 0, 0), degrees).z_rotation == pytest.approx(degrees)

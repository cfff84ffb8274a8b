import multiprocessing
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from opengl_peers import ModernGL
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from scanpose.formats.poses import read_poses
from scanpose.formats.scans import read_scan
from scanpose.geometry import Camera, Cuboid, Mesh, Pose
from scanpose.rendering import Frame, MeshRenderer, Renderer
from scanpose.rendering.canvas import NEAR

SKEWED = Camera(61, 46, 48.0, 53.0, 27.3, 25.1)


def pixel_grid(camera):
    return np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1).astype(float)


def cast_rays(mesh, pose, camera):
    """Möller-Trumbore in float64, against every triangle."""
    rays = camera.unproject(pixel_grid(camera)).reshape(-1, 3) @ pose.rotation.T
    depth = np.full(len(rays), np.inf)
    for a, b, c in mesh.triangles:
        normal, offset = np.cross(rays, c - a), pose.position - a
        scale, lever = 1 / (normal @ (b - a)), np.cross(offset, b - a)
        u, v, t = normal @ offset * scale, rays @ lever * scale, lever @ (c - a) * scale
        depth = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= NEAR), np.minimum(depth, t), depth)
    return np.where(np.isfinite(depth), depth, 0).reshape(camera.height, camera.width)


def soup(rng, count, spread, size):
    corners = rng.uniform(-spread, spread, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3))
    colours = rng.integers(0, 256, (3 * count, 3))
    return Mesh.from_arrays(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3), colours)


def random_pose(rng, spread):
    return Pose(Rotation.random(rng=rng).as_matrix(), rng.uniform(-spread, spread, 3))


def square(depth, half=1.0, image=None, repeats=1):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    vertices = np.column_stack([(2 * corners - 1) * half, np.full(4, depth)])
    texture = None if image is None else cv2.imencode(".png", image[..., ::-1])[1].tobytes()
    return Mesh.from_arrays(vertices, [[0, 1, 2], [0, 2, 3]], uvs=corners * repeats, texture=texture)


def draw_with_opengl(mesh, camera, poses):
    try:
        reference = ModernGL(mesh, camera)
    except Exception as error:  # glcontext raises the bare class
        pytest.skip(f"no OpenGL through EGL: {error}")
    return [reference.render(pose) for pose in poses]


@pytest.mark.parametrize(
    ("count", "spread", "size"), [(5, 1, 3), (300, 3, 0.5), (5000, 3, 0.15), (200, 0.03, 0.01)]
)
def test_depth_matches_a_ray_caster(count, spread, size):
    rng = np.random.default_rng(count)
    mesh = soup(rng, count, spread, size)
    renderer = MeshRenderer(mesh)
    for _ in range(4):
        pose = random_pose(rng, spread / 2)
        depth = renderer.render(pose, SKEWED).depth
        assert (~np.isclose(depth, cast_rays(mesh, pose, SKEWED), rtol=1e-4)).sum() <= 2


@pytest.mark.parametrize("subdivisions", [0, 3, 7])
def test_a_closed_surface_has_no_cracks(subdivisions):
    rng = np.random.default_rng(subdivisions)
    sphere = trimesh.creation.icosphere(subdivisions, radius=4)
    renderer = MeshRenderer(Mesh.from_arrays(sphere.vertices, sphere.faces))
    for _ in range(30):
        assert renderer.render(random_pose(rng, 1.5), Camera.from_fov(fov=rng.uniform(20, 120))).depth.all()


def test_no_cracks_where_edges_and_corners_fall_on_pixel_centres():
    camera = Camera(64, 64, 64, 64, 32, 32)
    points = np.random.default_rng(0).integers(-40, 41, (900, 2))
    points = np.vstack([points, [[-50, -50], [50, -50], [50, 50], [-50, 50]]]) / 32
    mesh = Mesh.from_arrays(np.column_stack([points, np.full(len(points), 2)]), Delaunay(points).simplices)
    np.testing.assert_allclose(MeshRenderer(mesh).render(Pose.identity(), camera).depth, 2, rtol=1e-5)


def test_the_near_plane_cuts_a_surface_that_passes_the_eye():
    floor = Mesh.from_arrays(np.array([[-50, -50, 0], [50, -50, 0], [0, 90, 0]]), [[0, 1, 2]])
    pose = Pose.from_angles((0, 0, 0.002), yaw=30, roll=10)
    depth = MeshRenderer(floor).render(pose, SKEWED).depth
    assert NEAR <= depth[depth > 0].min() < 1.02 * NEAR
    np.testing.assert_allclose(depth, cast_rays(floor, pose, SKEWED), rtol=2e-3)


@pytest.mark.parametrize(("half_pixels", "covered"), [(9.99, 19), (10.01, 21)])
def test_pixel_centres_lie_on_integers(half_pixels, covered):
    camera = Camera(41, 41, 100, 100, 20, 20)
    drawn = MeshRenderer(square(1, half_pixels / 100)).render(Pose.identity(), camera).depth > 0
    assert drawn.sum() == covered**2
    assert np.argwhere(drawn).mean(axis=0).tolist() == [20, 20]


def test_a_texture_seen_texel_for_pixel_comes_back_unchanged():
    image = np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8)
    frame = MeshRenderer(square(1, image=image)).render(Pose.identity(), Camera.from_fov(50, 50, 90))
    np.testing.assert_array_equal(frame.colour, image)


def test_a_distant_checkerboard_is_grey():
    checks = np.repeat((np.indices((256, 256)).sum(axis=0) % 2 * 255).astype(np.uint8)[..., None], 3, axis=2)
    frame = MeshRenderer(square(1, image=checks)).render(Pose.identity(), Camera.from_fov(37, 37, 80))
    assert np.abs(frame.colour.astype(int) - 128).max() <= 1


def test_colour_matches_opengl():
    rng = np.random.default_rng(1)
    image = cv2.resize(rng.integers(0, 256, (8, 16, 3), np.uint8), (256, 128))
    tinted = replace(square(-2, 4, image, repeats=-3), colours=rng.integers(0, 256, (4, 3), np.uint8))
    mesh = Mesh.join([soup(rng, 60, 3, 0.5), square(2, 5, image, repeats=2.5), tinted])
    camera = Camera(320, 240, 250, 270, 150.2, 125.7)
    poses = [random_pose(rng, 1) for _ in range(8)]
    renderer = MeshRenderer(mesh)
    for pose, (expected, _) in zip(poses, draw_with_opengl(mesh, camera, poses), strict=True):
        difference = np.abs(renderer.render(pose, camera).colour.astype(int) - expected)
        assert difference.mean() < 0.5
        assert (difference > 8).mean() < 0.002


@pytest.mark.parametrize("scan", ["expo/scan/scan.obj", "office/scan/scan.ply"])
def test_real_scans_match_opengl(real_data, scan):
    mesh, camera = read_scan(real_data / scan).mesh, Camera.from_fov()
    truth = read_poses((real_data / scan).parents[1] / "truth.csv")
    poses = [truth.pose(row) for row in range(0, len(truth), 25)]
    renderer = MeshRenderer(mesh)
    for pose, (colour, depth) in zip(poses, draw_with_opengl(mesh, camera, poses), strict=True):
        frame = renderer.render(pose, camera)
        assert np.abs(frame.colour.astype(int) - colour).mean() < 1
        assert np.isclose(frame.depth, depth, rtol=2e-3).mean() > 0.999


def test_masks_hold_the_visible_surface_inside_each_cuboid():
    rng = np.random.default_rng(2)
    mesh = soup(rng, 600, 3, 0.5)
    cuboids = [
        Cuboid(tuple(rng.uniform(-3, 3, 3)), tuple(rng.uniform(0.5, 3, 3)), rng.uniform(0, 360))
        for _ in range(40)
    ]
    renderer = MeshRenderer(mesh, cuboids)
    for _ in range(4):
        pose = random_pose(rng, 2)
        depth = cast_rays(mesh, pose, SKEWED)
        points = pose.apply(SKEWED.unproject(pixel_grid(SKEWED), depth))
        expected = np.zeros(depth.shape, int)
        for value, cuboid in sorted(enumerate(cuboids, 1), key=lambda item: -np.prod(item[1].size)):
            expected[cuboid.contains(points) & (depth > 0)] = value
        assert expected.any()
        assert (renderer.render(pose, SKEWED).mask != expected).sum() <= 3


def test_threads_and_bands_give_the_same_bytes():
    rng = np.random.default_rng(3)
    renderer = MeshRenderer(soup(rng, 3000, 3, 0.3), [Cuboid((0, 0, 0), (4, 4, 4))])
    poses, camera = [random_pose(rng, 3) for _ in range(8)], Camera.from_fov(642, 481)

    def as_bytes(frame):
        return frame.colour.tobytes(), frame.depth.tobytes(), frame.mask.tobytes()

    in_bands = [as_bytes(renderer.render(pose, camera)) for pose in poses]
    assert list(map(as_bytes, renderer.render_batch(poses, camera))) == in_bands


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_renders_after_its_parent_has():
    renderer, camera = MeshRenderer(square(2, 9)), Camera.from_fov()
    renderer.render(Pose.identity(), camera)
    child = multiprocessing.get_context("fork").Process(
        target=renderer.render, args=(Pose.identity(), camera), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_survey_coordinates_lose_nothing():
    rng = np.random.default_rng(4)
    mesh, pose = soup(rng, 200, 3, 0.5), random_pose(rng, 1)
    shift = Pose(np.eye(3), np.array([500_000.0, 5_400_000.0, 300.0]))
    far = MeshRenderer(replace(mesh, vertices=shift.apply(mesh.vertices))).render(shift @ pose, SKEWED)
    np.testing.assert_allclose(far.depth, MeshRenderer(mesh).render(pose, SKEWED).depth, rtol=1e-4)


def test_degenerate_triangles_and_uvs_draw_nothing_wrong():
    plain = np.full((4, 4, 3), 90, np.uint8)
    wall = replace(square(2, 9, plain), uvs=np.full((4, 2), np.nan, np.float32))
    lines = Mesh.from_arrays(np.array([[0, 0, 1], [1, 1, 1], [2, 2, 1]]), [[0, 1, 2], [0, 0, 1], [1, 1, 1]])
    frame = MeshRenderer(Mesh.join([wall, lines])).render(Pose.identity(), SKEWED)
    np.testing.assert_allclose(frame.depth, 2, rtol=1e-5)
    assert (frame.colour == 90).all()


class WallRenderer(Renderer):
    """No mesh: a wall two metres ahead, whose red and green grow with x and y."""

    def render_pinhole(self, site_from_camera, camera, *, colour, mask):
        directions = camera.image_rays() @ site_from_camera.rotation.T
        points = 2 * directions / directions[..., 2:]
        depth = (points @ site_from_camera.rotation[:, 2]).astype(np.float32)
        return Frame(
            (128 + 40 * points).clip(0, 255).astype(np.uint8), depth, np.ones(depth.shape, np.uint16)
        )

    def with_exhibits(self, exhibits):
        return self


@pytest.mark.parametrize("lens", [("radial", (-0.2, 0.03, 0.01, 0)), ("fisheye", (0.05, 0, 0, 0))])
def test_another_kind_of_renderer_gets_lenses_and_batches(lens):
    camera = Camera(80, 60, 70, 70, 41, 28, *lens)
    (frame,) = WallRenderer().render_batch([Pose.identity()], camera, mask=False)
    points = camera.unproject(np.indices((80, 60)).T, frame.depth)
    np.testing.assert_allclose(points[..., 2], 2, rtol=1e-3)
    np.testing.assert_allclose(frame.colour[..., :2], 128 + 40 * points[..., :2], atol=2)
    assert frame.mask.size == 0


def test_thumbnails_of_a_dense_scan_come_from_fewer_triangles_and_look_the_same(real_data):
    mesh = read_scan(real_data / "desk/scan").mesh
    renderer, pose = MeshRenderer(mesh), read_poses(real_data / "desk/truth.csv").pose(0)
    assert renderer.for_thumbnails is not renderer
    fine, coarse = (one.render(pose, Camera.from_fov(64, 48)) for one in (renderer, renderer.for_thumbnails))
    assert (np.abs(fine.depth - coarse.depth) < 0.03).mean() > 0.85
    assert np.median(np.abs(fine.colour.astype(int) - coarse.colour)) < 6

from dataclasses import fields

import cv2
import numpy as np
import pytest
from buildings import first_hits

import scanpose
from scanpose import Camera, Pose, PoseTable, ScanposeError
from scanpose.formats.cameras.settings import CameraSettings
from scanpose.geometry import Cuboid
from scanpose.geometry.cutting import cut_out
from scanpose.geometry.surfaces import face_areas
from scanpose.simulation import Conditions, Wanderer
from scanpose.simulation.changes import change_site
from scanpose.simulation.options import read_options
from scanpose.simulation.scenario import Scenario

CAMERA = Camera.from_fov(200, 150)
START, MOTION = Pose.from_angles((7.6, 2.0, 1.5), 8, -3), np.array([0.1, 0.2, 1.2, 0.3, 1.0, 0])
PASSING = PoseTable.from_poses([START.perturbed(t * MOTION) for t in (-0.01, 0, 0.01)], times=(0, 0.01, 0.02))


def shot(site, camera=CAMERA, **conditions):
    return Scenario(site, read_options(camera=camera, conditions=conditions), PASSING).frame(1)


def tour(site, seed=0, **conditions):
    options = read_options(
        agent=Wanderer(), frames=40, stride=10, seed=seed, camera=CAMERA, conditions=conditions
    )
    scenario = Scenario(site, options)
    return scenario, [scenario.frame(number) for number in range(len(scenario))]


def test_motion_blur_is_the_mean_over_the_exposure(gallery):
    pose = Pose.looking_at(
        gallery.walkable.points[gallery.walkable.clearance.argmax()] + (0, 0, 1.6), gallery.exhibits[0].center
    )
    poses = PoseTable.from_poses([pose.perturbed(t * MOTION) for t in (-0.01, 0, 0.01)], times=PASSING.times)
    blurred = Scenario(gallery, read_options(camera=CAMERA, conditions={"motion_blur": 3}), poses).frame(1)
    instants = [
        gallery.renderer.render(pose.perturbed(t * MOTION), CAMERA) for t in np.linspace(-0.025, 0.025, 41)
    ]
    truth, sharp = np.mean([one.colour for one in instants], axis=0), instants[20]
    assert np.abs(blurred.colour - truth).mean() < np.abs(sharp.colour - truth).mean() / 4
    np.testing.assert_array_equal(blurred.mask, sharp.mask)


def test_each_row_of_a_rolling_shutter_is_seen_from_its_own_pose(home):
    frame, still = shot(home, rolling_shutter=3), shot(home)
    rows = [
        home.renderer.render(START.perturbed(((row + 0.5) / 150 - 0.5) / 10 * MOTION), CAMERA)
        for row in range(150)
    ]
    depth, mask = (
        np.array([getattr(one, part)[row] for row, one in enumerate(rows)]) for part in ("depth", "mask")
    )
    assert np.percentile(np.abs(frame.depth - depth), 97) < 0.002
    assert (frame.mask != mask).sum() < 0.15 * (still.mask != mask).sum()


@pytest.mark.parametrize(
    "lens",
    [
        CameraSettings(161, 121, "radial", 90, (-0.2, 0.05, 0.002, -0.001)),
        CameraSettings(161, 121, "fisheye", 170, (0.02, -0.003, 0, 0)),
    ],
)
def test_lenses_agree_with_opencv_and_a_ray_caster(home, lens):
    camera, random = lens.camera, np.random.default_rng(0)
    frame, model = shot(home, camera), cv2.fisheye if camera.lens == "fisheye" else cv2
    pixels = random.integers((20, 15), (141, 106), (300, 2))
    slopes = model.undistortPoints(pixels[None].astype(float), camera.matrix, np.array(camera.distortion))
    rays = np.column_stack([slopes.reshape(-1, 2), np.ones(300)]) @ START.rotation.T
    depths = first_hits(home.mesh, [START.position] * 300, rays)
    assert np.percentile(np.abs(frame.depth[pixels[:, 1], pixels[:, 0]] - depths), 90) < 0.005
    inside = home.exhibits[0].cuboid.contains(START.position + rays * depths[:, None])
    assert inside.sum() > 3 and ((frame.mask[pixels[:, 1], pixels[:, 0]] == 1) != inside).sum() <= 3


def test_a_fisheye_sees_behind_itself(home):
    frame = shot(home, CameraSettings(160, 160, "fisheye", 220).camera)
    assert frame.colour[80, 1].any() and frame.depth[80, 1] == 0


@pytest.mark.parametrize(
    "name", ["defocus", "antialiasing", "exposure", "white_balance", "local_light", "noise", "compression"]
)
def test_colour_conditions_grow_with_strength_and_leave_labels_alone(gallery, name):
    plain, weak, strong = (tour(gallery, **{name: strength})[1][::5] for strength in (0, 1, 3))
    changes = [
        np.mean([cv2.absdiff(a.colour, b.colour) for a, b in zip(plain, one, strict=True)])
        for one in (weak, strong)
    ]
    assert 0.2 < changes[0] < changes[1]
    for a, b in zip(plain, strong, strict=True):
        assert np.array_equal(a.mask, b.mask) and np.array_equal(a.depth, b.depth)


@pytest.mark.parametrize("name", ["people", "occluders"])
def test_what_passes_by_hides_exhibits_in_depth_and_masks_too(gallery, name):
    hidden = 0
    for clear, busy in zip(tour(gallery)[1], tour(gallery, **{name: 4})[1], strict=True):
        covered = busy.depth != clear.depth
        assert (busy.depth[covered] < clear.depth[covered]).all() and not busy.mask[covered].any()
        assert np.array_equal(busy.colour[~covered], clear.colour[~covered])
        assert np.array_equal(busy.mask[~covered], clear.mask[~covered])
        hidden += np.count_nonzero(clear.mask[covered])
    assert hidden > 200


def test_every_condition_follows_the_seed(gallery):
    everything = {one.name: 2 for one in fields(Conditions) if one.name not in ("removed", "moved")}
    first, again, other = (tour(gallery, seed, **everything)[1][3].colour for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_rehung_pictures_take_their_labels_along(gallery):
    changed = change_site(gallery, Conditions(rehung=3), 0)
    assert sorted(one.get("change", "") for one in changed.exhibits)[-3:] == ["moved", "moved", "removed"]
    renderer = changed.site.renderer.with_exhibits(changed.cuboids)

    def look(renderer, cuboid, value):
        """From whichever side shows more of it."""
        poses = [
            Pose.looking_at(cuboid.site_from_cuboid.apply((0, y, 0)), cuboid.center) for y in (-2.5, 2.5)
        ]
        return max(
            (renderer.render(pose, CAMERA) for pose in poses), key=lambda frame: (frame.mask == value).sum()
        )

    for value, (exhibit, now) in enumerate(zip(gallery.exhibits, changed.exhibits, strict=True), 1):
        before = look(gallery.renderer, exhibit.cuboid, value)
        if now.get("change") == "moved":
            after = look(renderer, changed.cuboids[value - 1], value)
            assert np.mean((after.mask == value) == (before.mask == value)) > 0.99
            assert cv2.absdiff(after.colour, before.colour)[before.mask == value].mean() < 3
        if "change" in now:
            assert not (look(renderer, exhibit.cuboid, value).mask == value).any()


def test_stock_moves_and_agents_go_round_what_was_put_down(warehouse):
    scenario, _ = tour(warehouse, added=2, removed=2, moved=2)
    zones, site = scenario.changed.site.labels.keep_out, scenario.changed.site
    assert len(zones) > 39
    down = [Pose.from_angles((*zone.shape.centroid.coords[0], 2.5), 0, -90) for zone in zones]
    tops = [site.renderer.render(pose, Camera.from_fov(9, 9, 20)).depth.min() for pose in down]
    assert max(tops) < 2.3
    points = np.array([pose.position for pose in next(Wanderer().walks(site, 0, False))])
    assert not any(
        Cuboid.around(np.c_[zone.polygon, [0, 0, 2, 2]], -0.4).contains(points).any() for zone in zones
    )
    pose = Pose.from_angles((18, 15, 2), 180)
    differing = site.renderer.render(pose, CAMERA).depth != warehouse.renderer.render(pose, CAMERA).depth
    assert 0.1 < differing.mean() < 0.9


def test_cutting_keeps_every_triangle_and_patches_the_wall(home):
    cuboid = Cuboid((9.95, 2.1, 1.55), (1.5, 0.3, 1.2), 90)
    rest, (part,) = cut_out(home.mesh, [cuboid])
    assert Cuboid(cuboid.center, np.add(cuboid.size, 1e-6), 90).contains(part.vertices).all()
    area = [face_areas(mesh.vertices, mesh.faces).sum() for mesh in (home.mesh, rest, part)]
    assert 0 < area[1] + area[2] - area[0] < 2.5 * 1.5 * 1.2
    assert 2.9 < first_hits(rest, [(7, 2.2, 1.6)], [(1, 0, 0)])[0] < 3.11


def test_changes_need_something_to_change(home, warehouse):
    with pytest.raises(ScanposeError, match="no movable"):
        change_site(home, Conditions(moved=1), 0)
    with pytest.raises(ScanposeError, match="no pictures"):
        change_site(warehouse, Conditions(rehung=1), 0)


def test_cuboid_masks_and_their_colours(home, tmp_path):
    poses = PoseTable.from_poses([Pose.looking_at((5, 3, 4.5), home.exhibits[1].center)])
    dataset = scanpose.simulate(home, tmp_path / "set", poses=poses, camera=CAMERA, masks="cuboids")
    outline = cv2.convexHull(
        CAMERA.project(poses.pose(0).inverse().apply(home.exhibits[1].cuboid.corners)).astype("f4")
    )
    assert (dataset.mask(0) == 2).sum() == pytest.approx(cv2.contourArea(outline), rel=0.03)
    coded = cv2.imread(str(dataset.path / "semantic/000000.png"), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal((coded == dataset.manifest.exhibits[1]["colour"]).all(axis=2), dataset.mask(0) == 2)

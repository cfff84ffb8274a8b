"""A hall is changed: `changes` finds it from a walk, and `build` relearns it once it is scanned."""

import shutil

import cv2
import numpy as np
import pytest
import twins
from exports import save_obj
from PIL import Image

import scanpose
from scanpose.geometry import Mesh, Pose
from scanpose.localization.maps import Map
from scanpose.rendering import MeshRenderer
from scanpose.reports.changes import CHANGED

NEW_PICTURE = twins.painted(99, (6.0, -3.97, 0.6), (1.8, 0, 0), (0, 0, 1.8))
REHUNG = Mesh.join([twins.building(), NEW_PICTURE])
WALK = [Pose.from_angles((x, -0.8, 1.5), -90 + 14 * np.sin(3 * x), -5) for x in np.arange(0.8, 7.5, 0.22)]


def filmed(renderers, folder):
    folder.mkdir()
    for number, (renderer, pose) in enumerate(zip(renderers, WALK, strict=True)):
        cv2.imwrite(folder / f"{number:03}.jpg", twins.photograph(renderer, pose)[..., ::-1])
    return folder


def test_a_new_picture_is_found_and_drawn_on_the_plan(built_site, tmp_path, command):
    walk = filmed([MeshRenderer(REHUNG)] * len(WALK), tmp_path / "walk")
    survey = scanpose.changes(built_site, walk, fov=65)
    (spot,) = survey.spots
    assert np.abs(spot.points - (6.9, -4, 1.5)).max() < 1.3 and len(spot.points) > 8
    assert [room.id for room in survey.rescan] == ["hall"] and not survey.exhibits
    assert [room.id for room in survey.unchecked] == ["west", "east"]
    assert (
        "Scan Hall on floor 0 again"
        in command("changes", built_site.path, walk, "--fov", 65, "--out", "plans").stdout
    )
    picture = np.array(Image.open(tmp_path / "plans/floor-0.png"))[:-80, :, :3]
    rows, columns = np.nonzero(np.abs(picture - np.array(CHANGED)).max(axis=2) < 50)
    assert np.median(rows) > 0.7 * picture.shape[0] and np.median(columns) > 0.65 * picture.shape[1]


def test_someone_who_passes_by_is_no_change(built_site, tmp_path):
    people = [
        twins.painted(7, (7 - 0.3 * step, -2.5, 0), (0.5, 0, 0), (0, 0, 1.8)) for step in range(len(WALK))
    ]
    walk = filmed([MeshRenderer(Mesh.join([built_site.mesh, one])) for one in people], tmp_path / "walk")
    survey = scanpose.changes(built_site, walk, fov=65)
    assert not survey.spots and len(survey.confirmed) > 80 and "matches the scan" in str(survey)


def test_a_stretch_that_matches_nothing_names_its_room(built_site, tmp_path):
    other = MeshRenderer(twins.building(500))
    walk = filmed(
        [other if 12 < step < 24 else built_site.renderer for step in range(len(WALK))], tmp_path / "walk"
    )
    (spot,) = scanpose.changes(built_site, walk, fov=65).spots
    assert (spot.room.id, spot.lost_frames) == ("hall", 11)


def test_build_relearns_only_what_a_part_changed(built_site, tmp_path):
    site, before = shutil.copytree(built_site.path, tmp_path / "site"), Map.read(built_site)
    patch = Mesh.join(
        [
            twins.painted(99, (5.2, -3.99, 0), (3, 0, 0), (0, 0, 2.8)),
            twins.painted(98, (5.2, -4, 0.005), (3, 0, 0), (0, 2, 0)),
        ]
    )
    corners = [[point, point] for point in ((5.2, -4, 0), (8.2, -4, 0))]
    site = scanpose.init(save_obj(patch, tmp_path / "part/a.obj"), site, up="z", units="m", pairs=corners)
    with pytest.raises(scanpose.ScanposeError, match="another scan"):
        scanpose.Localizer(site)
    scanpose.build(site, preset="quick")
    after, localizer = Map.read(site), scanpose.Localizer(site)
    assert 0.02 < after.relearnt < 0.2 and after.extractor.network.graph == before.extractor.network.graph
    for pose in (Pose.from_angles((6.7, -1.8, 1.5), -90, -10), Pose.from_angles((3, -1, 1.5), 200)):
        assert (
            localizer.locate(twins.photograph(site.renderer, pose), twins.CAMERA).pose.distance_to(pose)
            < 0.05
        )

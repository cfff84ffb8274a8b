"""Real photos with known poses, added to a site or taken out as a test set."""

import shutil
from functools import partial

import numpy as np
import pycolmap
import pytest
import twins
from exports import e57_structure
from PIL import Image
from pye57 import E57, libe57
from twins import CAMERA, in_hall

import scanpose
from scanpose.formats.cameras import read_cameras
from scanpose.formats.cameras.posed.added import read_added
from scanpose.formats.poses import PoseTable, write_poses
from scanpose.geometry import Pose
from scanpose.mapping.learning import PRESETS, Preset
from scanpose.mapping.posed_photos import choose_crops
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import ScanFrame
from scanpose.sites.create import create_site

POSES = {f"{step}.jpg": in_hall(step) for step in (0, 10, 20, 30)}
Y_UP_MILLIMETRES = ScanFrame(((1, 0, 0), (0, 0, -1), (0, 1, 0)), 0.001)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return create_site(tmp_path_factory.mktemp("posed") / "site", twins.building(), frame=Y_UP_MILLIMETRES)


@pytest.fixture
def site(pristine, tmp_path):
    (tmp_path / "images").mkdir()
    for name, pose in POSES.items():
        Image.fromarray(twins.photograph(pristine.renderer, pose)).save(
            tmp_path / "images" / name, quality=92
        )
    return shutil.copytree(pristine.path, tmp_path / "site")


def as_table(folder, change=lambda pose: pose):
    columns = {name: [getattr(CAMERA, name)] * len(POSES) for name in ("fx", "fy", "cx", "cy")}
    write_poses(
        folder / "p.csv", PoseTable.from_poses(list(map(change, POSES.values())), list(POSES), None, columns)
    )
    return folder / "p.csv"


def as_colmap(folder):
    model = pycolmap.Reconstruction()
    intrinsics = [CAMERA.fx, CAMERA.fy, CAMERA.cx + 0.5, CAMERA.cy + 0.5]
    model.add_camera_with_trivial_rig(
        pycolmap.Camera(camera_id=1, model="PINHOLE", width=640, height=480, params=intrinsics)
    )
    for number, (name, pose) in enumerate(POSES.items(), 1):
        image = pycolmap.Image(name=name, camera_id=1, image_id=number)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose.inverse().matrix[:3]))
    (folder / "sparse/0").mkdir(parents=True)
    model.write(folder / "sparse/0")
    return folder / "sparse/0"


def as_e57(folder):
    with E57(str(folder / "a.e57"), "w") as e57:
        file = e57.image_file
        structure = partial(e57_structure, file)

        for name, pose in POSES.items():
            data = np.fromfile(folder / "images" / name, np.uint8)
            # The standard's camera looks along -z, with y up.
            wxyz = Pose(pose.rotation * (1, -1, -1), pose.position).wxyz
            blob = libe57.BlobNode(file, len(data))
            pinhole = structure(
                jpegImage=blob,
                imageWidth=640,
                imageHeight=480,
                focalLength=CAMERA.fx * 1e-5,
                pixelWidth=1e-5,
                pixelHeight=1e-5,
                principalPointX=320,
                principalPointY=240,
            )
            placed = structure(
                rotation=structure(**dict(zip("wxyz", wxyz, strict=True))),
                translation=structure(**dict(zip("xyz", pose.position, strict=True))),
            )
            e57.root["images2D"].append(structure(pinholeRepresentation=pinhole, pose=placed))
            blob.write(data, 0, len(data))
    return folder / "a.e57"


def in_scan_frame(folder):
    return as_table(folder, Y_UP_MILLIMETRES.to_scan)


@pytest.mark.parametrize("source", [as_table, in_scan_frame, as_colmap, as_e57])
def test_a_test_set_has_the_photos_with_their_poses_in_the_site_frame(site, tmp_path, source):
    out = scanpose.extract(source(tmp_path), tmp_path / "out", site=site)
    truth = scanpose.read_poses(out / "truth.csv")
    for row, (name, pose) in enumerate(POSES.items()):
        np.testing.assert_allclose(truth.pose(row).matrix, pose.matrix, atol=1e-5)
        assert (out / "photos" / truth.images[row]).read_bytes() == (tmp_path / "images" / name).read_bytes()
        camera = read_cameras(out / "cameras.csv").for_photo(truth.images[row], (640, 480))
        np.testing.assert_allclose(camera.matrix, CAMERA.matrix, atol=1e-3)


def test_added_photos_are_kept_once_and_never_become_test_photos(site, tmp_path, command):
    table = as_table(tmp_path)
    command("add", site, table)
    assert scanpose.add(site, table) is None
    assert len(read_added(site)) == len(POSES)
    with pytest.raises(ScanposeError, match="were added"):
        scanpose.extract(table, tmp_path / "out", site=site)


def test_views_cut_from_added_photos_line_up_with_their_renders(site, tmp_path, pristine):
    scanpose.add(site, as_table(tmp_path))
    crops = choose_crops(pristine.renderer, read_added(site), 6, seed=0)
    assert len(crops) == 6
    for crop in crops:
        render = pristine.renderer.render(crop.site_from_camera, crop.camera).colour
        painted, covered = crop.paint_over(render)
        assert 0.95 < np.corrcoef(render[covered, 0], painted[covered, 0])[0, 1] < 0.9999


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (Pose.inverse, "Invert them"),
        (lambda pose: Pose(pose.rotation * (1, -1, -1), pose.position), "OpenGL"),
        (lambda pose: Pose(pose.rotation, pose.position + 40), "frame of the site"),
    ],
)
def test_poses_in_another_convention_are_refused_with_its_name(site, tmp_path, mistake, remedy):
    with pytest.raises(ScanposeError, match=remedy):
        scanpose.add(site, as_table(tmp_path, mistake))
    assert not read_added(site)


@pytest.mark.slow
def test_a_map_learns_from_added_photos_and_answers_in_the_scans_frame(site, tmp_path, caplog, monkeypatch):
    monkeypatch.setitem(PRESETS, "quick", Preset(500, 0))
    scanpose.add(site, as_table(tmp_path))
    with caplog.at_level("INFO", "scanpose"):
        scanpose.build(site, preset="quick")
    assert "4 added photos" in caplog.text
    located = scanpose.locate(site, tmp_path / "images/0.jpg", fov=65, frame="scan")
    assert located.positions[0] == pytest.approx((2000, 1500, 1500), abs=30)

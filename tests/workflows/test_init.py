import shutil

import numpy as np
import pytest
import trimesh
import twins
from buildings import as_scanned, box, house, sheet
from exports import save_obj, transformed, write
from scipy.spatial.transform import Rotation

from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site
from scanpose.sites.scan_frame import AS_IT_IS
from scanpose.workflows.info import health, info
from scanpose.workflows.init import init

pytestmark = pytest.mark.slow


def save(mesh, path):
    trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colours, process=False).export(path)
    return path


def test_init_then_info_without_the_mesh(tmp_path):
    mesh = house()
    site = init(save(mesh, tmp_path / "house.ply"), tmp_path / "site")
    assert all(site.plan_path(floor).is_file() for floor in (0, 1))
    (site.path / "model" / "mesh.npz").unlink()
    assert info(site.path).summary() == {
        "triangles": len(mesh.faces),
        "floors": 2,
        "rooms": 5,
        "exhibits": 0,
        "walkable_m2": pytest.approx(len(site.walkable.points) * site.walkable.cell**2, abs=0.02),
    }


def test_a_scan_with_no_floor_is_named_and_leaves_nothing(tmp_path):
    scan = save(sheet(0, 0.5, 0, 9, 0), tmp_path / "strip.ply")
    with pytest.raises(ScanposeError, match=r"strip\.ply: No floor"):
        init(scan, tmp_path / "site", up="z", units="m")
    assert list(tmp_path.iterdir()) == [scan]


def test_a_folder_with_other_files_is_refused(tmp_path):
    scan = save(house(), tmp_path / "house.ply")
    with pytest.raises(ScanposeError, match="already holds something else"):
        init(scan, tmp_path)
    assert list(tmp_path.iterdir()) == [scan]


def test_init_proposes_rooms_only_where_there_are_no_labels(tmp_path):
    scan, labels = (
        save(house(), tmp_path / "house.ply"),
        write(tmp_path / "site/labels.json", '{"rooms": []}'),
    )
    assert not init(scan, tmp_path / "site").labels.rooms
    assert labels.read_text() == '{"rooms": []}'


def test_the_command_says_what_it_concluded_and_ends_with_the_report(command, tmp_path):
    save_obj(transformed(house(), Rotation.from_euler("x", -90, degrees=True), 1000), tmp_path / "scan/a.obj")
    result = command("init", shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "scan"), "site")
    assert "Up is y and the unit is mm" in result.stderr
    assert all(
        topic in result.stdout
        for topic in ("Floor 1", "Unreachable  1 part", "Holes", "Texture", "To rescan")
    )
    assert command("health", "site").stdout == result.stdout


@pytest.mark.parametrize(("degrees", "least_x"), [(137, -99), (-61, -9)], ids=["whole", "half of it"])
def test_a_rescan_in_another_frame_is_aligned_and_keeps_the_labels(loft, tmp_path, degrees, least_x):
    site = shutil.copytree(loft.path, tmp_path / "site")
    labels = (site / "labels.json").read_bytes()
    changed = Mesh.join(
        [loft.mesh.select(loft.mesh.triangles[:, 0, 0] > least_x), box(-1, 0, -3, -2, 0, 1.5)]
    )
    turn = Rotation.from_euler("zx", [degrees, -89.5], degrees=True)
    scan = save_obj(transformed(changed, turn, 100, (700, 30, -2000)), tmp_path / "new/a.obj")
    rescanned = init(scan, site)
    assert (
        np.linalg.norm(
            rescanned.manifest.parts[-1].frame.apply(turn.apply(changed.vertices) * 100 + (700, 30, -2000))
            - changed.vertices,
            axis=1,
        ).max()
        < 0.01
    )
    assert (site / "labels.json").read_bytes() == labels
    assert init(scan, site).scan_digest == rescanned.scan_digest


def test_a_symmetrical_room_is_aligned_by_its_colours(tmp_path):
    corners = [(0, 0), (5, 0), (5, 5), (0, 5), (0, 0)]
    mesh = Mesh.join([*twins.walls(0, corners), sheet(0, 5, 0, 5, 0), sheet(0, 5, 0, 5, 2.8)])
    init(save_obj(mesh, tmp_path / "old/a.obj"), tmp_path / "site")
    turned = transformed(mesh, Rotation.from_euler("z", 90, degrees=True), offset=(5, 0, 0))
    frame = init(save_obj(turned, tmp_path / "new/a.obj"), tmp_path / "site").frame
    np.testing.assert_allclose(frame.apply(turned.vertices), mesh.vertices, atol=0.005)


def test_a_rescan_in_the_same_frame_is_not_moved(tmp_path):
    init(save(house(), tmp_path / "old.ply"), tmp_path / "site")
    assert (
        init(
            save(as_scanned(house(garden=False), 0), tmp_path / "new.ply"), tmp_path / "site", replace=True
        ).frame
        == AS_IT_IS
    )


def test_another_building_does_not_replace_a_site(loft, real_data, tmp_path):
    site = shutil.copytree(loft.path, tmp_path / "site")
    for other in (real_data / "office/scan", save(house(), tmp_path / "house.ply")):
        with pytest.raises(ScanposeError, match="does not overlap"):
            init(other, site)
    assert Site.open(site).scan_digest == loft.scan_digest


def test_what_replacing_a_scan_would_lose_is_refused_or_reported(tmp_path):
    mesh = as_scanned(house(garden=False), 0)
    site, middles = (
        init(save(mesh, tmp_path / "old.ply"), tmp_path / "site").path,
        mesh.triangles.mean(axis=1),
    )
    with pytest.raises(ScanposeError, match="another up axis or unit"):
        init(tmp_path / "old.ply", site, up="y", units="m")
    with pytest.raises(ScanposeError, match=r"lacks floor 1.*Nothing was changed"):
        init(save(mesh.select(middles[:, 2] < 2.8), tmp_path / "below.ply"), site, replace=True)
    west = init(save(mesh.select(middles[:, 0] < 6.3), tmp_path / "west.ply"), site, replace=True)
    assert len(health(west).floorless) == 3

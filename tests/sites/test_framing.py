import functools

import numpy as np
import pytest
from buildings import as_scanned, box, house, moved, sheet, shell
from exports import transformed
from scipy.spatial.transform import Rotation

from scanpose.formats.scans import Scan, read_scan
from scanpose.geometry import Mesh, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.scan_frame import AS_IT_IS
from scanpose.sites.up_and_units import UNITS, UP_AXES, Stated, find_frame

real_mesh = functools.cache(lambda path: read_scan(path).mesh)


def exported(mesh, up="z", unit="m", **claims):
    return Scan(
        "scan.obj", transformed(mesh, Rotation.from_matrix(UP_AXES[up]).inv(), 1 / UNITS[unit]), **claims
    )


def hall(x, y, height, *furniture):
    return Mesh.join(
        [sheet(0, x, 0, y, 0), sheet(0, x, 0, y, height), *shell(0, x, 0, y, height=height), *furniture]
    )


@pytest.mark.parametrize("case", ["loft", "expo", "office"])
@pytest.mark.parametrize(
    ("up", "unit", "claims"),
    [
        ("z", "m", {}),
        ("y", "mm", {}),
        ("-y", "cm", {}),
        ("z", "ft", {}),
        ("z", "cm", {"claimed_up": "y", "claimed_unit": 1.0}),
    ],
)
def test_real_scans_come_upright_and_in_metres_whatever_the_file_claims(real_data, case, up, unit, claims):
    mesh = real_mesh(real_data / case / "scan")
    scan = exported(mesh, up, unit, **claims)
    np.testing.assert_allclose(find_frame(scan).place(scan.mesh).vertices, mesh.vertices, atol=1e-9)


@pytest.mark.parametrize(
    "mesh",
    [
        house(),
        as_scanned(house(roof=False), 33),
        hall(3, 3.5, 2.5, box(0.1, 1.7, 0.1, 2.1, 0, 0.55)),
        hall(1.8, 2.4, 2.5),
        hall(30, 20, 5),
    ],
    ids=["house", "scanned house", "bedroom", "closet", "hall"],
)
def test_an_upright_scan_in_metres_keeps_its_own_frame(mesh):
    assert find_frame(exported(moved(mesh, (6e5, 5e6, 300)))) == AS_IT_IS


@pytest.mark.parametrize(("up", "unit"), [("y", "ft"), ("y", "in"), ("x", "mm")])
def test_a_house_of_small_rooms_is_recognised(up, unit):
    mesh = as_scanned(house(garden=False), 20)
    scan = exported(mesh, up, unit)
    np.testing.assert_allclose(find_frame(scan).place(scan.mesh).vertices, mesh.vertices, atol=1e-9)


@pytest.mark.parametrize("degrees", [0, 20])
def test_a_furnished_room_that_is_taller_than_wide_is_never_laid_on_its_side(degrees):
    tables = [box(x, x + 1.6, 1.2, 2.4, 0, 0.75) for x in (1, 3.2, 5.4)]
    mesh = as_scanned(hall(8, 4, 4.5, *tables, box(1, 3, 3.3, 3.9, 0, 1.9)), degrees)
    assert find_frame(exported(mesh)) == AS_IT_IS
    for misleading in (exported(mesh, "y"), exported(mesh, "z", claimed_up="y")):
        try:
            np.testing.assert_allclose(
                find_frame(misleading).place(misleading.mesh).vertices, mesh.vertices, atol=1e-9
            )
        except ScanposeError as error:
            assert "not clear whether" in str(error)


@pytest.mark.parametrize("corner", [(0, -16), (4, -9), (11, -5)])
def test_a_piece_of_a_hall_with_hardly_a_wall_keeps_its_frame(real_data, corner):
    mesh = real_mesh(real_data / "expo/scan")
    piece = mesh.select((np.abs(mesh.triangles[:, 0, :2] - corner - 3.5) < 3.5).all(axis=1))
    assert find_frame(exported(piece)) == AS_IT_IS


@pytest.mark.parametrize("degrees", [2, 5, 12])
def test_a_tilt_is_taken_out_and_poses_return_to_the_files_frame(real_data, degrees, caplog):
    mesh = real_mesh(real_data / "loft/scan")
    tilt = Rotation.from_rotvec(degrees * np.array([0.6, 0.8, 0]), degrees=True)
    scan = exported(transformed(mesh, tilt, offset=(6e5, 5e6, 300)), "y", "mm")
    with caplog.at_level("INFO", "scanpose"):
        frame = find_frame(scan)
    level = frame.place(scan.mesh).vertices
    assert np.ptp(level[:, 2] - mesh.vertices[:, 2]) < 0.08
    assert np.abs(level - (6e5, 5e6, 300)).max() < 30
    assert "Up is y and the unit is mm" in caplog.text and "tilt of" in caplog.text
    pose = frame.to_scan(Pose.looking_at(level[0], level[5000]))
    np.testing.assert_allclose(pose.position, scan.mesh.vertices[0], atol=1e-3)
    np.testing.assert_allclose(pose.inverse().apply(scan.mesh.vertices[5000])[:2], 0, atol=1e-2)


def test_far_scraps_and_a_backdrop_change_nothing(real_data):
    strays = [sheet(-5e3, 5e3, -5e3, 5e3, -20), box(900, 902, 0, 2, 0, 2)]
    frame = find_frame(exported(Mesh.join([real_mesh(real_data / "loft/scan"), *strays]), "y", "cm"))
    assert (frame.scale, frame.rotation) == (0.01, UP_AXES["y"])


@pytest.mark.parametrize(
    ("mesh", "question", "answer"),
    [
        (hall(20, 2, 3), "`up=z` or `up=y`", {"up": "Z"}),
        (hall(20, 14, 9), r"`units=m`, or 2\.7 m high with `units=ft`", {"units": "m"}),
    ],
)
def test_what_cannot_be_told_is_asked(mesh, question, answer):
    with pytest.raises(ScanposeError, match=question):
        find_frame(exported(mesh))
    assert find_frame(exported(mesh), Stated(**answer)) == AS_IT_IS


def test_unknown_choices_are_listed():
    with pytest.raises(ScanposeError, match="m, cm, mm, ft, in"):
        find_frame(exported(house()), Stated(units="yards"))


def assert_upright_in_metres(scan, stated, mesh, tolerance=0.01):
    """Any heading will do, but heights must be those of `mesh`."""
    heights = find_frame(scan, stated).place(scan.mesh).vertices[:, 2]
    assert np.ptp(heights - mesh.vertices[:, 2]) < tolerance * np.ptp(mesh.vertices, axis=0).max()


@pytest.mark.parametrize("case", ["loft", "office"])
@pytest.mark.parametrize("turn", [Rotation.from_euler("x", 33, degrees=True), *Rotation.random(3, rng=4)])
def test_up_is_found_from_any_direction(real_data, case, turn):
    mesh = real_mesh(real_data / case / "scan")
    assert_upright_in_metres(Scan("scan.obj", transformed(mesh, turn)), Stated(), mesh)


def test_a_direction_that_is_asked_for_can_be_given_roughly():
    mesh, turn = hall(20, 2, 3), Rotation.from_euler("xz", [40, 25], degrees=True)
    scan = Scan("scan.obj", transformed(mesh, turn))
    with pytest.raises(ScanposeError, match=r"Give `up=-?0\.\d+,"):
        find_frame(scan)
    assert_upright_in_metres(scan, Stated("0.3,-0.5,0.8"), mesh, 1e-4)


@pytest.mark.parametrize("factor", [0.137, 0.6, 2.3])
def test_a_scale_that_is_no_unit_is_refused_until_it_is_given(real_data, factor):
    mesh = real_mesh(real_data / "loft/scan")
    scan = Scan("scan.obj", transformed(mesh, scale=factor))
    with pytest.raises(ScanposeError, match=r"does not look like a building.*`scale`"):
        find_frame(scan)
    for stated in (Stated(scale=1 / factor), Stated(height=2.66), Stated(length=f"0,0,0:{3 * factor},0,0=3")):
        assert find_frame(scan, stated).scale == pytest.approx(1 / factor, rel=0.01)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"scale": 0.5}, r"1\.\d m high\. Check `scale`"),
        ({"scale": -1}, "above 0"),
        ({"height": float("nan")}, "above 0"),
        ({"scale": 1, "units": "m"}, "only one"),
        ({"length": "3.2"}, "two points"),
        ({"length": "1,1,1:1,1,1=2"}, "two points"),
        ({"up": "0,0,0"}, "Unknown up axis"),
    ],
)
def test_a_stated_frame_that_cannot_be_right_is_refused(stated, message):
    with pytest.raises(ScanposeError, match=message):
        find_frame(exported(house(garden=False)), Stated(**stated))


def test_the_level_desk_keeps_its_frame(real_data):
    assert find_frame(exported(real_mesh(real_data / "desk/scan"))) == AS_IT_IS


@pytest.mark.parametrize("ceiling", [2.1, 9], ids=["walls", "walls and ceiling"])
@pytest.mark.parametrize("up", ["z", "y"])
def test_a_scan_without_its_floor_stays_on_its_feet(real_data, ceiling, up):
    mesh = real_mesh(real_data / "loft/scan")
    heights = mesh.triangles[..., 2]
    mesh = mesh.select((heights.max(axis=1) > 0.1) & (heights.min(axis=1) < ceiling))
    assert_upright_in_metres(exported(mesh, up), Stated(), mesh)

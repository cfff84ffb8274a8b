import laspy
import numpy as np
import pye57
import pypcd4
import pytest
import trimesh
from buildings import box, sheet, shell
from exports import write
from small_files import pcd

from scanpose.formats.scans import read_scan
from scanpose.formats.scans.clouds.points import load_points
from scanpose.formats.scans.scan import Chunk, Cloud
from scanpose.geometry import Camera, Mesh, Pose
from scanpose.rendering import MeshRenderer
from scanpose.runtime.errors import ScanposeError

ROOM = Mesh.join(
    [sheet(0, 3, 0, 3, 0), sheet(0, 3, 0, 3, 2.75), *shell(0, 3, 0, 3), box(2, 2.6, 0.5, 1.5, 0, 0.8)]
)
SURVEY = np.array([500_000, 5_000_000, 300])


def paint(points):
    return np.rint(128 + 100 * np.sin(points @ [[3, 2, 1], [1, 2, 3], [2, 1, 1]]))


@pytest.fixture(scope="module")
def cloud():
    points = trimesh.sample.sample_surface(trimesh.Trimesh(ROOM.vertices, ROOM.faces), 80_000, seed=0)[0]
    return np.array(points) + np.random.default_rng(0).normal(0, 0.002, points.shape), paint(points)


def as_las(path, points, colours):
    header = laspy.LasHeader(point_format=2)
    header.scales, header.offsets = [1e-4] * 3, SURVEY
    data = laspy.LasData(header)
    data.xyz = points
    data.red, data.green, data.blue = (257 * colours.T).astype(np.uint16)
    data.write(path)


def as_e57(path, points, colours):
    """Two stations, each in its own frame."""
    with pye57.E57(str(path), "w") as file:
        for half, wxyz in enumerate([(1.0, 0, 0, 0), (0.6, 0, 0, 0.8)]):
            pose = Pose.from_wxyz(SURVEY + half, wxyz)
            fields = dict(
                zip(
                    ["cartesianX", "cartesianY", "cartesianZ"],
                    pose.inverse().apply(points[half::2]).T.copy(),
                    strict=True,
                )
            )
            fields |= zip(
                ["colorRed", "colorGreen", "colorBlue"],
                colours[half::2].T.astype(np.uint8, order="C"),
                strict=True,
            )
            file.write_scan_raw(fields, rotation=np.array(wxyz), translation=pose.position.astype(float))


def as_ply(path, points, colours):
    fields = "".join(f"property double {axis}\n" for axis in "xyz") + "".join(
        f"property uchar {name}\n" for name in ("red", "green", "blue")
    )
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{fields}end_header\n"
    write(
        path, header.encode() + np.rec.fromarrays([*points.T, *colours.T], "<f8,<f8,<f8,u1,u1,u1").tobytes()
    )


def as_xyz(path, points, colours):
    np.savetxt(path, np.hstack([points, colours]), "%.4f %.4f %.4f %d %d %d")


def as_pts(path, points, colours):
    np.savetxt(
        path,
        np.column_stack([points, -points[:, 0] % 1 - 900, colours]),
        "%.4f %.4f %.4f %d %d %d %d",
        header=str(len(points)),
        comments="",
    )


def as_european_text(path, points, colours):
    as_xyz(path, points, colours)
    write(
        path,
        "\ufeffX;Y;Z;R;G;B\r\n"
        + path.read_text().translate(str.maketrans({".": ",", " ": ";", "\n": "\r\n"})),
    )


WRITERS = [
    ("a.las", as_las),
    ("a.laz", as_las),
    ("a.e57", as_e57),
    ("a.ply", as_ply),
    ("a.xyz", as_xyz),
    ("a.pts", as_pts),
    ("b.xyz", as_european_text),
]


@pytest.mark.parametrize(("name", "save"), WRITERS)
def test_a_cloud_renders_as_its_room_with_no_see_through_walls(tmp_path, cloud, name, save):
    save(tmp_path / name, cloud[0] + SURVEY, cloud[1])
    ours, truth, camera = (
        MeshRenderer(read_scan(tmp_path / name).mesh),
        MeshRenderer(ROOM),
        Camera.from_fov(160, 120, 90),
    )
    for yaw in range(0, 360, 90):
        pose = Pose.from_angles((1.2, 1.6, 1.5), yaw + 20, -15)
        seen, depth = (
            ours.render(Pose(pose.rotation, pose.position + SURVEY), camera),
            truth.render(pose, camera).depth,
        )
        assert np.mean(seen.depth == 0) < 0.002
        assert np.mean(np.abs(seen.depth - depth) < 0.03) > 0.96
        points = pose.apply(camera.unproject(np.dstack(np.indices(depth.shape)[::-1]), depth))
        assert np.median(np.abs(seen.colour - paint(points))) < 4


@pytest.mark.parametrize(("name", "save"), [pair for pair in WRITERS if not pair[0].endswith("xyz")])
def test_a_cut_off_cloud_is_refused(tmp_path, cloud, name, save):
    save(path := tmp_path / name, cloud[0][:2000] + SURVEY, cloud[1][:2000])
    with pytest.raises(ScanposeError, match=f"{name} is cut off"):
        read_scan(write(path, path.read_bytes()[: path.stat().st_size // 2]))


def test_points_that_form_no_surface_are_refused(tmp_path):
    as_xyz(tmp_path / "a.xyz", *np.random.default_rng(0).uniform(0, 200, (2, 5000, 3)))
    with pytest.raises(ScanposeError, match="no surfaces"):
        read_scan(tmp_path / "a.xyz")


def test_a_cloud_past_the_memory_is_thinned_and_one_past_the_limit_refused(tmp_path, cloud):
    chunks = map(Chunk, *(np.split(column, 80) for column in cloud))
    points = load_points(Cloud(tmp_path, 80_000, chunks), held=10_000)
    assert 4_000 < len(points.positions) <= 10_000
    assert np.median(np.abs(points.colours[:, :3] - paint(points.positions + points.origin))) < 3
    with pytest.raises(ScanposeError, match="over the limit"):
        load_points(Cloud(tmp_path, 2_000_000_000, iter(())))


def test_strays_far_from_the_building_become_no_surface(tmp_path, cloud):
    strays = np.random.default_rng(0).normal(0, 60, (300, 3))
    as_ply(tmp_path / "a.ply", np.vstack([cloud[0], strays]), np.vstack([cloud[1], paint(strays)]))
    assert np.abs(read_scan(tmp_path / "a.ply").mesh.vertices - 1.5).max() < 2


def test_a_folders_mesh_comes_before_its_cloud_and_its_props(tmp_path, cloud):
    as_ply(tmp_path / "cloud.ply", *cloud)
    write(tmp_path / "mesh/room.ply", trimesh.Trimesh(ROOM.vertices, ROOM.faces).export(file_type="ply"))
    write(tmp_path / "mesh/props/chair.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert read_scan(tmp_path).path.name == "room.ply"


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_gives_the_same_surface_as_its_points_do_as_text(tmp_path, cloud, encoding):
    points, colours = cloud[0][:20_000].astype(np.float32), cloud[1][:20_000]
    path = write(tmp_path / "a.pcd", pcd("ascii" if encoding == "ascii" else "binary", points, colours))
    if encoding == "binary_compressed":
        pypcd4.PointCloud.from_path(path).save(path, pypcd4.Encoding.BINARY_COMPRESSED)
    np.savetxt(tmp_path / "a.xyz", np.hstack([points, colours]), "%.17g")
    ours, theirs = (read_scan(tmp_path / name).mesh for name in ("a.pcd", "a.xyz"))
    np.testing.assert_allclose(ours.vertices, theirs.vertices, atol=1e-6)
    np.testing.assert_array_equal(ours.colours, theirs.colours)


def test_pcd_text_may_spell_a_packed_colour_as_a_whole_number(tmp_path):
    header = pcd("ascii").partition(b"DATA ascii\n")[0].decode()
    rows = "".join(f"{x} {y} 1 {0xFF0000 if x < 10 else 0x0080FF}\n" for x, y in np.ndindex(20, 20))
    mesh = read_scan(write(tmp_path / "a.pcd", f"{header}DATA ascii\n{rows}")).mesh
    seen = MeshRenderer(mesh).render(Pose.from_angles((9.5, 9.5, 15), 90, -90), Camera.from_fov(4, 4))
    np.testing.assert_allclose(seen.colour[1, [0, 3]], [(255, 0, 0), (0, 128, 255)], atol=8)

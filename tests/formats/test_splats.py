import json
import zipfile

import gsply
import numpy as np
import pytest
import twins
from buildings import box, sheet
from exports import write
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from scipy.special import logit

import scanpose
from scanpose.formats.scans import read_scan
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.ply import read_ply
from scanpose.formats.scans.splats import reading
from scanpose.formats.scans.splats.drawing import draw_splats
from scanpose.formats.scans.splats.gaussians import SH_C0, Splats, Stored
from scanpose.geometry import Camera, Mesh, Pose
from scanpose.geometry.surfaces import sample_colours, sample_surface
from scanpose.rendering import MeshRenderer
from scanpose.runtime.errors import ScanposeError

pytestmark = pytest.mark.slow

READERS = {".ply": read_ply, ".spz": reading.read_spz, ".splat": reading.read_splat, ".sog": reading.read_sog}
FIELDS = "x y z scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3 opacity f_dc_0 f_dc_1 f_dc_2"


def gaussians(path):
    return READERS.get(path.suffix, reading.read_sog_folder)(Assets(path, path.parent))


def described(splats):
    """Each Gaussian's mean, covariance, opacity and colour."""
    axes = splats.rows[:, 3:12].reshape(-1, 3, 3)
    return (
        splats.rows[:, :3] + splats.origin,
        axes.transpose(0, 2, 1) @ axes,
        splats.rows[:, 12],
        splats.rows[:, 13:],
    )


def some(count=300):
    rng = np.random.default_rng(0)
    turns, harmonics = (
        Rotation.random(count, rng=rng).as_quat(scalar_first=True),
        rng.uniform(-1.5, 1.5, (count, 3)),
    )
    fields = (
        rng.uniform(-1, 1, (count, 3)),
        rng.uniform(-4, -1.8, (count, 3)),
        turns,
        rng.uniform(-2, 4, count),
        harmonics,
    )
    return Stored(*(field.astype(np.float32) for field in fields))


def save_ply(stored, path, order=slice(None)):
    names, rows = FIELDS.split()[order], np.column_stack(stored).astype("<f4")[:, order]
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n"
    return write(
        path,
        (header + "".join(f"property float {name}\n" for name in names) + "end_header\n").encode()
        + rows.tobytes(),
    )


def save_splat(stored, path):
    rgba = np.column_stack([0.5 + SH_C0 * stored.harmonics, 1 / (1 + np.exp(-stored.logits))]) * 255
    floats = np.hstack([stored.means, np.exp(stored.log_scales)]).view(np.uint8)
    return write(
        path,
        np.hstack([floats, np.hstack([rgba, 128 + 127 * stored.wxyz]).round().astype(np.uint8)]).tobytes(),
    )


def save_packed(stored, path):
    data = gsply.GSData.from_arrays(
        stored.means, stored.log_scales, stored.wxyz, stored.logits, stored.harmonics, format="ply"
    )
    if path.suffix == ".spz":
        gsply.write_spz(path, data)
    else:
        gsply.plywrite(path, data, compressed=True)
    return path


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.ply", save_ply),
        ("a.ply", lambda stored, path: save_ply(stored, path, slice(None, None, -1))),
        ("a.splat", save_splat),
        ("a.spz", save_packed),
        ("a.compressed.ply", save_packed),
    ],
)
def test_each_format_gives_the_gaussians_that_were_saved(tmp_path, name, save):
    stored = some()
    means, covariances, opacities, colours = described(gaussians(save(stored, tmp_path / name)))
    gaps, rows = KDTree(stored.means).query(means)
    turns = Rotation.from_quat(stored.wxyz[rows], scalar_first=True).as_matrix()
    expected = turns * np.exp(2 * stored.log_scales[rows, None]) @ turns.transpose(0, 2, 1)
    assert len(means) == len(stored.means) and gaps.max() < 0.002
    assert (
        np.linalg.norm(covariances - expected, axis=(1, 2)) < 0.08 * np.linalg.norm(expected, axis=(1, 2))
    ).all()
    np.testing.assert_allclose(opacities, 1 / (1 + np.exp(-stored.logits[rows])), atol=0.01)
    np.testing.assert_allclose(colours, 0.5 + SH_C0 * stored.harmonics[rows], atol=0.01)
    with pytest.raises(ScanposeError, match=name):
        read_scan(write(tmp_path / name, (tmp_path / name).read_bytes()[:-777]))


def test_one_real_object_is_the_same_as_spz_and_as_compressed_ply(real_data):
    ours, theirs = (
        gaussians(real_data / f"formats/splats/biker.{kind}") for kind in ("spz", "compressed.ply")
    )
    pose, camera = Pose.looking_at(ours.origin + np.array([3, 1, 2]), ours.origin), Camera.from_fov(96, 96)
    # SPZ has y up and z backwards, and PLY has y down and z forwards.
    turned = Pose(np.diag([1.0, -1, -1]), np.zeros(3)) @ pose
    first, second = (
        draw_splats(*view, camera, 0.1).colour.astype(int) for view in ((ours, pose), (theirs, turned))
    )
    assert first.std() > 10 and np.abs(first - second).mean() < 1


def test_a_real_sog_chunk_reads_alike_loose_bundled_and_listed(real_data, tmp_path):
    chunk = real_data / "showflat/2_2"
    with zipfile.ZipFile(tmp_path / "a.sog", "w") as bundle:
        for file in chunk.iterdir():
            bundle.write(write(tmp_path / "fine" / file.name, file.read_bytes()), file.name)
    loose = gaussians(chunk / "meta.json")
    np.testing.assert_array_equal(gaussians(tmp_path / "a.sog").rows, loose.rows)
    leaves = [
        {"lods": {"0": {"file": 1, "offset": first, "count": 500}, "1": {"file": 0, "offset": 0, "count": 9}}}
        for first in (0, 900)
    ]
    index = {"filenames": ["coarse/meta.json", "fine/meta.json"], "tree": {"children": leaves}}
    listed = gaussians(write(tmp_path / "lod-meta.json", json.dumps(index)))
    assert (
        len(listed.rows) == 1000
        and KDTree(described(loose)[0][:1400]).query(described(listed)[0])[0].max() < 1e-5
    )
    index["filenames"][1] = str(chunk / "meta.json")
    with pytest.raises(ScanposeError, match="missing from its folder"):
        gaussians(write(tmp_path / "lod-meta.json", json.dumps(index)))


@pytest.mark.parametrize("name", ["minimal-v2.spz", "minimal-v3.spz", "minimal-v4.spz", "minimal.splat"])
def test_a_few_gaussians_are_read_but_are_no_room(real_data, name):
    assert len(gaussians(real_data / "formats/splats" / name).rows) == 4
    with pytest.raises(ScanposeError, match="form no surfaces"):
        read_scan(real_data / "formats/splats" / name)


def test_drawing_agrees_with_the_papers_sum_over_all_gaussians():
    splats, camera, pose = (
        Splats.of("some", some()),
        Camera.from_fov(48, 36),
        Pose.from_angles((-3, 0.2, 0.1), 0),
    )
    means, covariances, opacities, colours = described(splats)
    seen, pixels = pose.inverse().apply(means), np.indices((48, 36)).T
    expected, clear = np.zeros((36, 48, 3)), np.ones((36, 48))
    for row in np.argsort(seen[:, 2]):
        x, y, z = seen[row]
        slopes = camera.fx / z * np.array([[1, 0, -x / z], [0, 1, -y / z]]) @ pose.rotation.T
        precision, steps = (
            np.linalg.inv(slopes @ covariances[row] @ slopes.T + 0.3 * np.eye(2)),
            pixels - camera.project(seen[row]),
        )
        alpha = np.minimum(0.99, opacities[row] * np.exp(-((steps @ precision) * steps).sum(axis=2) / 2))
        expected += (clear * alpha)[..., None] * colours[row]
        clear *= 1 - alpha
    picture = draw_splats(splats, pose, camera, 0.1)
    assert np.abs(picture.colour - 255 * expected).max() < 6
    assert ((picture.depth > 0) == (clear < 0.5)).mean() > 0.99


def test_a_room_of_gaussians_becomes_its_surface_without_the_floaters(tmp_path):
    corners = [(0, 0), (5, 0), (5, 3.5), (0, 3.5), (0, 0)]
    room = Mesh.join(
        [
            *twins.walls(0, corners),
            sheet(0, 5, 0, 3.5, 0),
            sheet(0, 5, 0, 3.5, 2.8),
            box(1, 2, 1, 1.8, 0, 0.75),
        ]
    )
    samples, rng = sample_surface(room, 60_000), np.random.default_rng(0)
    half_way = samples.normals * np.where(samples.normals[:, 2:] < 0, -1, 1) + np.array([0, 0, 1])
    discs = Stored(
        samples.points,
        np.tile(np.log([0.035, 0.035, 0.003]), (60_000, 1)),
        np.insert(half_way, 0, 0, axis=1),
        np.full(60_000, 3.0),
        (sample_colours(room, samples) - 0.5) / SH_C0,
    )
    places = np.vstack([rng.uniform(0.5, (4.5, 3, 2.4), (20, 3)), rng.normal(0, 80, (100, 3))])
    strays = Stored(
        places,
        np.full((120, 3), -3.3),
        np.ones((120, 4)),
        logit(rng.uniform(0.1, 0.9, 120)),
        np.zeros((120, 3)),
    )
    site = scanpose.init(
        save_ply(list(map(np.concatenate, zip(discs, strays, strict=True))), tmp_path / "a.ply"),
        tmp_path / "site",
        up="z",
    )
    assert len(site.rooms) == 1 and site.floors[0].walkable_m2 == pytest.approx(12.2, abs=1)
    for yaw in range(0, 360, 90):
        pose, camera = Pose.from_angles((3, 2.2, 1.5), yaw, -10), Camera.from_fov(80, 60, 80)
        ours, truth = (renderer.render(pose, camera) for renderer in (site.renderer, MeshRenderer(room)))
        assert (np.abs(ours.depth - truth.depth) < 0.08).mean() > 0.96
        assert np.median(np.abs(ours.colour.astype(int) - truth.colour)) < 6

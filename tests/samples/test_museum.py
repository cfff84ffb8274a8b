import io
import shutil

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.samples import sample
from scanpose.samples.museum import art
from scanpose.samples.museum.building import build_museum
from scanpose.samples.museum.gallery import hanging_space
from scanpose.samples.museum.layout import plan_rooms

CAMERA = Camera.from_fov(320, 320, 90)
QUARTERS = np.array([[(220, 20, 20), (20, 220, 20)], [(20, 20, 220), (220, 220, 20)]], np.uint8)


@pytest.fixture(scope="module")
def museum(tmp_path_factory):
    return sample("museum", tmp_path_factory.mktemp("samples") / "museum")


def is_picture(exhibit):
    return exhibit.size[1] < 0.15


def view_of(site, exhibit):
    """From 1.9 m in front of an exhibit, on its room's side."""
    room = site.room_at(exhibit.center[:2], 0)
    normal = exhibit.cuboid.site_from_cuboid.rotation[:, 1]
    inwards = np.subtract(room.shape.centroid.coords[0], exhibit.center[:2]) @ normal[:2]
    pose = Pose.looking_at(exhibit.center + 1.9 * np.copysign(1, inwards) * normal, exhibit.center)
    return pose, site.renderer.render(pose, CAMERA)


def save_quarters(path, size, orientation=1):
    upright = Image.fromarray(QUARTERS).resize(size, Image.Resampling.NEAREST)
    exif = Image.Exif()
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    (upright.rotate(90, expand=True) if orientation == 6 else upright).save(path, exif=exif)


def test_default_size(museum):
    areas = [room.shape.area for room in museum.rooms]
    assert (len(museum.floors), len(areas), len(museum.exhibits)) == (1, 10, 16)
    assert sum(areas) == pytest.approx(760, rel=0.03)
    assert max(areas) > 1.8 * min(areas)
    assert len({exhibit.name for exhibit in museum.exhibits}) == 16
    assert sum(map(is_picture, museum.exhibits)) == 12


def test_every_room_can_be_walked_to(museum):
    points = museum.walkable.points
    cells = np.rint((points[:, :2] - points[:, :2].min(axis=0)) / museum.walkable.cell).astype(int)
    grid = np.zeros(cells.max(axis=0) + 1, bool)
    grid[tuple(cells.T)] = True
    assert ndimage.label(grid)[1] == 1
    assert np.abs(points[:, 2]).max() < 0.05
    for room in museum.rooms:
        area = shapely.contains_xy(room.shape, *points[:, :2].T).sum() * museum.walkable.cell**2
        assert area > 0.6 * room.shape.area


def test_masks_hold_the_works_and_neither_wall_nor_plinth(museum):
    for value, exhibit in enumerate(museum.exhibits, 1):
        assert exhibit.id.split(".")[0] == museum.room_at(exhibit.center[:2], 0).id
        pose, frame = view_of(museum, exhibit)
        rows, columns = np.nonzero(frame.mask == value)
        points = pose.apply(CAMERA.unproject(np.stack([columns, rows], axis=1), frame.depth[rows, columns]))
        local = exhibit.cuboid.site_from_cuboid.inverse().apply(points)
        assert np.ptp(local, axis=0)[::2] == pytest.approx(exhibit.size[::2], abs=0.15)
        if is_picture(exhibit):
            outline = museum.room_at(exhibit.center[:2], 0).shape.exterior
            assert shapely.distance(outline, shapely.points(points[:, :2])).min() > 0.17
            assert len(rows) > 0.97 * (np.ptp(rows) - 1) * (np.ptp(columns) - 1)
        else:
            above = Pose.from_angles(np.add(exhibit.center, (0, 0, 1.2)), 0, -90)
            down = museum.renderer.render(above, CAMERA)
            heights = above.position[2] - down.depth
            plinth = np.abs(heights - np.median(heights[(heights > 0.8) & (heights < 1.01)])) < 1e-4
            assert plinth.sum() > 300
            assert not down.mask[plinth].any()
            assert (down.mask[(heights > 1.01) & (down.depth > 0)] == value).all()


def test_rooms_are_closed_and_differ(museum):
    looks = []
    for room in museum.rooms:
        position = (*room.shape.centroid.coords[0], 1.7)
        poses = [Pose.from_angles(position, yaw, pitch) for yaw in range(7, 360, 90) for pitch in (-45, 45)]
        frames = [museum.renderer.render(pose, CAMERA) for pose in poses]
        assert np.mean([frame.depth == 0 for frame in frames]) < 1e-4
        looks.append(np.mean([frame.colour for frame in frames], axis=(0, 2)))
    differences = np.abs(np.array(looks)[:, None] - looks).mean(axis=(2, 3))
    assert differences[np.triu_indices(len(looks), 1)].min() > 8


def test_same_seed_same_bytes(tmp_path):
    def files(name, seed):
        folder = sample("museum", tmp_path / name, rooms=1, seed=seed).path
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    first = files("a", 3)
    assert first == files("b", 3)
    assert first != files("c", 4)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 7, 10, 17, 100, 300])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_plans_of_any_size_tile_the_floor_and_connect(count, seed):
    plans = plan_rooms(count, np.random.default_rng(seed))
    outlines = [shapely.box(*plan.outline) for plan in plans]
    assert len(plans) == count
    assert shapely.union_all(outlines).area == pytest.approx(sum(plan.area for plan in plans))
    assert sum(plan.area for plan in plans) == pytest.approx(76 * count, rel=0.03)
    doors = [{door.middle for door in plan.doors} for plan in plans]
    assert connected_components(np.array([[bool(a & b) for a in doors] for b in doors]))[0] == 1
    for plan in plans:
        assert hanging_space(plan) >= 1
        for wall in plan.erect()[0].walls:
            assert len(wall.spans(margin=0.15)) == len(wall.openings) + 1


def test_art_hangs_upright_unmirrored_and_in_proportion(tmp_path):
    sizes = {"Café <at> night": (300, 150), "turned": (200, 300), "tall": (100, 300)}
    save_quarters(tmp_path / "art/Café <at> night.PNG", sizes["Café <at> night"])
    save_quarters(tmp_path / "art/turned.jpg", sizes["turned"], orientation=6)
    save_quarters(tmp_path / "art/more/tall.webp", sizes["tall"])
    (tmp_path / "art/catalogue.csv").write_text("title\n")
    site = sample("museum", tmp_path / "site", art=tmp_path / "art", rooms=1)
    hung = list(filter(is_picture, site.exhibits))
    assert {exhibit.name for exhibit in hung} == set(sizes)
    for exhibit in hung:
        colour = view_of(site, exhibit)[1].colour
        assert ((colour[[150, 170]][:, [150, 170]] > 100) == (QUARTERS > 100)).all()
        # The red and the blue quarter, which no frame resembles.
        tall = (colour[160:, 150, 2] > 2.0 * colour[160:, 150, 0] + 40).sum()
        wide = (colour[170, :160, 2] > 2.0 * colour[170, :160, 0] + 40).sum()
        width, height = sizes[exhibit.name]
        assert wide / tall == pytest.approx(width / height, rel=0.07)


def test_the_museum_grows_to_hang_every_picture(tmp_path):
    for number in range(25):
        save_quarters(tmp_path / f"{number}.png", (20 + number, 30))
    _, labels = build_museum(art=tmp_path, rooms=1)
    assert len(labels.rooms) > 1
    assert sorted(int(one.name) for one in filter(is_picture, labels.exhibits)) == list(range(25))
    footprints = [shapely.multipoints(one.cuboid.corners[:, :2]).convex_hull for one in labels.exhibits]
    assert shapely.union_all(footprints).area == pytest.approx(shapely.area(footprints).sum())


def test_real_paintings_are_read_without_the_videos_beside_them(real_data):
    pictures = art.read_art(real_data / "paintings")
    files = sorted((real_data / "paintings/images").iterdir())
    assert [picture.title for picture in pictures] == [file.stem for file in files]
    width, height = Image.open(io.BytesIO(pictures[0].texture)).size
    assert pictures[0].aspect == pytest.approx(width / height, rel=0.01)


def test_bad_art_is_refused_by_name(tmp_path, monkeypatch):
    folder, site = tmp_path / "pictures", tmp_path / "site"
    with pytest.raises(ScanposeError, match="pictures is not a folder"):
        sample("museum", site, art=folder)
    folder.mkdir()
    with pytest.raises(ScanposeError, match="pictures holds no"):
        sample("museum", site, art=folder)
    (folder / "broken.jpg").write_bytes(b"not a picture")
    with pytest.raises(ScanposeError, match=r"broken\.jpg"):
        sample("museum", site, art=folder)
    shutil.copy(folder / "broken.jpg", folder / "other.jpg")
    monkeypatch.setattr(art, "MOST_PICTURES", 1)
    with pytest.raises(ScanposeError, match="over the limit"):
        sample("museum", site, art=folder)
    assert not site.exists()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("castle", {}, "Choose one of: museum"),
        ("museum", {"rooms": 0}, "1 to 300"),
        ("museum", {"rooms": 301}, "1 to 300"),
        ("museum", {"seed": -1}, "negative"),
    ],
)
def test_bad_options_are_refused(tmp_path, kind, options, message):
    with pytest.raises(ScanposeError, match=message):
        sample(kind, tmp_path / "site", **options)


def test_a_used_folder_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ScanposeError, match="already holds"):
        sample("museum", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]

"""A user's own class in build, locate and detect. tests/web and tests/assessment cover the other commands."""

import shutil

import numpy as np
import pytest

import scanpose
from scanpose import Camera, Pose, ScanposeError, Shot
from scanpose.methods import TrackingOptions, open_method, user

SOURCE = """
import numpy as np, scanpose

class Brightness:
    def fit(self, dataset):
        self.table = np.array([[*dataset.colour(row).mean((0, 1)), *dataset.poses.pose(row).matrix.flat]
                               for row in range(len(dataset))])

    def locate(self, pixels, camera):
        errors = np.abs(self.table[:, :3] - pixels.mean((0, 1))).sum(axis=1)
        matrix = self.table[errors.argmin(), 3:].reshape(4, 4)
        return scanpose.Pose(matrix[:3, :3], matrix[:3, 3]) if errors.min() < 1 else None

class Saving(Brightness):
    def save(self, folder):
        np.save(folder / "table.npy", self.table)

    def load(self, folder):
        self.table = np.load(folder / "table.npy")
"""


class Counter:
    """Answers with how many frames it has seen since its last reset."""

    def fit(self, dataset):
        self.frames = len(dataset)

    def reset(self):
        self.seen = 0

    def locate(self, pixels, camera):
        self.seen += 1
        return Pose.from_angles((self.seen, self.frames, camera.fx), 0)


@pytest.fixture
def site(gallery, tmp_path):
    return shutil.copytree(gallery.path, tmp_path / "site")


@pytest.fixture(scope="module")
def walk(gallery, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    return scanpose.simulate(gallery, folder, frames=30, stride=11, camera=Camera.from_fov(96, 72))


@pytest.mark.parametrize(("name", "frames_kept"), [("Brightness", 30), ("Saving", 0)])
def test_a_class_is_built_once_and_then_locates_and_detects(site, walk, tmp_path, name, frames_kept):
    (tmp_path / "mine.py").write_text(SOURCE)
    method, given = f"{tmp_path}/mine.py:{name}", shutil.copytree(walk.path, tmp_path / "given")
    with pytest.raises(ScanposeError, match=f"no {name} model yet.*mine.py:{name}"):
        scanpose.locate(site, walk.path, method=method)
    for _ in range(2):
        scanpose.build(site, method=method, dataset=given)
    shutil.rmtree(given)
    moved = site.rename(tmp_path / "moved")
    assert len(list(moved.glob("maps/**/*.jpg"))) == frames_kept
    found = scanpose.locate(moved, walk.path, method=method, sequence=True)
    np.testing.assert_allclose(found.positions, walk.poses.positions, atol=1e-6)
    assert list(found.columns["room"]) == list(walk.poses.columns["room"])
    detected = scanpose.detect(moved, walk.path, method=method, fov=60).results
    assert [one["exhibit"] for one in detected] == list(filter(None, walk.poses.columns["exhibit"]))
    black = open_method(method, moved, "cpu", "locate").locate([Shot(np.zeros((9, 9, 3), np.uint8))])
    assert black.status == "lost"


def test_it_learns_from_renders_and_is_reset_between_sequences(site, walk, monkeypatch):
    monkeypatch.setitem(user.TRAINING_FRAMES, "quick", 12)
    scanpose.build(site, method=Counter, preset="quick")
    singly = scanpose.locate(site, walk.path, method=Counter, fov=90)
    np.testing.assert_allclose(singly.positions, [(1, 12, 48)] * 30)
    assert scanpose.locate(site, walk.path, method=Counter(), sequence=True).positions[-1, 0] == 30
    smoothed = scanpose.locate(site, walk.path, method=Counter, sequence=True, smooth="mean")
    assert smoothed.positions[-1, 0] == 28

    method, shots = open_method(Counter, site, "cpu", "locate"), [Shot(walk.colour(0))]
    first, second = (method.start_track(TrackingOptions()) for _ in range(2))
    counts = [method.track(state, shots, 0).pose.position[0] for state in (first, first, second, first)]
    assert counts == [1, 2, 1, 1]


def test_a_failed_build_leaves_the_earlier_one(site, walk, monkeypatch):
    scanpose.build(site, method=Counter, dataset=walk)
    before = sorted(site.rglob("*"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Counter, "fit", lambda *_: 1 / 0)
        scanpose.build(site, method=Counter, dataset=walk)
    assert sorted(site.rglob("*")) == before
    assert scanpose.locate(site, walk.path, method=Counter).positions[0, 1] == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": Counter, "prior": scanpose.Prior(floor=0)}, "Counter method takes no `prior`"),
        ({"method": "maskrcnn"}, "maskrcnn method cannot locate"),
        ({"method": "sift"}, "one of: default, retrieval.*FILE.py:CLASS"),
        ({"sequence": True, "smooth": "mean"}, "default method takes no `smooth`"),
    ],
)
def test_what_a_method_cannot_do_is_named(gallery, walk, options, message):
    with pytest.raises(ScanposeError, match=message):
        scanpose.locate(gallery, walk.path, **options)

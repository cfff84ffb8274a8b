import json
import subprocess
import sys
from pathlib import Path

import pytest

import scanpose
from scanpose import Camera
from scanpose.formats.trajectories import read_trajectory

pytestmark = pytest.mark.slow


def run(name, *arguments):
    script = Path(__file__).parents[2] / "examples" / name
    return subprocess.check_output([sys.executable, script, *arguments], text=True)


def test_own_method(gallery, tmp_path):
    assert "Thumbnails: go in 0 of 3 rooms" in run("own_method.py", gallery.path, tmp_path / "out")


def test_look_around_and_follow_vehicle(museum, visitor, approach, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(approach[1][0])
    told = run("look_around.py", museum.path, photo)
    assert told.startswith("In room") and museum.exhibits[0].title in told
    position = json.loads(run("follow_vehicle.py", visitor.base_url.netloc.decode(), photo))
    assert (position["x"], position["y"]) == pytest.approx(approach[0][0].position[:2], abs=0.1)


def test_own_poses_on_a_split_that_also_exports_whole(gallery, tmp_path):
    frames = scanpose.simulate(gallery, tmp_path / "set", frames=60, stride=9, camera=Camera.from_fov(64, 48))
    parts = scanpose.split(frames, tmp_path / "parts", strategy="blocks")
    assert "100.0%" in run("own_poses.py", tmp_path / "parts", tmp_path / "poses.csv")
    page = tmp_path / "report.html"
    scanpose.evaluate(parts.test, tmp_path / "poses.csv", train=parts.train, site=gallery, report=page)
    assert all(words in page.read_text(encoding="utf-8") for words in ("from renders", "error of retrieval"))
    lists = scanpose.export(tmp_path / "parts", tmp_path / "lists", format="cambridge")
    for name in ("train", "test"):
        assert read_trajectory(lists / f"dataset_{name}.txt").images == getattr(parts, name).poses.images
    with pytest.raises(scanpose.ScanposeError, match="train or test"):
        scanpose.evaluate(tmp_path / "parts", tmp_path / "poses.csv")


def test_the_forklifts_settings(warehouse, tmp_path):
    drive = scanpose.simulate(
        warehouse, tmp_path, config=Path(__file__).parents[2] / "examples/forklift.toml", frames=2
    )
    assert drive.camera == Camera.from_fov(fov=90) and drive.poses.positions[0, 2] == pytest.approx(
        2.3, abs=0.05
    )

import json
import subprocess
import sys
from pathlib import Path

import pytest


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

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
from twins import CAMERA, assert_at, building, in_hall

import scanpose
from scanpose import Localizer, ScanposeError
from scanpose.localization.landmarks import index_landmarks
from scanpose.mapping.learning import PRESETS, Preset
from scanpose.sites.create import create_site


@pytest.fixture
def moved(built_site, tmp_path):
    return shutil.copytree(built_site.path, tmp_path / "my sité")


def test_new_labels_need_no_new_map(moved, photo):
    labels = json.loads((moved / "labels.json").read_text())
    labels["rooms"][0]["id"] = "foyer"
    (moved / "labels.json").write_text(json.dumps(labels))
    location = Localizer(moved).locate(photo(in_hall()), CAMERA)
    assert_at(location, in_hall())
    assert location.place.room == "foyer"


def test_a_built_site_needs_no_model_and_is_only_read(moved, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*")}
    program = "import scanpose, sys; scanpose.Localizer(sys.argv[1]); assert 'timm' not in sys.modules"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    subprocess.run([sys.executable, "-c", program, moved], env=offline, check=True)
    assert {path: path.stat().st_mtime_ns for path in moved.rglob("*")} == before


def test_a_map_of_another_scan_is_refused(moved):
    create_site(moved, building(seed=1))
    with pytest.raises(ScanposeError, match=r"another scan.*scanpose build"):
        Localizer(moved)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "no map yet.*scanpose build"),
        (lambda path: path.write_bytes(path.read_bytes()[:-999]), "damaged.*scanpose build"),
        (lambda path: path.write_bytes(safetensors.torch.save({}, {"version": "99"})), "newer format"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"QLinearConv", b"QLinearConx")), "damaged"),
    ],
)
def test_a_map_that_cannot_be_used_is_refused(moved, damage, message):
    damage(moved / "maps/default.safetensors")
    with pytest.raises(ScanposeError, match=message):
        Localizer(moved)


def test_a_map_whose_index_points_outside_itself_is_refused(moved):
    path = moved / "maps/default.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    tensors["cluster_starts"][-1] += 10**6
    header = {"version": "3", "backbone": "any", "scan_digest": scanpose.Site.open(moved).scan_digest}
    path.write_bytes(safetensors.torch.save(tensors, header))
    with pytest.raises(ScanposeError, match="damaged"):
        Localizer(moved)


@pytest.mark.parametrize("option", ["preset", "device"])
def test_unknown_choices_list_the_valid_ones(built_site, option):
    with pytest.raises(ScanposeError, match=f"Unknown {option} 'best'. Choose one of"):
        scanpose.build(built_site, **{option: "best"})


def test_the_index_finds_what_a_full_search_does():
    rng = np.random.default_rng(0)
    descriptors = rng.normal(size=(1000, 32)).astype("f4")
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True)
    positions, queries = rng.normal(size=(1000, 3)), rng.normal(size=(50, 32)).astype("f4")
    landmarks = index_landmarks(positions, descriptors, seed=0)
    found, cosines = landmarks.search(queries, 5, clusters=1000)
    expected = np.argsort(-queries @ descriptors.T, axis=1)[:, :5]
    np.testing.assert_array_equal(landmarks.positions[found], positions[expected])
    np.testing.assert_allclose(cosines, np.take_along_axis(queries @ descriptors.T, expected, 1), rtol=1e-4)


def test_another_backbone_is_named_in_the_map_and_locates(moved, photo, monkeypatch):
    monkeypatch.setitem(PRESETS, "small", Preset(400, 0))
    path = scanpose.build(moved, preset="small", backbone="resnet50.a1_in1k")
    with safetensors.safe_open(path, "np") as stored:
        assert stored.metadata()["backbone"] == "resnet50.a1_in1k"
    assert_at(Localizer(moved).locate(photo(in_hall()), CAMERA), in_hall())

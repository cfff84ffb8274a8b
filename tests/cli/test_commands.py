import json
import subprocess
import sys

import pytest

import scanpose


def test_the_main_job_on_real_photos(command, real_data, tmp_path):
    loft = real_data / "loft"
    command("init", loft / "scan/scan.obj", "loft")
    assert json.loads(command("info", "loft", "--json").stdout)["triangles"] == 148_773
    command("simulate", "loft", "frames", "--frames", 20)
    assert len(list((tmp_path / "frames/images").iterdir())) == 20
    command("build", "loft", "--preset", "quick")
    command("locate", "loft", loft / "photos", "--camera", loft / "cameras.csv", "--out", "poses.csv")
    result = json.loads(
        command("evaluate", loft / "truth.csv", "poses.csv", "--json", "--report", "r.html").stdout
    )
    assert result["share_within_25cm_5deg"] >= 0.9
    assert result["median_3d"] < 0.005
    assert (tmp_path / "r.html").stat().st_size > 10_000
    command("locate", "loft", real_data / "office/photos/00[0-2]*.jpg", "--out", "elsewhere.csv")
    assert set(scanpose.read_poses(tmp_path / "elsewhere.csv").columns["status"]) == {"lost"}


def test_the_demo(command, demo, tmp_path):
    report = tmp_path / command("demo", demo).stdout.strip()
    assert "renders" in report.read_text(encoding="utf-8")
    result = scanpose.evaluate(
        report.with_name("walk") / "frames.csv", report.with_name("poses.csv")
    ).summary()
    assert result["share_within_25cm_5deg"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["init", "missing.obj", "site"], "missing.obj"),
        (["info", "nowhere"], "scanpose init"),
        (["sample", "castle", "site"], "museum"),
        (["evaluate", "a.csv", "b.csv"], "a.csv"),
        (["locate", "nowhere", "none.jpg", "--out", "poses.csv"], "none.jpg"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(command, tmp_path, arguments, named):
    result = command(*arguments, fails=True)
    assert not result.stdout
    assert result.stderr.count("Error: ") == 1
    assert named in result.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_every_public_name_loads():
    for name in scanpose.__all__:
        assert getattr(scanpose, name).__name__ == name


def test_only_networks_import_torch():
    names = "init info simulate sample evaluate write_report"
    program = (
        f"import scanpose.cli, sys; [getattr(scanpose, n) for n in {names.split()}]; print(*sys.modules)"
    )
    assert "torch" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_results_print_in_any_encoding(command, home, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "walkable" in command("health", home.path).stdout

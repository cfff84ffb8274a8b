import inspect
import json
import re
import subprocess
import sys
import sysconfig
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import typer

import scanpose
from scanpose.cli.app import app
from scanpose.cli.messages import with_options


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


LIGHT = """
import sys
import scanpose
from scanpose.methods import create_method
from scanpose.web.service.state import Service
from scanpose.web.service.assembly import create_service
site, photo = sys.argv[1:]
assert scanpose.locate(site, photo).columns["status"] == ["ok"]
assert scanpose.detect(site, photo).images == 1
create_service(Service(create_method("default", site), "", store="visits.sqlite"))
print(*(name for name in sys.modules if name.startswith(("scanpose.simulation", "scanpose.papers"))), end="")
assert len(scanpose.simulate(site, "frames", frames=2, conditions={"people": 1, "noise": 1})) == 2
open("a.mp4", "w").close()
for job in "build(site)", "build(site, method='posenet')", "locate(site, 'a.mp4')":
    try:
        eval(f"scanpose.{job}")
    except scanpose.ScanposeError as error:
        print(error)
"""


@pytest.fixture
def light_packages(tmp_path):
    """A folder that links to this environment's packages, but for those that the light install lacks."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    left_out = {
        file.parts[0]
        for name in project["tool"]["scanpose"]["full-install-only"]
        for file in metadata.files(name)
    }
    (folder := tmp_path / "packages").mkdir()
    for entry in [Path(scanpose.__file__).parent, *Path(sysconfig.get_path("purelib")).iterdir()]:
        if entry.name not in left_out and not (folder / entry.name).exists():
            (folder / entry.name).symlink_to(entry)
    return folder


def test_the_light_install_locates_detects_serves_and_simulates(demo, light_packages, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(light_packages))
    arguments = [sys.executable, "-S", "-c", LIGHT, demo / "museum", demo / "walk/images/000002.jpg"]
    assert subprocess.check_output(arguments, cwd=tmp_path, text=True).splitlines() == [
        "Building a map needs the full install. In the clone, run: pip install .",
        "The posenet method needs the full install. In the clone, run: pip install .",
        f"Reading {tmp_path / 'a.mp4'} needs PyAV. Run: pip install av",
    ]


def test_the_help_lists_every_command_once_and_the_everyday_ones_first(command):
    listed = re.findall(r"^  ([a-z]+)  ", command("--help").stdout, re.MULTILINE)
    assert sorted(listed) == sorted(typer.main.get_group(app).commands)
    assert listed[:4] == ["demo", "init", "build", "locate"]


@pytest.mark.parametrize(
    "name", ["build", "locate", "detect", "annotate", "simulate", "assess", "serve", "visits"]
)
def test_commands_that_pass_all_options_on_name_them_as_python_does(name):
    translated = {"floor", "room", "near", "radius", "condition", "as_json", "mount"}
    options = {parameter.name for parameter in typer.main.get_group(app).commands[name].params} - translated
    arguments = set(inspect.signature(getattr(scanpose, name)).parameters)
    assert options <= (arguments | {"method"} if "methods" in arguments else arguments)


def test_a_message_names_arguments_in_python_and_options_in_a_terminal(command, home):
    with pytest.raises(scanpose.ScanposeError, match=r"^`fps` links .* Add `sequence`\.$"):
        scanpose.locate(home, "a.jpg", fps=3)
    error = command("locate", home.path, "a.jpg", "--out", "a.csv", "--fps", 3, fails=True).stderr
    assert error == "Error: --fps links one frame to the next. Add --sequence.\n"
    assert with_options("Give `up=-y`, not `this`.") == "Give --up -y, not `this`."


def test_no_message_outside_the_command_line_advises_a_flag():
    for path in Path(scanpose.__file__).parent.rglob("*.py"):
        flags = re.findall(r"(?<!ray start )(?<![\w-])--[a-z{]\w*", path.read_text(encoding="utf-8"))
        assert not flags or path.parent.name == "cli", path


def test_results_print_in_any_encoding(command, home, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "walkable" in command("health", home.path).stdout

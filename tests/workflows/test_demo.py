import pytest

from scanpose.evaluation import evaluate
from scanpose.formats.poses import PoseTable
from scanpose.geometry import Pose
from scanpose.reports import write_report
from scanpose.runtime.errors import ScanposeError
from scanpose.workflows.demo import demo


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_folder_of_the_users_is_refused(tmp_path):
    for name in ("museum", "walk"):
        (tmp_path / name).mkdir()
    (tmp_path / "report.html").write_text("<h1>My own report</h1>")
    before = contents(tmp_path)
    with pytest.raises(ScanposeError, match="already holds something else"):
        demo(tmp_path)
    assert contents(tmp_path) == before


def test_a_finished_demo_is_kept(tmp_path, caplog):
    for name in ("museum", "walk"):
        (tmp_path / name).mkdir()
    (tmp_path / "museum/labels.json").write_text("{}")
    table = PoseTable.from_poses([Pose.identity()], ["a.jpg"])
    report = write_report(tmp_path / "report.html", evaluate(table, table))
    before = contents(tmp_path)
    assert demo(tmp_path) == report
    assert "give another folder" in caplog.text
    assert contents(tmp_path) == before


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ScanposeError, match=r"demo cannot be written.*give another place"):
        demo(tmp_path / "file/demo")

from concurrent.futures import ThreadPoolExecutor

import pytest

from scanpose import ScanposeError
from scanpose.formats import folders
from scanpose.formats.folders import require_empty, staged


def fill(target):
    with staged(target) as draft:
        draft.mkdir()
        (draft / "result.txt").write_text("done")


def test_an_empty_folder_is_filled_in_place(tmp_path):
    identity = tmp_path.stat().st_ino
    fill(tmp_path)
    assert tmp_path.stat().st_ino == identity
    assert [path.name for path in tmp_path.iterdir()] == ["result.txt"]


def test_a_file_that_appears_during_the_run_is_kept(tmp_path):
    with pytest.raises(ScanposeError, match="already holds"), staged(tmp_path) as draft:
        draft.mkdir()
        (draft / "result.txt").write_text("ours")
        (tmp_path / "result.txt").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def test_a_second_writer_is_turned_away(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_LOCK_TIMEOUT", 0.1)
    with staged(tmp_path / "out") as draft:
        draft.write_text("first")
        with pytest.raises(ScanposeError, match="Another run"):
            ThreadPoolExecutor().submit(fill, tmp_path / "out").result()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_a_file_keeps_its_permissions_and_may_have_the_longest_name(tmp_path):
    (file := tmp_path / ("n" * 255)).touch(0o600)
    mode = file.stat().st_mode
    with staged(file) as draft:
        draft.write_text("new")
    assert (file.read_text(), file.stat().st_mode) == ("new", mode)


def test_a_missing_input_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), staged(tmp_path / "out"):
        (tmp_path / "input").read_text()


def test_a_folder_that_finder_has_opened_is_empty(tmp_path):
    (tmp_path / ".DS_Store").touch()
    require_empty(tmp_path)
    fill(tmp_path)
    assert (tmp_path / "result.txt").read_text() == "done"

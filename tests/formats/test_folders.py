import pytest

from scanpose import ScanposeError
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


def test_a_killed_run_does_not_block_the_next(tmp_path):
    killed = staged(tmp_path)
    killed.__enter__().mkdir()
    require_empty(tmp_path)
    fill(tmp_path)
    assert (tmp_path / "result.txt").read_text() == "done"

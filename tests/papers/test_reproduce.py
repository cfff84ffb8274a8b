import json

import pytest

import scanpose
from scanpose import ScanposeError


@pytest.mark.parametrize(
    ("paper", "tables", "published"), [("museum", 8, "1.361"), ("warehouse", 2, "16.61")]
)
def test_every_table_is_filled_and_a_stopped_run_goes_on(tmp_path, caplog, paper, tables, published):
    report = scanpose.reproduce(paper, tmp_path / "out", preset="smoke")
    first = json.loads(report.with_suffix(".json").read_text())["tables"]
    assert len(first) == tables and published in report.read_text(encoding="utf-8")
    assert all(len(row) == len(table["header"]) for table in first for row in table["rows"])
    lost = sorted(tmp_path.glob("out/stages/*/*[0t].csv"))[0]
    lost.unlink()
    caplog.set_level("INFO", "scanpose")
    caplog.clear()
    scanpose.reproduce(paper, tmp_path / "out", preset="smoke")
    assert [line for line in caplog.messages if line.startswith(("Stage", "Building", "Step"))] == [
        f"Stage {lost.stem}"
    ]
    assert json.loads(report.with_suffix(".json").read_text())["tables"] == first
    with pytest.raises(ScanposeError, match="another paper"):
        scanpose.reproduce(paper, tmp_path / "out")

import csv
import json
import re

import numpy as np
import pytest

import scanpose
from scanpose import ScanposeError
from scanpose.papers.reruns import warehouse

pytestmark = pytest.mark.slow


def read_rows(path):
    """(N, 7) x, y, z, qw, qx, qy and qz, NaN for a refusal."""
    rows = csv.DictReader(path.read_text().splitlines())
    return np.array(
        [[float(row[key] or "nan") for key in ("x", "y", "z", "qw", "qx", "qy", "qz")] for row in rows]
    )


def errors(truth, found):
    """Metres in the floor plane, and degrees between the viewing directions from above."""

    def direction(rows):
        w, x, y, z = rows[:, 3:].T
        return (x * z + w * y) + 1j * (y * z - w * x)

    turns = np.angle(direction(found) * direction(truth).conj(), deg=True)
    return np.hypot(*(found - truth)[:, :2].T), np.abs(turns)


def vehicle_turns(truth, found):
    """Degrees about the vertical. A vehicle's z axis points up, so it has no viewing direction."""
    (w, x, y, z), (tw, tx, ty, tz) = found[:, 3:].T, truth[:, 3:].T
    half_turn = (w * tw + x * tx + y * ty + z * tz) + 1j * (z * tw - w * tz + y * tx - x * ty)
    return np.abs(np.angle(half_turn**2, deg=True))


def assert_shows(cell, *values):
    """Each number in the cell is its value, to the digits that it has."""
    for shown, value in zip(re.findall(r"\d+(?:\.\d+)?", cell), values, strict=True):
        assert float(shown) == pytest.approx(value, abs=0.51 * 10.0 ** -len(shown.partition(".")[2])), cell


def check_museum(report, out):
    truth, stages = read_rows(out / "test/frames.csv"), out / "stages/museum-smoke"
    _, table_2, _, table_3, table_4, *_ = ({row[0]: row for row in one["rows"]} for one in report["tables"])
    rows = table_2 | table_4
    cells = {"museum-by-imagenet-in-200": rows["ImageNet"][2]}
    for count in (50, 100, 150):
        cells[f"museum-by-museum{count}-in-{count}"] = rows[f"Triplet, {count} to train and search"][2]
        cells[f"museum-by-museum{count}-in-200"] = rows[f"Triplet, {count} to train, 200 to search"][2]
    (transferred,) = stages.glob("museum-by-museum50-from-office*.csv")
    cells[transferred.stem] = rows["museum: tuned from the other site's"][2]
    for stage, cell in cells.items():
        metres, degrees = errors(truth, read_rows(stages / f"{stage}.csv"))
        assert_shows(cell, metres.mean(), metres.std(), degrees.mean(), degrees.std())

    tuned = [read_rows(stages / f"museum-by-museum{count}-in-200.csv") for count in (50, 100, 150, 200)]
    best = min(tuned, key=lambda found: errors(truth, found)[0].mean())
    for column, found in ((2, best), (3, read_rows(stages / "museum-default.csv"))):
        metres, degrees = errors(truth, found)
        for limit in (15, 30, 45):
            shares = [100 * np.mean((metres <= most) & (degrees <= limit)) for most in (0.25, 0.5, 0.75, 1)]
            assert_shows(table_3[f"museum, {limit}°"][column], *shares)

    medians = np.array([np.median(best[max(row - 2, 0) : row + 1], axis=0) for row in range(len(best))])
    assert report["museum"]["smoothing"]["median"][1] == pytest.approx(
        errors(truth, medians)[0].mean(), abs=1e-4
    )


def check_warehouse(report, out, trials):
    rows, stages, scenario = {}, out / "stages/warehouse-smoke", None
    for name, method, *cells in report["tables"][0]["rows"]:
        scenario = name or scenario
        rows[scenario, method] = cells
    assert len(trials) == 8
    for name, trial in trials.items():
        truth, stem = np.hstack([trial.truth.positions, trial.truth.wxyz]), name.replace(" ", "-")
        found = read_rows(stages / f"{stem}-PoseNet.csv")
        metres, degrees = errors(truth, found)
        if name == "forklift motion":
            degrees = vehicle_turns(truth, found)
        figures = len(truth), 100, metres.mean(), *np.percentile(metres, (50, 95)), np.median(degrees)
        assert_shows(" ".join(rows[name, "PoseNet"]), *figures)
        refused = np.isnan(read_rows(stages / f"{stem}-default.csv")[:, 0])
        _, located, _, _, ce95, _ = rows[name, "default"]
        assert_shows(located, 100 * np.mean(~refused))
        assert ce95 == "∞" or refused.mean() <= 0.05


@pytest.mark.parametrize(
    ("paper", "tables", "published"), [("museum", 8, "1.361"), ("warehouse", 2, "16.61")]
)
def test_the_tables_follow_from_the_poses_and_a_stopped_run_goes_on(
    tmp_path, caplog, monkeypatch, paper, tables, published
):
    # The warehouse's true poses are not stored, so its trials are kept as they are designed.
    trials, design = {}, warehouse._trials

    def design_and_keep(*arguments):
        trials.update(design(*arguments))
        return trials

    monkeypatch.setattr(warehouse, "_trials", design_and_keep)
    report = scanpose.reproduce(paper, tmp_path / "out", preset="smoke")
    figures = json.loads(report.with_suffix(".json").read_text())
    first = figures["tables"]
    assert len(first) == tables and published in report.read_text(encoding="utf-8")
    assert all(len(row) == len(table["header"]) for table in first for row in table["rows"])
    if paper == "museum":
        check_museum(figures, tmp_path / "out")
    else:
        check_warehouse(figures, tmp_path / "out", trials)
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

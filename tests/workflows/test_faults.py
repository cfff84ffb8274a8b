"""Whatever stops a command that writes, nothing is lost or left looking finished."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from buildings import HOUSE_LABELS, house

import scanpose
from scanpose import ScanposeError, Site
from scanpose.sites import mesh_files
from scanpose.sites.create import create_site

pytestmark = pytest.mark.slow

OUT = "résultat 1"
WRITERS = {
    "export": lambda site, frames, out: scanpose.export(frames, out, format="colmap"),
    "export a video": lambda site, frames, out: scanpose.export(frames, f"{out}.mp4", format="video"),
    "export a map": lambda site, frames, out: scanpose.export(site, out, format="ros"),
    "split": lambda site, frames, out: scanpose.split(frames, out, strategy="random"),
    "extract": lambda site, frames, out: scanpose.extract(frames.path / "frames.csv", out),
    "evaluate": lambda site, frames, out: scanpose.evaluate(frames.poses, frames.poses, report=out),
    "locate": lambda site, frames, out: scanpose.locate(site, frames.files(0)[0], out=out),
    "detect": lambda site, frames, out: scanpose.detect(site, frames.path, fov=60, draw=out),
    "annotate": lambda site, frames, out: scanpose.annotate(site, frames.path, fov=60, out=out),
}


@pytest.fixture(scope="module")
def frames(built_gallery, tmp_path_factory):
    return scanpose.simulate(built_gallery, tmp_path_factory.mktemp("faults") / "données", frames=6, stride=9)


@contextmanager
def kills(folder, monkeypatch):
    """Gives copies of the folder as a kill before each rename or removal of a folder would leave it."""
    copies = []

    def watched(step):
        def copy_first(*arguments, **options):
            copies.append(shutil.copytree(folder, folder.with_name(f"killed {len(copies)}")))
            return step(*arguments, **options)

        return copy_first

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield copies


def listing(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_kill_an_interruption_and_a_full_disk(built_gallery, frames, tmp_path, monkeypatch, name):
    def write(folder):
        WRITERS[name](built_gallery, frames, folder / OUT)

    (whole := tmp_path / "whole").mkdir()
    with kills(whole, monkeypatch) as copies:
        write(whole)
    for copy in copies:
        shown = [path for path in listing(copy) if not path.parts[0].startswith(".")]
        assert shown in ([], listing(whole))
    assert listing(copies[0]) and not list(copies[0].glob(f"{OUT}*"))
    write(copies[0])
    assert listing(copies[0]) == listing(whole)

    full = OSError(errno.ENOSPC, "No space left on device")
    for fault, raised in ((KeyboardInterrupt(), KeyboardInterrupt), (full, ScanposeError)):

        def fail(*_, fault=fault):
            raise fault

        monkeypatch.setattr(os, "replace", fail)
        with pytest.raises(raised) as caught:
            write(tmp_path / "stopped")
        assert listing(tmp_path / "stopped") == []
    assert OUT in str(caught.value) and "Free some space" in str(caught.value)


def test_a_rescan_killed_at_any_step_leaves_the_old_scan_or_the_new(home, tmp_path, monkeypatch):
    site = shutil.copytree(home.path, tmp_path / "site")
    (site / "plans/mine.png").write_text("mine")
    with kills(site, monkeypatch) as copies:
        new = create_site(site, house(garden=False, roof=False))
    opened = list(map(Site.open, copies))
    assert {one.scan_digest for one in opened} == {home.scan_digest, new.scan_digest}
    for one in opened:
        assert mesh_files.digest(one.mesh) == one.scan_digest and one.labels == HOUSE_LABELS
        assert one.plan_path(1).is_file() and (one.path / "plans/mine.png").read_text() == "mine"


def test_a_terminated_command_clears_up(tmp_path):
    program = Path(sys.executable).with_name("scanpose")
    with subprocess.Popen([program, "demo"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as demo:
        assert "Generating" in demo.stderr.readline() and listing(tmp_path)
        demo.terminate()
        assert "Traceback" not in demo.stderr.read()
    assert os.name != "posix" or (demo.returncode, listing(tmp_path)) == (128 + signal.SIGTERM, [])


def test_with_no_network_and_no_model_build_says_so_and_a_built_site_works(
    built_gallery, frames, command, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    site = shutil.copytree(built_gallery.path, tmp_path / "site")
    assert "Connect to the internet" in command("build", site, fails=True).stderr
    command("locate", site, frames.path, "--out", "poses.csv")
    assert np.nanmedian(scanpose.evaluate(frames.poses, tmp_path / "poses.csv").position_errors) < 0.1


@pytest.mark.parametrize("has_home", [True, False])
def test_kernels_of_a_read_only_package_are_cached_for_the_user_or_else_still_run(tmp_path, has_home):
    # A file where a folder should be stops even an administrator.
    (tmp_path / "__pycache__").touch()
    home = tmp_path / ("home" if has_home else "__pycache__")
    (tmp_path / "program.py").write_text(
        "from scanpose.runtime.kernels import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(4), sum(double.stats.cache_hits.values()))"
    )
    settings = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    for hits in (0, has_home):
        run = subprocess.run(
            [sys.executable, tmp_path / "program.py"], env=settings, capture_output=True, text=True
        )
        assert run.stdout.split() == ["8", str(int(hits))]
        assert ("NUMBA_CACHE_DIR" in run.stderr) != has_home

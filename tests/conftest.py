import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import twins
from buildings import HOUSE_LABELS, house
from filelock import FileLock

import scanpose
from scanpose.sites import create_site

# Idle OpenMP threads would spin on the cores that the other test processes need.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")


@pytest.fixture(scope="session")
def real_data():
    """The public scans and photos kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def loft(real_data, tmp_path_factory):
    """Tests that change it work on a copy."""
    return scanpose.init(real_data / "loft/scan", tmp_path_factory.mktemp("real") / "loft")


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return create_site(tmp_path_factory.mktemp("house") / "home", house(garden=False), HOUSE_LABELS)


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return scanpose.sample("warehouse", tmp_path_factory.mktemp("samples") / "warehouse")


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """A sample museum of three rooms."""
    return scanpose.sample("museum", tmp_path_factory.mktemp("samples") / "gallery", rooms=3)


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """Makes and builds a site once for all of the run's processes."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent

    def build(name, make):
        with FileLock(folder / f"{name}.lock"):
            if not (folder / name / "maps").exists():
                scanpose.build(make(folder / name), preset="quick")
        return scanpose.Site.open(folder / name)

    return build


@pytest.fixture(scope="session")
def built_gallery(built, gallery):
    return built("gallery", lambda folder: shutil.copytree(gallery.path, folder))


@pytest.fixture(scope="session")
def built_site(built):
    return built("site", lambda folder: create_site(folder, twins.building(), twins.LABELS))


@pytest.fixture(scope="session")
def localizer(built_site):
    return scanpose.Localizer(built_site)


@pytest.fixture(scope="session")
def photo(built_site):
    """Takes a photo in the built site."""
    return lambda *view: twins.photograph(built_site.renderer, *view)


@pytest.fixture
def command(tmp_path):
    """Runs the installed command in a scratch folder."""

    def run(*arguments, fails=False):
        program = Path(sys.executable).with_name("scanpose")
        result = subprocess.run([program, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == fails, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run

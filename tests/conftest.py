import gc
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import twins
from buildings import HOUSE_LABELS, house
from filelock import FileLock

import scanpose
from scanpose.sites.create import create_site

PROGRAM = Path(sys.executable).with_name("scanpose")
WORKERS_ENVIRONMENT = {
    # The threads of PyTorch and OpenBLAS would spin while they wait for the other process's core.
    "OMP_NUM_THREADS": "1",
    # Freed memory is kept for reuse, since fresh pages are slow in a virtual machine.
    "GLIBC_TUNABLES": ":".join(
        f"glibc.malloc.{setting}"
        for setting in ("hugetlb=1", "arena_max=1", f"mmap_threshold={2**30}", f"trim_threshold={2**32}")
    ),
}
FIRST_FILES = [
    "localization/test_localizer.py",
    "formats/test_fuzzing.py",
    "sites/test_framing.py",
    "joining/test_growing.py",
    "papers/test_reproduce.py",
    "workflows/test_init.py",
]
"""While the first compiles most kernels and builds both shared maps, the other process needs neither."""


def pytest_xdist_setupnodes():
    """Libraries read these as they load, so they are set before the workers start."""
    for name, value in WORKERS_ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def pytest_configure():
    """A background job ignores Ctrl+C, as would the programs that tests start and then wait for."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection():
    gc.set_threshold(100_000)  # As the command does. Libraries and large lists would be walked many times.


def pytest_collection_modifyitems(items):
    """`make quick` leaves out whatever trains a network, reads the real data or drives a browser."""
    for item in items:
        if {"demo", "built_site", "real_data", "launch"} & set(item.fixturenames):
            item.add_marker("slow")
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


def pytest_collection_finish():
    gc.freeze()  # Each full collection would walk all of PyTorch.


@pytest.fixture(scope="session")
def real_data():
    """The public scans and photos kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def loft(real_data, once):
    """Tests that change it work on a copy."""
    return scanpose.Site.open(once("loft", partial(scanpose.init, real_data / "loft/scan")))


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return create_site(tmp_path_factory.mktemp("house") / "home", house(garden=False), HOUSE_LABELS)


@pytest.fixture(scope="session")
def warehouse(once):
    return scanpose.Site.open(once("warehouse", partial(scanpose.sample, "warehouse")))


@pytest.fixture(scope="session")
def gallery(once):
    """A sample museum of three rooms."""
    return scanpose.Site.open(once("gallery", partial(scanpose.sample, "museum", rooms=3)))


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Fills a folder once for all of the run's processes."""
    base = tmp_path_factory.getbasetemp()

    def made(name, make):
        folder = (base if worker_id == "master" else base.parent) / name
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                make(folder)
        return folder

    return made


@pytest.fixture(scope="session")
def demo(once):
    return once("demo", lambda folder: subprocess.run([PROGRAM, "demo", folder, "--rooms", "3"], check=True))


@pytest.fixture(scope="session")
def built_gallery(demo):
    """The same museum as `gallery`."""
    return scanpose.Site.open(demo / "museum")


@pytest.fixture(scope="session")
def built_site(once):
    def make(folder):
        scanpose.build(create_site(folder, twins.building(), twins.LABELS), preset="quick")

    return scanpose.Site.open(once("twins", make))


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
        result = subprocess.run([PROGRAM, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == fails, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run

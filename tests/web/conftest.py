import shutil
import threading

import pytest
import twins
from buildings import box, room, sheet, shell, wall

from scanpose.geometry import Mesh
from scanpose.sites import Labels, Site, create_site
from scanpose.web.app import create_app
from scanpose.web.editor import add_editor
from scanpose.web.server import listen, new_server


@pytest.fixture(scope="session")
def two_rooms(tmp_path_factory):
    """The west room has two pictures on its north wall, and a crate."""
    parts = [
        sheet(0, 10, 0, 5, 0),
        sheet(0, 10, 0, 5, 2.75),
        *shell(0, 10, 0, 5),
        *wall("y", 6, 0, 5, 0, (2, 3)),
    ]
    parts += [twins.painted(seed, (x, 4.9, 2), (1.2, 0, 0), (0, 0, -1)) for seed, x in enumerate((1.4, 3.4))]
    labels = Labels(rooms=[room("west", 0, 6, 0, 5), room("east", 6, 10, 0, 5)])
    return create_site(
        tmp_path_factory.mktemp("web") / "site", Mesh.join([*parts, box(1, 1.6, 0.6, 1.2, 0, 0.7)]), labels
    )


@pytest.fixture
def site(two_rooms, tmp_path):
    return shutil.copytree(two_rooms.path, tmp_path / "site")


@pytest.fixture
def serve():
    """Runs an app on loopback, and returns its address."""
    running = []

    def start(app):
        listener, server = listen(0, 0), new_server(app)
        running.append((server, threading.Thread(target=server.run, args=[[listener]])))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture
def address(site, serve):
    add_editor(app := create_app(), Site.open(site))
    return f"{serve(app)}/label/"

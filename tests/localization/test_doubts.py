"""A pose that rests on one picture or one window, and the like that are no reason for doubt."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from buildings import box, sheet, shell
from twins import CAMERA, painted

from scanpose import Pose, Shot
from scanpose.geometry import Mesh
from scanpose.localization import thresholds
from scanpose.localization.alignment import align
from scanpose.localization.doubts import doubt
from scanpose.localization.fitting import Estimate
from scanpose.localization.query import Query
from scanpose.rendering import MeshRenderer
from scanpose.sites import Exhibit, Labels
from scanpose.sites.create import create_site


def outdoors():
    trees = cv2.resize(np.random.default_rng(0).integers(135, 256, (40, 80), np.uint8), (640, 320))
    view = cv2.imencode(".png", cv2.cvtColor(trees, cv2.COLOR_GRAY2BGR))[1].tobytes()
    uvs = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    vertices = (1, 0.06, 0.6) + uvs @ np.array([(4, 0, 0), (0, 0, 2.0)])
    return Mesh.from_arrays(vertices, [[0, 1, 2], [0, 2, 3]], (255, 255, 255), uvs, view)


def gallery(mullions=(1.6,)):
    """An unlabelled picture on the north wall, a mural over all the east one, and a window in the south."""
    parts = [sheet(0, 6, 0, 5, 0), sheet(0, 6, 0, 5, 2.75), *shell(0, 6, 0, 5), outdoors()]
    parts += [
        painted(1, (2.4, 4.92, 1.1), (1.2, 0, 0), (0, 0, 0.9)),
        painted(2, (5.94, 0, 0), (0, 5, 0), (0, 0, 2.7)),
    ]
    return Mesh.join(parts + [box(x - 0.04, x + 0.04, 0.06, 0.1, 0.6, 2.6, (60, 40, 30)) for x in mullions])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return create_site(tmp_path_factory.mktemp("doubts") / "site", gallery())


def judged(site, pixels, pose, **changes):
    queries = Query.from_shot(Shot(pixels, CAMERA))
    alignment = align(site.renderer, queries, Estimate(pose), thresholds.CALIBRATED, rough=False)
    assert alignment.is_verified
    alignment = replace(alignment, **changes)
    why = "displaced" if alignment.displaced else doubt(site, queries, alignment, [])
    return why and why.partition(":")[0]


@pytest.mark.parametrize(
    ("position", "yaw", "expected"),
    [
        ((3, 4, 1.55), 90, "movable"),
        ((3.1, 3.8, 1.5), 100, "movable"),
        ((3, 2.5, 1.5), 90, "movable"),
        ((2.5, 1.5, 1.5), 55, None),
        ((5, 2, 1.5), 0, None),
    ],
)
def test_an_unlabelled_picture_on_a_bare_wall_may_hang_anywhere(site, position, yaw, expected):
    pose = Pose.from_angles(position, yaw)
    assert judged(site, site.renderer.render(pose, CAMERA).colour, pose) == expected


@pytest.mark.parametrize(("neighbours", "expected"), [(4, None), (5, "movable")])
def test_a_wall_text_that_moved_with_its_picture_does_not_place_it(tmp_path, neighbours, expected):
    """The work and its wall text agree in any case. Only the mural round the corner tells the room."""

    def room(seed):
        text = painted(3, (3.75, 4.98, 1.1), (0.5, 0, 0), (0, 0, 0.6))
        return Mesh.join([gallery(), text, painted(seed, (5.9, 0, 0), (0, 5, 0), (0, 0, 2.7))])

    labels = Labels(exhibits=[Exhibit(id="work", center=(3, 4.92, 1.55), size=(1.2, 0.05, 0.9))])
    scan, pose = create_site(tmp_path / "site", room(4), labels), Pose.from_angles((2.6, 2.4, 1.5), yaw=62)
    assert judged(scan, MeshRenderer(room(neighbours)).render(pose, CAMERA).colour, pose) == expected


@pytest.mark.parametrize(
    ("x", "agreement", "expected"),
    [(5.2, 0.08, "look-alikes"), (5.2, 0.3, None), (3.5, 0.08, None), (3.5, 0.05, "look-alikes")],
)
def test_a_close_up_must_agree_better_than_a_wide_view(site, x, agreement, expected):
    pose = Pose.from_angles((x, 2, 1.5), yaw=0)
    assert judged(site, site.renderer.render(pose, CAMERA).colour, pose, agreement=agreement) == expected


@pytest.mark.parametrize(
    ("x", "mullions", "expected"), [(3.5, (1.6,), "window"), (1.9, (2.3,), "window"), (1.9, (1.6,), None)]
)
def test_a_window_counts_only_with_its_frame(site, x, mullions, expected):
    """From another place, the far view is the same, and the frame is not."""
    pose = Pose.from_angles((x, 1.3, 1.55), yaw=-90)
    assert judged(site, MeshRenderer(gallery(mullions)).render(pose, CAMERA).colour, pose) == expected


def test_a_window_is_known_in_a_dim_scan_too(tmp_path):
    scan, pose = gallery(), Pose.from_angles((3.5, 1.3, 1.55), yaw=-90)
    dim = create_site(tmp_path / "site", replace(scan, colours=(0.6 * scan.colours).astype(np.uint8)))
    assert judged(dim, MeshRenderer(scan).render(pose, CAMERA).colour, pose) == "window"


def test_people_around_a_picture_are_no_other_wall(site):
    pose = Pose.from_angles((3, 2.9, 1.5), yaw=90)
    pixels = site.renderer.render(pose, CAMERA).colour
    repainted = np.where(
        (pixels == pixels[0, 0]).all(axis=2, keepdims=True), np.uint8((40, 110, 120)), pixels
    )
    clothes = (30, 30, 60), (150, 20, 20), (20, 90, 40), (90, 60, 20), (120, 40, 130)
    for x, top, colour in zip((50, 150, 320, 490, 590), (0, 40, 340, 30, 0), clothes, strict=True):
        cv2.rectangle(pixels, (x - 50, top), (x + 50, 480), colour, cv2.FILLED)
    assert (judged(site, pixels, pose), judged(site, repainted, pose)) == ("movable", "displaced")

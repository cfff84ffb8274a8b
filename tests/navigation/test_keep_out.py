import numpy as np
import pytest
import shapely
from buildings import HOUSE_LABELS, UPSTAIRS

from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Visitor
from scanpose.sites import KeepOut, Site, storage


def zoned(home, *boxes):
    zones = [
        KeepOut(id=str(number), floor=floor, polygon=shapely.box(x0, y0, x1, y1).exterior.coords[:-1])
        for number, (x0, x1, y0, y1, floor) in enumerate(boxes)
    ]
    labels = HOUSE_LABELS.model_copy(update={"keep_out": zones})
    return Site(home.path, storage.read_manifest(home.path), labels)


def paths(site):
    return [np.array([pose.position for pose in walk]) for walk in Visitor(fps=3).walks(site, 0, False)]


def test_a_visitor_keeps_out_of_zones_on_their_own_floor_only(home):
    site = zoned(home, (4.4, 5.4, 1, 4, 0), (6.2, 10, 5, 7, 0))
    points = np.concatenate(paths(site))
    upstairs = points[:, 2] > UPSTAIRS + 1
    for zone in site.labels.keep_out:
        assert not shapely.contains_xy(zone.shape, points[~upstairs, :2]).any()
    assert shapely.contains_xy(site.labels.keep_out[0].shape, points[upstairs, :2]).any()


def test_a_rope_closes_a_doorway(home):
    site = zoned(home, (6.21, 6.22, 1.9, 2.8, 0))
    for path in paths(site):
        downstairs = path[path[:, 2] < UPSTAIRS, 0]
        assert (downstairs < 6.2).all() or (downstairs > 6.2).all()


def test_a_site_that_is_closed_everywhere_is_refused(home):
    with pytest.raises(ScanposeError, match="keep-out"):
        paths(zoned(home, (-1, 11, -1, 8, 0), (-1, 11, -1, 8, 1)))


def test_a_zone_on_a_floor_that_is_not_there_is_named(home, caplog):
    assert paths(zoned(home, (4, 5, 1, 4, 7))) and "zone '0' is on floor 7" in caplog.text

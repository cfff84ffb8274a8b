import numpy as np
import pytest

import scanpose
from scanpose import Camera, Pose, ScanposeError


def test_the_warehouse(warehouse):
    assert sum(room.shape.area for room in warehouse.rooms) == pytest.approx(1320)
    assert [room.name for room in warehouse.rooms] == ["Aisle 1", "Aisle 2", "Aisle 3", "Open area"]
    assert {"Stock", "Bench", "Partition", "Crate"} <= {one.name for one in warehouse.labels.movables}
    assert warehouse.walkable.reachable.mean() > 0.99
    views = [
        warehouse.renderer.render(Pose.from_angles((x, 26, 2), 90), Camera.from_fov()) for x in (21.35, 36.45)
    ]
    assert views[0].colour.max() < 80 and np.abs(views[0].colour - views[1].colour.astype(int)).mean() < 0.1


def test_the_office(tmp_path):
    office, again = (scanpose.sample("office", tmp_path / name) for name in "ab")
    assert sum(room.shape.area for room in office.rooms) == pytest.approx(330, rel=0.02)
    assert office.scan_digest == again.scan_digest
    reached = office.walkable.points[office.walkable.reachable][::20]
    assert {office.room_at(point[:2], 0).id for point in reached} == {room.id for room in office.rooms}


@pytest.mark.parametrize(("options", "message"), [({"rooms": 1}, "Give 2 to"), ({"art": "."}, "no pictures")])
def test_options_that_do_not_fit(tmp_path, options, message):
    with pytest.raises(ScanposeError, match=message):
        scanpose.sample("warehouse", tmp_path / "site", **options)

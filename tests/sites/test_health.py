import pytest
import twins
from buildings import HOUSE_LABELS, house, sheet, shell

import scanpose
from scanpose.geometry import Mesh
from scanpose.sites.create import create_site


def test_a_sealed_store_is_reported(tmp_path):
    health = scanpose.health(create_site(tmp_path / "site", house(garden=False), HOUSE_LABELS))
    [store] = health.cut_off
    assert (store.room, store.amount) == ("Store", pytest.approx(3.26 * 1.46, rel=0.05))
    assert health.rooms == {0: 3, 1: 2} and not health.gaps
    assert "Scan the way to Store, floor 0" in str(health)


def test_a_missing_wall_is_reported_where_it_is(tmp_path):
    mesh = Mesh.join([sheet(0, 15, 0, 4, 0), sheet(0, 15, 0, 4, 2.75), *shell(0, 15, 0, 4)[:3]])
    health = scanpose.health(create_site(tmp_path / "site", mesh))
    assert health.gaps[0].x > 13 and 0.02 < health.unscanned < 0.15


def test_the_texture_resolution_is_measured(tmp_path):
    health = scanpose.health(create_site(tmp_path / "site", twins.building()))
    assert health.detail == pytest.approx(1 / 160, rel=0.01)
    assert not health.advice()

import pytest
from buildings import HOUSE_LABELS, house

from scanpose.sites import create_site


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return create_site(tmp_path_factory.mktemp("simulation") / "home", house(garden=False), HOUSE_LABELS)

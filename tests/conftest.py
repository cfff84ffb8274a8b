from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The public scans and photos kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder

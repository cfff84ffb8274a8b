import pytest
from proposals import unlabelled

import scanpose


@pytest.fixture(scope="session")
def gallery(real_data, tmp_path_factory):
    """A sample museum's mesh alone, hung with real paintings and turned off the grid; and its true labels."""
    folder = tmp_path_factory.mktemp("gallery")
    labelled = scanpose.sample("museum", folder / "labelled", art=real_data / "paintings/images", seed=3)
    return unlabelled(labelled, folder / "bare", turn=24)

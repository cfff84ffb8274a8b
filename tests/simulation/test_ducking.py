import numpy as np
from buildings import first_hits, low_doorway

from scanpose.simulation import Visitor
from scanpose.sites.create import create_site


def test_the_visitor_ducks_through_a_low_doorway(tmp_path):
    site = create_site(tmp_path / "site", low_doorway(1.6))
    eyes = np.array([pose.position for pose in next(Visitor().walks(site, 0, endless=False))])
    assert eyes[:, 0].min() < 2 and eyes[:, 0].max() > 4
    assert eyes[:, 2].max() == 1.7
    assert first_hits(site.mesh, eyes[:-1], np.diff(eyes, axis=0)).min() > 1

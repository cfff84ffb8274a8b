"""The cuboid of whatever a click lands on."""

import numpy as np

from scanpose.geometry import Camera, Cuboid, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site


def fit_cuboid(site: Site, site_from_camera: Pose, camera: Camera, pixel: tuple[float, float]) -> Cuboid:
    """The cuboid of the picture or object at a pixel of a view. A bare surface gets a small box."""
    ray = Camera(1, 1, camera.fx, camera.fy, camera.cx - pixel[0], camera.cy - pixel[1])
    depth = site.renderer.render(site_from_camera, ray, colour=False, mask=False).depth[0, 0]
    if not depth:
        raise ScanposeError("Nothing was scanned there. Click on a picture or an object.")
    x, y, z = site_from_camera.apply(ray.unproject(np.zeros(2), depth)).tolist()
    return Cuboid((x, y, z), (0.5, 0.5, 0.5))

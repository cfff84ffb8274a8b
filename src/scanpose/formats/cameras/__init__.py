"""Camera calibrations: our table, OpenCV and ROS YAML, and COLMAP models."""

from pathlib import Path

from scanpose.formats.cameras.calibration import Calibration, Cameras
from scanpose.formats.cameras.colmap import is_colmap, read_colmap
from scanpose.formats.cameras.opencv import read_yaml
from scanpose.formats.cameras.table import read_camera_table
from scanpose.formats.folders import PathLike

__all__ = ["Calibration", "Cameras", "read_cameras"]


def read_cameras(path: PathLike) -> Cameras:
    """Read a camera table, a YAML calibration, or a COLMAP model's folder or `cameras` file."""
    path = Path(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yaml(path)
    return read_colmap(path) if is_colmap(path) else read_camera_table(path)

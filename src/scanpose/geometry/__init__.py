"""Poses, cameras, cuboids and meshes: plain values, no I/O."""

from scanpose.geometry.arrays import Array
from scanpose.geometry.camera import Camera
from scanpose.geometry.cuboid import Cuboid
from scanpose.geometry.mesh import Mesh
from scanpose.geometry.pose import Pose
from scanpose.geometry.posed_image import PosedImage

__all__ = ["Array", "Camera", "Cuboid", "Mesh", "Pose", "PosedImage"]

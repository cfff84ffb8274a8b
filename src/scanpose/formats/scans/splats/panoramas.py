"""A splat as it is seen from each standpoint: six pictures on the faces of a cube."""

from typing import NamedTuple

import cv2
import numpy as np

from scanpose.formats.scans.splats.drawing import Picture, draw_splats
from scanpose.formats.scans.splats.gaussians import Splats
from scanpose.formats.scans.splats.standpoints import Standpoints
from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.kernels import inlined
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered

_SIDE, _MOST_PIXELS = 448, 400_000_000
"""Past the second, which takes 2.8 GB, the pictures are smaller."""
_GLANCE, _COARSEST = 32, 2.0
"""From behind, a wall shows Gaussians that are much larger than those that the photos shaped."""
_NEAREST = 0.15
"""Of the usual clearance."""
_FACES = [np.roll(np.eye(3), axis + 1, axis=0) * (sign, 1, sign) for axis in range(3) for sign in (1, -1)]
"""Rotations whose cameras look along +x, -x, +y, -y, +z and -z."""


class Panoramas(NamedTuple):
    eyes: Array
    """(N, 3) from the splat's origin"""
    colours: Array
    """(N, 6, S, S, 3) uint8"""
    depths: Array
    """(N, 6, S, S) float32 along each face's axis, or 0"""

    def points(self, number: int, step: int) -> Array:
        """(M, 3) what every `step`th pixel of one panorama shows."""
        side, found = self.depths.shape[-1], []
        for rotation, depth in zip(_FACES, self.depths[number, :, ::step, ::step], strict=True):
            pixels = step * np.argwhere(depth > 0)[:, ::-1]
            found.append(Camera.from_fov(side, side, 90).unproject(pixels, depth[depth > 0]) @ rotation.T)
        return np.asarray(np.vstack(found) + self.eyes[number])


def draw_panoramas(splats: Splats, standpoints: Standpoints) -> Panoramas:
    """Draw one at each standpoint, except in the shafts and cupboards that no photo was taken in."""

    def cube(eye: Array, side: int) -> list[Picture]:
        camera, near = Camera.from_fov(side, side, 90), _NEAREST * standpoints.clearance
        return [draw_splats(splats, Pose(turn, splats.origin + eye), camera, near) for turn in _FACES]

    def grain(eye: Array) -> float:
        seen = np.concatenate([picture.gaussians[picture.depth > 0] for picture in cube(eye, _GLANCE)])
        return float(np.log(splats.scales[seen]).mean()) if len(seen) else np.inf

    grains = np.array(
        list(track(map_ordered(grain, standpoints.eyes), "Looking inside", len(standpoints.eyes)))
    )
    eyes = standpoints.eyes[grains <= np.median(grains) + np.log(_COARSEST)]
    side = min(_SIDE, int(np.sqrt(_MOST_PIXELS / (6 * len(eyes)))))
    shape = len(eyes), 6, side, side
    colours, depths = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
    drawn = map_ordered(lambda eye: cube(eye, side), eyes)
    for number, pictures in enumerate(track(drawn, "Drawing the splat", len(eyes))):
        colours[number] = [picture.colour for picture in pictures]
        # Single rays slip between a wall's Gaussians.
        depths[number] = [cv2.medianBlur(picture.depth, 5) for picture in pictures]
    return Panoramas(eyes, colours, depths)


@inlined
def from_eye(eyes: Array, number: int, points: Array, row: int) -> tuple[float, float, float]:
    return (
        points[row, 0] - eyes[number, 0],
        points[row, 1] - eyes[number, 1],
        points[row, 2] - eyes[number, 2],
    )


@inlined
def look(depths: Array, number: int, x: float, y: float, z: float) -> tuple[int, float, float, float]:
    """Where a point lies in a panorama, given from its eye: the face, column and row, and how far in
    front of the surface it is along the ray. That is NaN where the panorama shows nothing."""
    face, ahead, right, down = 0, x, y, z
    if abs(y) > abs(ahead):
        face, ahead, right, down = 2, y, z, x
    if abs(z) > abs(ahead):
        face, ahead, right, down = 4, z, x, y
    side, distance = depths.shape[2], abs(ahead) + 1e-30
    face += 1 if ahead < 0 else 0
    column = min(max((right / distance * (-1 if ahead < 0 else 1) + 1) * side / 2 - 0.5, 0), side - 1.001)
    row = min(max((down / distance + 1) * side / 2 - 0.5, 0), side - 1.001)
    depth = depths[number, face, int(row + 0.5), int(column + 0.5)]
    before = (depth / distance - 1) * np.sqrt(x * x + y * y + z * z)
    return face, column, row, before if depth > 0 else np.nan

"""Which patches of the scan's surface a located photo confirms, and which it contradicts."""

import cv2
import numpy as np

from scanpose.detection.verification import ReferenceImage, compare_view
from scanpose.geometry import Array, Camera, Pose
from scanpose.geometry.arrays import cell_keys
from scanpose.geometry.camera import pixel_grid
from scanpose.rendering import Renderer

PATCH_METRES = 0.4
Patch = tuple[int, int, int]
"""A cube's indices in a grid of `PATCH_METRES`."""
_SIDE, _SUPERSAMPLING = 160, 2
_FARTHEST, _LEAST_PIXELS = 7.0, 12
_AROUND, _WHOLE = 31, 0.9
_FOUND, _MISSING = 0.6, 0.3
"""Shares of a patch's pixels."""
_OFFSET = 0.37
"""It keeps the round coordinates of floors and modelled walls off the borders between patches."""


def middles(patches: Array) -> Array:
    """The (N, 3) centres of (N, 3) patches, in metres."""
    return np.asarray((patches + 0.5 - _OFFSET) * PATCH_METRES)


def check_patches(
    renderer: Renderer, photo: Array, pose: Pose, camera: Camera
) -> tuple[list[Patch], list[Patch]]:
    """The patches that an (H, W, 3) photo shows, and those that it should show but does not."""
    width, height = (max(1, round(side * _SIDE / max(photo.shape[:2]))) for side in photo.shape[1::-1])
    frame = renderer.render(pose, camera.resized(_SUPERSAMPLING * width, _SUPERSAMPLING * height), mask=False)
    photo, colour = (
        cv2.resize(one, (width, height), interpolation=cv2.INTER_AREA) for one in (photo, frame.colour)
    )
    depth = frame.depth.reshape(height, _SUPERSAMPLING, width, _SUPERSAMPLING).min(axis=(1, 3))
    agrees, differs = compare_view(photo, ReferenceImage.of(photo, colour, depth > 0))
    # Where the scan is full of holes, it also lacks what stands in front.
    is_whole = cv2.blur((depth > 0).astype(np.float32), (_AROUND, _AROUND)) > _WHOLE
    near = (depth > 0) & (depth < _FARTHEST) & is_whole
    points = pose.apply(camera.resized(width, height).unproject(pixel_grid(width, height)[near], depth[near]))
    cells = np.floor(points / PATCH_METRES + _OFFSET).astype(int)
    _, first, owners, sizes = np.unique(
        cell_keys(cells), return_index=True, return_inverse=True, return_counts=True
    )
    agreeing, differing = (np.bincount(owners, mask[near]) / sizes for mask in (agrees, differs))
    is_missing = (differing > _MISSING) & (differing > agreeing)
    found, missing = (
        cells[first[mask & (sizes >= _LEAST_PIXELS)]].tolist() for mask in (agreeing > _FOUND, is_missing)
    )
    return list(map(tuple, found)), list(map(tuple, missing))

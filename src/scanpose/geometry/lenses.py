"""Between directions and pixels, through a lens with distortion."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from scanpose.geometry.arrays import Array
from scanpose.geometry.camera import Camera

_UNDISTORTION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-5)
# In OpenCV 4, only the former takes criteria.
_undistort: Callable[..., Array] = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def pixel_rays(camera: Camera, pixels: Array) -> Array:
    """(N, 2) pixels to (N, 3) unit directions. NaN where the lens shows nothing."""
    rays = camera.unproject(pixels)
    if camera.lens == "fisheye":
        # OpenCV's own inverse stops at 90° from the axis.
        angles, radii = _fisheye_curve(camera.distortion)
        radius = np.maximum(np.hypot(rays[:, 0], rays[:, 1]), 1e-12)
        angle = np.interp(radius, radii, angles, right=np.nan)
        return np.column_stack([rays[:, :2] * (np.sin(angle) / radius)[:, None], np.cos(angle)])
    if camera.lens == "radial":
        lens = camera.matrix, np.array(camera.distortion)
        flat = _undistort(pixels[None].astype(float), *lens, R=None, P=None, criteria=_UNDISTORTION)
        rays[:, :2] = flat.reshape(-1, 2)
        rays[np.abs(_distort(camera, rays) - pixels).max(axis=1) > 0.05] = np.nan
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


@lru_cache(maxsize=16)
def image_rays(camera: Camera) -> Array:
    """(H, W, 3) float32: every pixel's direction."""
    pixels = np.indices((camera.height, camera.width))[::-1].reshape(2, -1).T
    return pixel_rays(camera, pixels).astype(np.float32).reshape(camera.height, camera.width, 3)


def project_through(camera: Camera, points: Array) -> Array:
    """(N, 3) points in the camera's frame to (N, 2) pixels of its image. Far outside it if out of view."""
    if camera.lens == "pinhole":
        return camera.project(points)
    # Beyond the view, a polynomial turns back into the image.
    seen = points[:, 2] >= _least_cosine(camera) * np.linalg.norm(points, axis=1)
    pixels = np.full((len(points), 2), -1e9)
    if seen.any():
        pixels[seen] = _distort(camera, points[seen])
    return pixels


def fisheye_focal(width: int, fov: float, distortion: tuple[float, ...]) -> float:
    """The focal length at which a fisheye lens sees `fov` degrees across its width."""
    return float(width / 2 / np.interp(math.radians(fov / 2), *_fisheye_curve(distortion)))


def _distort(camera: Camera, points: Array) -> Array:
    if camera.lens == "radial":
        still, coefficients = np.zeros(3), np.array(camera.distortion)
        return cv2.projectPoints(points, still, still, camera.matrix, coefficients)[0].reshape(-1, 2)
    aside = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-12)
    radius = np.interp(np.arctan2(aside, points[:, 2]), *_fisheye_curve(camera.distortion))
    return camera.project(np.column_stack([points[:, :2] * (radius / aside)[:, None], np.ones(len(points))]))


@lru_cache(maxsize=16)
def _least_cosine(camera: Camera) -> float:
    return float(np.nanmin(image_rays(camera)[..., 2])) - 0.01


@lru_cache(maxsize=16)
def _fisheye_curve(distortion: tuple[float, ...]) -> tuple[Array, Array]:
    """Angles from the axis and their radii in focal lengths, for as long as the radius grows."""
    angles = np.linspace(0, math.pi, 8192)
    radii = angles * np.polynomial.polynomial.polyval(angles**2, (1, *distortion))
    count = 1 + int(np.argmin(np.append(np.diff(radii) > 0, False)))
    return angles[:count], radii[:count]

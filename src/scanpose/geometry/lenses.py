"""OpenCV's lens models, between directions and normalised image coordinates: (pixel - centre) / focal."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from scanpose.geometry.arrays import Array

Coefficients = tuple[float, ...]
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-8)
# In OpenCV 4, only the former takes criteria.
_undistort_points: Callable[..., Array] = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def distort_radial(points: Array, coefficients: Coefficients) -> Array:
    """(N, 3) points to (N, 2) coordinates. NaN behind the lens, and where its polynomial folds back."""
    still = np.zeros(3)
    coordinates = cv2.projectPoints(points, still, still, np.eye(3), np.array(coefficients))[0].reshape(-1, 2)
    coordinates[np.hypot(points[:, 0], points[:, 1]) >= _widest_slope(coefficients) * points[:, 2]] = np.nan
    return coordinates


def undistort_radial(coordinates: Array, coefficients: Coefficients) -> Array:
    """(N, 2) coordinates to (N, 3) directions. NaN where the lens shows nothing."""
    lens = np.eye(3), np.array(coefficients)
    slopes = _undistort_points(coordinates[None], *lens, R=None, P=None, criteria=_CRITERIA).reshape(-1, 2)
    rays = np.column_stack([slopes, np.ones(len(slopes))])
    converged = np.abs(distort_radial(rays, coefficients) - coordinates).max(axis=1) < 1e-4
    return np.where(converged[:, None], rays, np.nan)


def distort_fisheye(points: Array, coefficients: Coefficients) -> Array:
    """(N, 3) points to (N, 2) coordinates. Unlike OpenCV's, it goes on past 90° from the axis."""
    off_axis = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-12)
    radius = np.interp(np.arctan2(off_axis, points[:, 2]), *_fisheye_curve(coefficients), right=np.nan)
    return np.asarray(points[:, :2] * (radius / off_axis)[:, None])


def undistort_fisheye(coordinates: Array, coefficients: Coefficients) -> Array:
    """(N, 2) coordinates to (N, 3) directions. NaN where the lens shows nothing."""
    angles, radii = _fisheye_curve(coefficients)
    radius = np.maximum(np.hypot(coordinates[:, 0], coordinates[:, 1]), 1e-12)
    angle = np.interp(radius, radii, angles, right=np.nan)
    return np.column_stack([coordinates * (np.sin(angle) / radius)[:, None], np.cos(angle)])


def fisheye_focal(width: int, fov: float, coefficients: Coefficients) -> float:
    """The focal length in pixels at which a fisheye lens sees `fov` degrees across `width` pixels."""
    return float(width / 2 / np.interp(math.radians(fov / 2), *_fisheye_curve(coefficients)))


@lru_cache(maxsize=16)
def _fisheye_curve(coefficients: Coefficients) -> tuple[Array, Array]:
    """Angles from the axis and their radii in focal lengths, for as long as the radius grows."""
    angles = np.linspace(0, math.pi, 8192, endpoint=False)
    radii = angles * np.polynomial.polynomial.polyval(angles**2, (1, *coefficients))
    count = _rising_length(radii)
    return angles[:count], radii[:count]


@lru_cache(maxsize=16)
def _widest_slope(coefficients: Coefficients) -> float:
    """The tangent of the angle from the axis up to which a radial lens's radius grows."""
    k1, k2, _, _, k3, k4, k5, k6 = (*coefficients, 0, 0, 0, 0)[:8]
    slopes = np.tan(np.linspace(0, math.pi / 2, 8192, endpoint=False))
    radii = slopes * np.polyval((k3, k2, k1, 1), slopes**2) / np.polyval((k6, k5, k4, 1), slopes**2)
    return float(slopes[_rising_length(radii) - 1])


def _rising_length(values: Array) -> int:
    return 1 + int(np.argmin(np.append(np.diff(values) > 0, False)))

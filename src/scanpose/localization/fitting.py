"""Robust least squares for a pose, from pixels matched to points of the site."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.kernels import kernel

PARAMETERS = 7
"""A turn about the body's position and a shift, both along the site's axes, and the log of the zoom."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where a body is: a single camera, or a vehicle with a rig. `zoom` corrects a guessed focal length."""

    site_from_body: Pose
    zoom: float = 1.0

    def moved(self, step: Array) -> "Estimate":
        return Estimate(self.site_from_body.perturbed(step), self.zoom * math.exp(step[6]))

    def carrying(self, mount: Pose) -> "Estimate":
        """The estimate of something fixed to the body."""
        return Estimate(self.site_from_body @ mount, self.zoom)

    def zoomed(self, camera: Camera) -> Camera:
        return replace(camera, fx=camera.fx * self.zoom, fy=camera.fy * self.zoom)


class Matches(NamedTuple):
    """What one camera of the body saw."""

    body_from_camera: Pose
    camera: Camera
    points: Array
    """(N, 3) in the site frame"""
    pixels: Array
    """(N, 2)"""
    shapes: Array
    """(N, 3) xx, xy, yy of the matrix that measures each match's error"""
    weights: Array
    """(N,)"""


class Fit(NamedTuple):
    estimate: Estimate
    information: Array
    """(7, 7) the inverse covariance of the parameters, if a match of weight 1 is good to a pixel"""
    errors: list[Array]
    """each camera's (N,) errors in pixels"""


def fit_pose(
    estimate: Estimate,
    matches: Sequence[Matches],
    tolerances: Sequence[float] | Array,
    zoom_spread: float,
    prior: Callable[[Estimate], tuple[Array, Array]] | None = None,
    damping: float = 2.0,
) -> Fit:
    """Take one reweighted step for each tolerance, the error in pixels at which a match starts to fade.

    `zoom_spread` is the deviation of the log of the zoom around 1; at 0 the focal length stays as it is.
    `prior` gives a (N, 7) Jacobian and (N,) residuals, in deviations. `damping`, in 1 / m², keeps
    directions that the matches leave open from running away. The errors are those before the last step.
    """
    brake = damping * np.diag([10.0, 10, 10, 1, 1, 1, 10])
    for tolerance in tolerances:
        information, gradient, errors = _linearise(estimate, matches, tolerance, zoom_spread)
        if prior:
            jacobian, residuals = prior(estimate)
            information += jacobian.T @ jacobian
            gradient += jacobian.T @ residuals
        step = np.linalg.solve(information + brake, gradient)
        step[6] = min(max(step[6], -0.2), 0.2) if zoom_spread else 0
        estimate = estimate.moved(step)
    return Fit(estimate, information, errors)


def _linearise(
    estimate: Estimate, matches: Sequence[Matches], tolerance: float, zoom_spread: float
) -> tuple[Array, Array, list[Array]]:
    information, gradient = np.zeros((PARAMETERS, PARAMETERS)), np.zeros(PARAMETERS)
    information[6, 6] = 1 / max(zoom_spread, 1e-6) ** 2
    gradient[6] = -math.log(estimate.zoom) * information[6, 6]
    errors = []
    for body_from_camera, camera, *observed in matches:
        site_from_camera = estimate.site_from_body @ body_from_camera
        lens = camera.fx * estimate.zoom, camera.fy * estimate.zoom, float(camera.cx), float(camera.cy)
        frames = site_from_camera.rotation, site_from_camera.position, estimate.site_from_body.position
        errors.append(_accumulate(frames, lens, tuple(observed), float(tolerance), information, gradient))
    return information, gradient, errors


@kernel
def _accumulate(
    frames: tuple[Array, Array, Array],
    lens: tuple[float, float, float, float],
    observed: tuple[Array, ...],
    tolerance: float,
    information: Array,
    gradient: Array,
) -> Array:
    """Add one camera's matches to the normal equations, weighted as Geman and McClure's loss asks."""
    (axes, eye, pivot), (fx, fy, cx, cy), (points, pixels, shapes, weights) = frames, lens, observed
    errors, jacobian = np.full(len(points), np.inf), np.empty((2, PARAMETERS))
    for match in range(len(points)):
        x = y = z = 0.0
        for axis in range(3):
            offset = points[match, axis] - eye[axis]
            x, y, z = x + offset * axes[axis, 0], y + offset * axes[axis, 1], z + offset * axes[axis, 2]
        if z < 0.05:
            continue
        x, y = x / z, y / z
        across, down = pixels[match, 0] - fx * x - cx, pixels[match, 1] - fy * y - cy
        xx, xy, yy = shapes[match, 0], shapes[match, 1], shapes[match, 2]
        squared = max(xx * across * across + 2 * xy * across * down + yy * down * down, 0.0)
        errors[match] = math.sqrt(squared)
        weight = weights[match] / (1 + squared / tolerance**2) ** 2

        for axis in range(3):
            jacobian[0, 3 + axis] = fx / z * (x * axes[axis, 2] - axes[axis, 0])
            jacobian[1, 3 + axis] = fy / z * (y * axes[axis, 2] - axes[axis, 1])
        for axis in range(3):
            following, last = (axis + 1) % 3, (axis + 2) % 3
            for row in range(2):
                jacobian[row, axis] = (points[match, following] - pivot[following]) * jacobian[row, 3 + last]
                jacobian[row, axis] -= (points[match, last] - pivot[last]) * jacobian[row, 3 + following]
        jacobian[0, 6], jacobian[1, 6] = fx * x, fy * y
        for row in range(PARAMETERS):
            along_x = weight * (xx * jacobian[0, row] + xy * jacobian[1, row])
            along_y = weight * (xy * jacobian[0, row] + yy * jacobian[1, row])
            gradient[row] += along_x * across + along_y * down
            for column in range(PARAMETERS):
                information[row, column] += along_x * jacobian[0, column] + along_y * jacobian[1, column]
    return errors

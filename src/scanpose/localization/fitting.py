"""Robust least squares for a pose, from pixels matched to points of the site."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.runtime.kernels import kernel

PARAMETERS = 9
"""A turn about the body and a shift, both along the site's axes; the log of the zoom; the decentring."""
Spreads = tuple[float, float]
"""The deviations of the last two. At 0, they stay as they are."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where a body is: a single camera, or a vehicle with a rig. The rest corrects guessed intrinsics."""

    site_from_body: Pose
    zoom: float = 1.0
    decentring: tuple[float, float] = (0.0, 0.0)
    """of the principal point, in guessed focal lengths"""

    def moved(self, step: Array) -> "Estimate":
        """After a step in the nine parameters."""
        across, down = (self.decentring + self.zoom * step[7:]).tolist()
        return Estimate(self.site_from_body.perturbed(step), self.zoom * math.exp(step[6]), (across, down))

    def carrying(self, mount: Pose) -> "Estimate":
        """The estimate of something fixed to the body."""
        return replace(self, site_from_body=self.site_from_body @ mount)

    def intrinsics(self, camera: Camera) -> tuple[float, float, float, float]:
        """The corrected fx, fy, cx and cy."""
        cx, cy = camera.cx + camera.fx * self.decentring[0], camera.cy + camera.fy * self.decentring[1]
        return float(camera.fx * self.zoom), float(camera.fy * self.zoom), float(cx), float(cy)

    def corrected(self, camera: Camera) -> Camera:
        """The camera with the corrected intrinsics."""
        return Camera(camera.width, camera.height, *self.intrinsics(camera), camera.lens, camera.distortion)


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
    """(9, 9) the inverse covariance of the parameters, if a match of weight 1 is good to a pixel"""
    errors: list[Array]
    """each camera's (N,) errors in pixels"""


def fit_pose(
    estimate: Estimate,
    matches: Sequence[Matches],
    tolerances: Sequence[float] | Array,
    spreads: Spreads,
    prior: Callable[[Estimate], tuple[Array, Array]] | None = None,
    damping: float = 2.0,
    trust: float = 1.0,
) -> Fit:
    """Take one reweighted step for each tolerance, the error in pixels at which a match starts to fade.

    `trust` scales the `spreads`, for matches whose weights overrate them.
    `prior` gives a (N, 9) Jacobian and (N,) residuals, in deviations. `damping`, in 1 / m², keeps
    directions that the matches leave open from running away. The errors are those before the last step.
    """
    brake = damping * np.diag([10.0, 10, 10, 1, 1, 1, 10, 10, 10])
    for tolerance in tolerances:
        information, gradient, errors = _linearise(estimate, matches, tolerance, spreads, trust)
        if prior:
            jacobian, residuals = prior(estimate)
            information += jacobian.T @ jacobian
            gradient += jacobian.T @ residuals
        step = np.linalg.solve(information + brake, gradient)
        step[6:] = step[6:].clip(-0.2, 0.2) * (np.take(spreads, (0, 1, 1)) > 0)
        estimate = estimate.moved(step)
    return Fit(estimate, information, errors)


def _linearise(
    estimate: Estimate, matches: Sequence[Matches], tolerance: float, spreads: Spreads, trust: float
) -> tuple[Array, Array, list[Array]]:
    information, gradient = np.zeros((PARAMETERS, PARAMETERS)), np.zeros(PARAMETERS)
    offsets = math.log(estimate.zoom), *np.divide(estimate.decentring, estimate.zoom)
    for row, offset, spread in zip((6, 7, 8), offsets, (spreads[0], spreads[1], spreads[1]), strict=True):
        # The prior has heavy tails: a guess that is off at all may be far off.
        information[row, row] = 1 / (trust * math.hypot(spread, offset)) ** 2 if spread else 1e12
        gradient[row] = -offset * information[row, row]
    errors = []
    for body_from_camera, camera, *observed in matches:
        site_from_camera = estimate.site_from_body @ body_from_camera
        lens = estimate.intrinsics(camera)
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
    errors, jacobian = np.full(len(points), np.inf), np.zeros((2, PARAMETERS))
    jacobian[0, 7], jacobian[1, 8] = fx, fy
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

"""A Kalman filter of a body's pose, which moves at a steady velocity or as its wheels say."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from scanpose.geometry import Array, Pose
from scanpose.localization.alignment import error_radius

_ACCELERATION = np.repeat([1.5, 0.7], 3) ** 2
"""How much the variance of the turning rate (rad/s) and of the velocity (m/s) grows in a second."""
_FIRST_VELOCITY = np.repeat([1.0, 1.0], 3) ** 2
_SLIP_A_METRE, _DRIFT_A_METRE, _SLIP_A_RADIAN = 0.05**2, 0.02**2, 0.05**2
_SWAY = 0.02**2
"""Variance a second of what wheels do not measure, such as a swaying mast."""


@dataclass(frozen=True, eq=False)
class KalmanState:
    """Turns and shifts are along the site's axes, in that order."""

    pose: Pose
    velocity: Array
    """(6,)"""
    covariance: Array
    """(12, 12) of the pose and the velocity"""

    @classmethod
    def starting_at(cls, pose: Pose, covariance: Array) -> KalmanState:
        full = np.diag(np.tile(_FIRST_VELOCITY, 2))
        full[:6, :6] = covariance
        return cls(pose, np.zeros(6), full)

    @property
    def error_m(self) -> float:
        return error_radius(self.covariance)

    def predict(self, seconds: float) -> KalmanState:
        transition = np.kron([[1, seconds], [0, 1]], np.eye(6))
        noise = np.kron([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]], np.diag(_ACCELERATION))
        covariance = transition @ self.covariance @ transition.T + noise
        return KalmanState(self.pose.perturbed(seconds * self.velocity), self.velocity, covariance)

    def predict_from_odometry(self, step: Pose, forward: Array, seconds: float) -> KalmanState:
        """Move by a planar step, given in a level frame whose x axis is the body's `forward` axis."""
        ahead = self.pose.rotation @ forward
        heading = Pose.from_z_rotation(self.pose.position, math.degrees(math.atan2(ahead[1], ahead[0])))
        pose = heading @ step @ heading.inverse() @ self.pose
        change = _difference(pose, self.pose)
        turn, distance = abs(change[2]), float(np.linalg.norm(change[3:]))
        # An error of heading becomes one of position as the vehicle goes on.
        transition = np.eye(6)
        transition[3:5, 2] = -change[4], change[3]
        noise = np.full(6, _SWAY * seconds)
        noise[2] += _DRIFT_A_METRE * distance + _SLIP_A_RADIAN * turn
        noise[3:5] += _SLIP_A_METRE * distance
        covariance = transition @ self.covariance[:6, :6] @ transition.T + np.diag(noise)
        velocity = change / max(seconds, 1e-3)
        return KalmanState(pose, velocity, KalmanState.starting_at(pose, covariance).covariance)

    def could_reach(self, pose: Pose, covariance: Array) -> bool:
        """Whether a measured pose is this body's. The bounds are wide: they only tell places apart."""
        spread = self.covariance[:6, :6] + covariance
        turn = 0.3 + 3 * math.sqrt(np.trace(spread[:3, :3]))
        near = pose.distance_to(self.pose) < 0.3 + 1.5 * error_radius(spread)
        return near and math.radians(pose.angle_to(self.pose)) < turn

    def updated(self, pose: Pose, covariance: Array) -> KalmanState:
        gain = np.linalg.solve(self.covariance[:6, :6] + covariance, self.covariance[:6]).T
        change, left = gain @ _difference(pose, self.pose), self.covariance - gain @ self.covariance[:6]
        return KalmanState(self.pose.perturbed(change[:6]), self.velocity + change[6:], (left + left.T) / 2)


def _difference(pose: Pose, origin: Pose) -> Array:
    turn = Rotation.from_matrix(pose.rotation @ origin.rotation.T).as_rotvec()
    return np.concatenate([turn, pose.position - origin.position])

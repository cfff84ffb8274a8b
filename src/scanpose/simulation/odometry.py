"""Wheel odometry, with the errors that wheels make."""

import numpy as np

from scanpose.geometry import Array

_SCALE, _DRIFT_A_METRE = 0.01, 0.002
"""Deviations of errors that last a whole run: of lengths and turns, and in radians."""
_SLIP, _YAW_SLIP = 0.015, 0.004
"""Deviations after one metre or radian."""


def measure_odometry(states: Array, walks: Array, strength: float, seed: int) -> Array:
    """Return what wheels read, from zero, for (N, 3) true x, y and yaw in radians. They miss jumps."""
    random = np.random.default_rng([seed, 14])
    length_error, turn_error, drift = strength * random.normal(0, (_SCALE, _SCALE, _DRIFT_A_METRE))
    places, yaws = states[:, 0] + 1j * states[:, 1], np.unwrap(states[:, 2])
    joined = np.diff(walks) == 0
    steps, turns = np.diff(places) * np.exp(-1j * yaws[:-1]) * joined, np.diff(yaws) * joined
    lengths, noise = np.abs(steps), strength * random.normal(size=(len(steps), 3))
    steps = steps * (1 + length_error) + _SLIP * np.sqrt(lengths) * (noise[:, 0] + 0.3j * noise[:, 1])
    yaw_slip = _YAW_SLIP * np.sqrt(lengths + abs(turns)) * noise[:, 2]
    turns = turns * (1 + turn_error) + drift * lengths + yaw_slip
    yaws = np.append(0, turns.cumsum())
    places = np.append(0, (steps * np.exp(1j * yaws[:-1])).cumsum())
    return np.column_stack([places.real, places.imag, yaws])

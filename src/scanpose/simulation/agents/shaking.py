"""Head bob and vibration: motion too quick for a frame rate to follow, which still blurs a frame."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from scanpose.geometry import Array, Pose

# Amplitudes and hertz of turns (radians) and shifts (metres) about and along the camera's x, y and z.
HEAD_BOB = np.array([[0.010, 0.008, 0.012, 0.015, 0.022, 0.005], [1.8, 0.9, 0.9, 0.9, 1.8, 1.8]])
VIBRATION = np.array([[0.004, 0.0015, 0.005, 0.002, 0.003, 0.002], [7.3, 11.1, 4.1, 5.7, 9.2, 6.4]])
_AT_REST = 0.08


@dataclass(frozen=True, eq=False)
class ShakenPose(Pose):
    """A pose with its `steady` one, and the (6,) `tremor`: a turn and shift a second in the site's axes."""

    steady: Pose
    tremor: Array


def shake(
    poses: Iterable[Pose], waves: Array, strength: float, speed: float, fps: float, random: Generator
) -> Iterator[Pose]:
    """Add `HEAD_BOB` or `VIBRATION` to poses. The full `strength` is reached at that `speed`."""
    if not strength:
        yield from poses
        return
    random = random.spawn(1)[0]  # so that the way is the same at any strength
    rates, phases = math.tau * waves[1] * random.uniform(0.9, 1.1), random.uniform(0, math.tau, 6)
    last = None
    for frame, pose in enumerate(poses):
        pace = min(pose.distance_to(last or pose) * fps / speed, 1)
        amplitudes, angles = waves[0] * (strength * max(pace, _AT_REST)), rates * (frame / fps) + phases
        offset, change = amplitudes * np.sin(angles), amplitudes * rates * np.cos(angles)
        rotation = pose.rotation @ cv2.Rodrigues(offset[:3])[0]
        tremor = change.reshape(2, 3) @ pose.rotation.T
        yield ShakenPose(rotation, pose.apply(offset[3:]), pose, tremor.ravel())
        last = pose

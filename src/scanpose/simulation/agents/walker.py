"""A person's body and head, moved frame by frame within limits of speed and acceleration."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scanpose.geometry import Array, Pose
from scanpose.geometry.arrays import wrapped

ACCELERATION = 1.5  # m/s²
YAW_RATE, PITCH_RATE = 75.0, 45.0  # °/s
TURN_ACCELERATION = 250.0  # °/s²
TURN_LAG = 0.35  # seconds
GLANCE_YAW, GLANCE_PITCH, RESTING_PITCH = 45.0, 14.0, -4.0  # degrees
LOOK_AHEAD, NOTICE_DISTANCE = 0.6, 1.0  # metres
PAUSE_SECONDS = 2.0


def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _bearing(direction: Array) -> tuple[float, float]:
    """Yaw and pitch."""
    x, y, z = direction
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))


@dataclass
class _Joint:
    """An angle that eases towards its aim."""

    angle: float
    top_rate: float
    rate: float = 0.0

    def turn(self, aim: float, seconds: float) -> bool:
        """Move for one frame. Returns whether it has arrived."""
        error = wrapped(aim - self.angle)
        if abs(error) < 10 * seconds and abs(error / seconds - self.rate) <= TURN_ACCELERATION * seconds:
            self.angle, self.rate = aim, error / seconds
            return True
        wanted = _clamp(error / max(TURN_LAG, seconds), self.top_rate)
        self.rate += _clamp(wanted - self.rate, TURN_ACCELERATION * seconds)
        self.angle += self.rate * seconds
        return False


class Walker:
    """Yields a pose for each frame of what it is told to do, always going on from the last."""

    def __init__(self, eye: Array, speed: float, fps: float, random: np.random.Generator) -> None:
        self._eye, self._top_speed, self._seconds = eye, speed, 1 / fps
        self._heading = random.uniform(-180, 180)
        self._yaw, self._pitch = _Joint(self._heading, YAW_RATE), _Joint(RESTING_PITCH, PITCH_RATE)
        self._time = 0.0
        # Two slow waves for each angle, whose sum does not repeat.
        self._periods = random.uniform((7, 3.5, 8, 4), (11, 5, 13, 6)).tolist()
        self._phases = random.uniform(0, 2 * math.pi, 4).tolist()

    def walk(self, path: Array, towards: Array | None = None) -> Iterator[Pose]:
        """Follow (N, 3) eye positions, looking around, and turn `towards` a point near the end.

        The last frame is exactly at the path's end.
        """
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
        x, y, z = np.ascontiguousarray(path.T)

        def at(distance: float) -> Array:
            return np.array([np.interp(distance, along, axis) for axis in (x, y, z)])

        length, done, speed = float(along[-1]), 0.0, 0.0
        gain = ACCELERATION * self._seconds
        while done < length:
            ahead = at(done + LOOK_AHEAD) - self._eye
            self._heading, slope = _bearing(ahead)
            if towards is not None and length - done < NOTICE_DISTANCE:
                aim, pace = _bearing(towards - self._eye), 1.0
            else:
                aim = self._glance(slope)
                # People turn before they set off, and slow down on stairs.
                askew = abs(wrapped(self._heading - self._yaw.angle))
                pace = min(max((150 - askew) / 75, 0), 1) * max(1 - abs(slope) / 80, 0.4)
            braking = math.sqrt(gain**2 / 4 + 2 * ACCELERATION * (length - done)) - gain / 2
            speed = min(speed + _clamp(pace * self._top_speed - speed, gain), max(braking, gain))
            done = min(done + speed * self._seconds, length)
            self._eye = at(done)
            yield self._frame(*aim)[0]

    def look_at(self, target: Array, seconds: float) -> Iterator[Pose]:
        """Stand, bring a point to the centre of the image, and keep it there for that long."""
        remaining = max(1, round(seconds / self._seconds))
        while remaining:
            pose, arrived = self._frame(*_bearing(target - self._eye))
            remaining -= arrived
            yield pose

    def look_around(self) -> Iterator[Pose]:
        for _ in range(max(1, round(PAUSE_SECONDS / self._seconds))):
            yield self._frame(*self._glance(0))[0]

    def stand(self) -> Pose:
        return Pose.from_angles(self._eye, self._yaw.angle, self._pitch.angle)

    def _glance(self, slope: float) -> tuple[float, float]:
        a, b, c, d = (
            math.sin(2 * math.pi * self._time / period + phase)
            for period, phase in zip(self._periods, self._phases, strict=True)
        )
        yaw = self._heading + GLANCE_YAW * (0.7 * a + 0.3 * b)
        return yaw, RESTING_PITCH + slope / 2 + GLANCE_PITCH * (0.7 * c + 0.3 * d)

    def _frame(self, yaw: float, pitch: float) -> tuple[Pose, bool]:
        self._time += self._seconds
        arrived = self._yaw.turn(yaw, self._seconds) & self._pitch.turn(pitch, self._seconds)
        return self.stand(), arrived

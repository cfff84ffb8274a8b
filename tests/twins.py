"""A hall with two identical rooms off it, and a camera that is worse than the renderer."""

import itertools

import cv2
import numpy as np
from buildings import room

from scanpose.geometry import Camera, Mesh, Pose
from scanpose.sites import Exhibit, Labels

CAMERA = Camera.from_fov(fov=65)
APART = 4.2
"""How far east of the first room its twin lies."""
LABELS = Labels(
    rooms=[room("hall", 0, 8.2, -4, 0), room("west", 0, 4, 0, 4), room("east", APART, 8.2, 0, 4)],
    exhibits=[Exhibit(id="mural", center=(4, -4, 1.5), size=(2, 0.1, 1.5))],
)


def mural(seed, width, height):
    rng = np.random.default_rng(seed)
    size = round(width * 160), round(height * 160)
    image = cv2.resize(rng.integers(60, 220, (3, 4, 3), np.uint8), size)
    for _ in range(round(14 * width * height)):
        corners = rng.uniform(0, size) + rng.normal(0, rng.uniform(8, 35), (rng.integers(3, 6), 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return cv2.imencode(".jpg", image)[1].tobytes()


def painted(seed, origin, across, up):
    uvs = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    texture = None if seed is None else mural(seed, np.linalg.norm(across), np.linalg.norm(up))
    vertices = origin + uvs @ np.array([across, up], float)
    return Mesh.from_arrays(vertices, [[0, 1, 2], [0, 2, 3]], (230, 230, 230), uvs, texture)


def walls(seed, corners):
    return [
        painted(seed + side, (*start, 0), (*np.subtract(end, start), 0), (0, 0, 2.8))
        for side, (start, end) in enumerate(itertools.pairwise(corners))
    ]


def building(seed=0):
    """The rooms' doorways are at x = 1.5 to 2.5, and `APART` further east. The ceiling is blank."""
    parts = walls(seed + 10, [(1.5, 0), (0, 0), (0, -4), (8.2, -4), (8.2, 0), (APART + 2.5, 0)])
    parts += walls(seed + 20, [(2.5, 0), (APART + 1.5, 0)])
    parts += [painted(seed + 30, (0, -4, 0), (8.2, 0, 0), (0, 4, 0))]
    parts += [painted(None, (0, -4, 2.8), (8.2, 0, 0), (0, 8, 0))]
    outline = np.array([(1.5, 0), (1.5, 0.2), (0, 0.2), (0, 4), (4, 4), (4, 0.2), (2.5, 0.2), (2.5, 0)])
    for x in (0, APART):
        parts += [
            *walls(seed + 40, outline + np.array([x, 0])),
            painted(seed + 60, (x, 0, 0), (4, 0, 0), (0, 4, 0)),
        ]
    return Mesh.join(parts)


def photograph(renderer, pose, camera=CAMERA):
    """With other light, blur and noise."""
    sharp = renderer.render(pose, camera).colour / 255
    lit = cv2.GaussianBlur(sharp, (0, 0), 0.9) ** 1.2 * (215, 200, 180)
    return (lit + np.random.default_rng(0).normal(8, 3, lit.shape)).clip(0, 255).astype(np.uint8)


def in_hall(step=0):
    """A walk east, looking at the south wall."""
    return Pose.from_angles((2 + 0.1 * step, -1.5, 1.5), yaw=-70 - step, pitch=-8, roll=2)


def assert_at(location, pose, metres=0.03, status="ok"):
    assert location.status == status
    assert location.pose.distance_to(pose) < metres
    assert location.pose.angle_to(pose) < 30 * metres

"""Other poses from which the site looks as it does from a verified one."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization import thresholds
from scanpose.localization.alignment import Alignment
from scanpose.localization.corners import Corners
from scanpose.localization.guesses import strongest
from scanpose.localization.landmarks import LOGIT_SCALE
from scanpose.localization.maps import Map
from scanpose.localization.planes import Plane, agreeing_area
from scanpose.localization.query import Query, to_grey
from scanpose.localization.thumbnails import Thumbnails
from scanpose.rendering import Renderer

_VOTES, _POINTS = 400, 64


def repeated_poses(
    site_map: Map, renderer: Renderer, queries: Sequence[Query], best: Alignment
) -> list[Pose]:
    """Poses that see a copy of what agreed at a verified one, and look much like the photo. Likest first."""
    query = best.main_view(queries)
    mount, camera = query.body_from_camera, best.estimate.corrected(query.camera_at(1))
    frame = renderer.render(best.pose @ mount, camera, mask=False)
    area = agreeing_area(best.agreeing_pixels(query, camera), frame.depth.shape, 13)
    seen = Corners.seen_in(frame, best.pose @ mount, camera, area)
    moved = (move @ best.pose for move in site_map.corners.repeats_of(seen, thresholds.REPEATS))
    poses = [pose for pose in moved if not is_near(pose, best.pose, thresholds.LOOK_ALIKE_DISTANCE)]
    if not poses:
        return []
    thumbnails = Thumbnails(renderer, query, thresholds.CALIBRATED)
    own, *scores = (
        thumbnails.score(replace(best.estimate, site_from_body=pose @ mount)).score
        for pose in [best.pose, *poses]
    )
    return [poses[row] for row in np.argsort(scores)[::-1] if scores[row] > thresholds.ALIKE_THUMBNAIL * own]


def is_near(pose: Pose, other: Pose, metres: float) -> bool:
    """Within so many metres, and 50° for each."""
    return pose.distance_to(other) < metres and pose.angle_to(other) < 50 * metres


def look_alike_poses(
    site_map: Map, renderer: Renderer, queries: Sequence[Query], alignment: Alignment
) -> list[Pose]:
    """Poses elsewhere from which the site looks roughly as it does from a verified one, the likest first."""
    query = alignment.main_view(queries)
    probe = query.camera.resized(32, 24)

    def glimpse(site_from_body: Pose) -> tuple[Array, Array]:
        frame = renderer.for_thumbnails.render(site_from_body @ query.body_from_camera, probe, mask=False)
        colour = cv2.resize(frame.colour, (8, 6), interpolation=cv2.INTER_AREA)
        return np.log(colour + 20.0), np.log(frame.depth + 0.1)

    # A pose that agrees only in part may differ a good deal from the true one.
    is_partial = thresholds.AGREEMENT_AMONG_REPEATS <= alignment.agreement < thresholds.LOCKED_AGREEMENT
    slack = 2 if is_partial else 1
    (colour, depth), alike = glimpse(alignment.pose), []
    for move in _repeats(site_map, alignment.agreeing)[: thresholds.GLIMPSES]:
        other_colour, other_depth = glimpse(pose := move @ alignment.pose)
        difference = np.abs(other_colour - colour).mean()
        reshaped = np.median(np.abs(other_depth - depth))
        if difference < slack * thresholds.ALIKE_COLOUR and reshaped < slack * thresholds.ALIKE_DEPTH:
            alike.append((difference, pose))
    poses = [pose for _, pose in sorted(alike, key=lambda pair: pair[0])]
    if alignment.plane:
        eye = alignment.pose.apply(query.body_from_camera.position)
        shifts = _periods(renderer, alignment.plane, eye)
        poses = [Pose(alignment.pose.rotation, alignment.pose.position + shift) for shift in shifts] + poses
    return poses


def _periods(renderer: Renderer, plane: Plane, eye: Array) -> list[Array]:
    """Up to two (3,) shifts along a plane that leave its pattern as it is, by autocorrelation."""
    facing, distance = plane.seen_square_on(eye)
    camera = Camera.from_fov(128, 128, 120)
    grey = to_grey(renderer.render(facing, camera, mask=False).colour)
    pattern = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 6)
    scores = cv2.matchTemplate(pattern, pattern[48:80, 48:80], cv2.TM_CCOEFF_NORMED)
    is_peak = (scores == cv2.dilate(scores, np.ones((7, 7)))) & (scores > thresholds.PATTERN_CORRELATION)
    peaks = np.argwhere(is_peak)[np.argsort(-scores[is_peak])]
    shifts = (peaks[:, ::-1] - 48) * distance / camera.fx @ facing.rotation[:, :2].T
    return list(shifts[np.linalg.norm(shifts, axis=1) > thresholds.LOOK_ALIKE_DISTANCE][:2])


def _repeats(site_map: Map, points: Array) -> list[Pose]:
    """The shifts and quarter turns that carry (N, 3) points onto similar ones, the likeliest first.

    Building a map gives like descriptors to landmarks that look alike, even if they are no copies.
    """
    points = points[:: 1 + len(points) // _POINTS]
    if not len(points):
        return []
    landmarks, middle = site_map.landmarks, points.mean(axis=0)
    found, cosines = landmarks.search(site_map.descriptors_near(points), 24)
    elsewhere = (
        np.linalg.norm(landmarks.positions[found] - points[:, None], axis=2) > thresholds.LOOK_ALIKE_DISTANCE
    )
    odds = elsewhere * np.exp(LOGIT_SCALE / 2 * (cosines - thresholds.UNKNOWN_COSINE))
    probabilities = odds / (1 + odds.sum(axis=1, keepdims=True))
    rows, ranks = strongest(probabilities, _VOTES)
    moves = []
    for degrees in 0, 90, 180, 270:
        turn = Pose.from_z_rotation((0, 0, 0), degrees) @ Pose(np.eye(3), -middle)
        shifts = landmarks.positions[found[rows, ranks]] - turn.apply(points[rows])
        for shares in itertools.islice(_peaks(shifts, probabilities[rows, ranks]), thresholds.GLIMPSES // 2):
            move = Pose(np.eye(3), np.average(shifts, axis=0, weights=shares)) @ turn
            moves.append((shares.sum(), move))
    return [move for _, move in sorted(moves, key=lambda pair: -pair[0])]


def _peaks(votes: Array, weights: Array) -> Iterator[Array]:
    """For one peak of (N, 3) votes after another, the (N,) weight that each vote gives to it."""
    closeness = np.exp(
        cdist(votes, votes, "sqeuclidean").astype(np.float32) / (-2 * thresholds.VOTE_RADIUS**2)
    )
    weights = weights.astype(np.float32)
    while True:
        peak = closeness[np.vecdot(closeness, weights).argmax()]
        yield peak * weights + 1e-12
        weights = weights * (1 - peak)

"""Poses that rest on what says little of the camera's place: a floor, a picture, a window or a few edges."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization import reasons, thresholds
from scanpose.localization.alignment import Alignment
from scanpose.localization.planes import Plane, agreeing_area, is_calm
from scanpose.localization.query import Query, to_grey
from scanpose.localization.space import distance_ahead
from scanpose.sites import Site

_Picture = Callable[[Array], Array]
"""Tells which of (N, 3) points lie on it."""
_PROBE_SIDE = 80
_WALL_PIXELS, _WALL_PIXEL_M = 96, 0.035
"""The view of a wall in which a picture is looked for: 3.4 m across."""
_STOREY = 2.5
_SKY, _DIM_SKY = 180, 0.85
"""Each colour of a painted sky is above this grey level or, in a dim scan, above this share of its white."""
_FRAME_SHADE = 0.65
"""A window's frame has under this share of the view's grey level."""


def doubt(
    site: Site, queries: Sequence[Query], alignment: Alignment, rivals: Sequence[Alignment]
) -> str | None:
    """Why a verified pose that has beaten its `rivals` still needs a track or a prior, if it does."""
    plane, agreement = alignment.plane, alignment.agreement
    is_contested = len(rivals) > 1 and rivals[0].agreement > thresholds.PATTERN_RIVAL * agreement
    if is_contested and (plane or agreement < thresholds.LOCKED_AGREEMENT):
        return reasons.LOOK_ALIKES
    is_close = alignment.depth < thresholds.CLOSE_UP_M
    if agreement < (thresholds.AGREEMENT_IN_A_CLOSE_UP if is_close else thresholds.MIN_AGREEMENT):
        return reasons.FEW_EDGES
    query = alignment.main_view(queries)
    pose = alignment.pose @ query.body_from_camera
    if _is_only_low(alignment, pose):
        return reasons.ONLY_FLOOR
    if not plane:
        return None
    if abs(plane.normal[2]) > 0.95:
        return reasons.ONLY_FLOOR if _is_any_floor(plane, pose, alignment.agreement, bool(rivals)) else None
    if not plane.is_upright:
        return None
    photo, camera = query.scaled(_PROBE_SIDE)
    camera = alignment.estimate.corrected(camera)
    frame = site.renderer.render(pose, camera)
    agreeing = alignment.agreeing_pixels(query, camera)
    if len(agreeing) and _is_window_view(photo, frame.colour, agreeing) and _is_outer_wall(site, plane, pose):
        return reasons.WINDOW
    if not plane.could_be_a_picture:
        return None
    pictures = itertools.chain(_labelled_pictures(site, frame.mask), _unlabelled_pictures(site, plane, pose))
    rest_differs = agreement < thresholds.LOCKED_AGREEMENT
    most = thresholds.MOSTLY_PICTURE if rest_differs else thresholds.SHARE_ON_PLANE
    return reasons.MOVABLE if any(holds(alignment.agreeing).mean() > most for holds in pictures) else None


def _is_only_low(alignment: Alignment, pose: Pose) -> bool:
    """Whether a lowered camera agrees weakly, on nothing but floor and skirting, which run through rooms."""
    is_weak = alignment.agreement < min(thresholds.AGREEMENTS_ON_A_FLOOR)
    is_low = alignment.agreeing[:, 2] < pose.position[2] - thresholds.FLOOR_BELOW_CAMERA / 2
    is_lowered = pose.rotation[2, 2] < -math.sin(math.radians(thresholds.LOWERED_DEGREES))
    return bool(is_weak and is_lowered and is_low.mean() > thresholds.SHARE_ON_PLANE)


def _is_any_floor(plane: Plane, pose: Pose, agreement: float, has_rivals: bool) -> bool:
    """Whether a level plane is a floor, which agrees no better than its pattern might anywhere."""
    is_near = math.dist(pose.position, plane.centre) < thresholds.FLOOR_PATTERN_REACH
    is_below = pose.position[2] - plane.centre[2] > thresholds.FLOOR_BELOW_CAMERA
    needed = np.interp(plane.share, (0.92, 0.97), thresholds.AGREEMENTS_ON_A_FLOOR)
    return bool(is_below and agreement < needed and (has_rivals or is_near))


def _is_window_view(photo: Array, colour: Array, agreeing: Array) -> bool:
    """Whether a daylit view agrees at (N, 2) pixels of a render, and no frame around it does.

    A scanner paints the view onto the glass, where it fits only from the place that it was seen from.
    """
    area = agreeing_area(agreeing, colour.shape)
    dimmest = colour.min(axis=2)
    is_sky = (dimmest > min(_SKY, _DIM_SKY * np.quantile(dimmest, 0.99))) & (colour[..., 2] >= colour[..., 0])
    if is_sky[area].mean() < thresholds.SKY_SHARE or is_calm(colour)[area].mean() > 0.5:
        return False
    seen, wanted = (grey / np.median(grey[area] + 1) for grey in map(to_grey, (photo, colour)))
    frames = (wanted > 0) & (wanted < _FRAME_SHADE)
    if frames.mean() < thresholds.FRAME_SHARE:
        return True
    return bool(np.mean(seen[frames] > (1 + _FRAME_SHADE) / 2) > thresholds.MISSING_FRAMES)


def _is_outer_wall(site: Site, plane: Plane, pose: Pose) -> bool:
    """Whether no room was scanned behind it."""
    outwards = plane.normal * np.sign((plane.centre - pose.position) @ plane.normal)
    return distance_ahead(site.renderer, plane.centre + outwards, np.array([0, 0, -1])) > _STOREY


def _labelled_pictures(site: Site, mask: Array) -> Iterator[_Picture]:
    """The exhibits in a view's mask."""
    for value in np.unique(mask[mask > 0]).tolist():
        cuboid = site.exhibits[value - 1].cuboid
        yield replace(cuboid, size=tuple(np.add(cuboid.size, 2 * thresholds.PICTURE_THICKNESS))).contains


def _unlabelled_pictures(site: Site, plane: Plane, pose: Pose) -> Iterator[_Picture]:
    """The plane's rectangles of detail that have bare wall all around them."""
    facing, distance = plane.seen_square_on(pose.position)
    camera = Camera.from_focal(_WALL_PIXELS, _WALL_PIXELS, distance / _WALL_PIXEL_M)
    frame = site.renderer.render(facing, camera, mask=False)
    is_wall = is_calm(frame.colour) & (np.abs(frame.depth - distance) < 2 * thresholds.PICTURE_THICKNESS)

    def holds(low: Array, high: Array, points: Array) -> Array:
        pixels = camera.project(facing.inverse().apply(points))
        return np.asarray(((pixels > low) & (pixels < high)).all(axis=1))

    for outline in cv2.findContours((~is_wall).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        low, high = outline.min(axis=(0, 1)), outline.max(axis=(0, 1))
        is_whole = low.min() > 0 and high.max() < _WALL_PIXELS - 1
        if is_whole and cv2.contourArea(outline, oriented=True) < -0.8 * np.prod(high - low):
            yield partial(holds, low, high)

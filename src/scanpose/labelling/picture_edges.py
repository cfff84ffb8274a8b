"""The outer edge of a picture: an upright rectangle of edges, in colour or in relief, on a calm wall."""

from functools import partial

import cv2
import numpy as np

from scanpose.geometry import Array, Cuboid
from scanpose.labelling.walls import Wall, WallView
from scanpose.rendering import Renderer

WIDEST_BORDER = 0.25
"""Of a frame or a mount, in metres."""
SMALLEST_SIDE = 0.1
DEEPEST_FRAME = 0.25
_LINES = 16
_LEAST_SUPPORT, _LEAST_SCORE = 0.75, 0.95
_GAP, _RING = 3, 4
_MARGIN = 0.01
_OUTWARDS = np.array([-1, -1, 1, 1])


def frame_at(view: WallView, pixel: Array) -> Cuboid | None:
    """The picture that holds a pixel of the view, if there is one."""
    rectangles, scores = _rectangles(view, np.tile(pixel, 2).astype(int) - 2 * _OUTWARDS, None)
    if not len(scores) or scores.max() < _LEAST_SCORE:
        return None
    return _cuboid(view, _outermost(view, rectangles, scores))


def frame_around(renderer: Renderer, wall: Wall, width: float, height: float) -> Cuboid:
    """Return the cuboid of a picture around the wall's origin, grown or shrunk to its frame's edge."""
    reach = 0.35 + 0.25 * max(width, height)
    pixel = max(0.004, (max(width, height) + 2 * reach) / 400)
    view = wall.view(renderer, width + 2 * reach, height + 2 * reach, pixel)
    given = np.tile([view.camera.cx, view.camera.cy], 2) + _OUTWARDS * np.tile([width, height], 2) / 2 / pixel
    inner = np.round(given - _OUTWARDS * 0.08 * np.tile([width, height], 2) / pixel).astype(int)
    rectangles, scores = _rectangles(view, inner, round(reach / pixel))
    found = len(scores) > 0 and scores.max() >= _LEAST_SCORE
    return _cuboid(view, _outermost(view, rectangles, scores) if found else np.round(given).astype(int))


def _outermost(view: WallView, rectangles: Array, scores: Array) -> Array:
    """Return the best rectangle, or its frame if it has one: a white mount is as calm as a wall."""
    best = rectangles[scores.argmax()]
    borders = (rectangles - best) * _OUTWARDS * view.pixel
    even = (borders.min(axis=1) > 0.4 * borders.max(axis=1)) & (borders.max(axis=1) < WIDEST_BORDER)
    # The best one may also mix the frame's outer edge on some sides with its inner edge on the others.
    mixed = (borders.min(axis=1) >= 0) & (borders.max(axis=1) < WIDEST_BORDER / 2)
    mixed &= ((borders > 0.02).sum(axis=1) >= 2) & (scores > scores.max() - 0.05)
    around = np.flatnonzero(mixed | (even & (scores > max(_LEAST_SCORE, scores.max() - 0.25))))
    return np.asarray(rectangles[around[scores[around].argmax()]] if len(around) else best)


def _rectangles(view: WallView, inner: Array, reach: int | None) -> tuple[Array, Array]:
    """(N, 4) left, top, right and bottom of the rectangles around `inner` with four edges, and scores."""
    lab = cv2.cvtColor(cv2.GaussianBlur(view.colour, (3, 3), 0), cv2.COLOR_RGB2LAB).astype(np.float32)
    # In proportion to the light, so that a dim wall's edges count like a bright one's.
    lab[..., 0] = 130 * np.log(lab[..., 0] + 50)
    relief = view.relief
    upright, level = _edges(lab, relief), _edges(lab.transpose(1, 0, 2).copy(), relief.T.copy())
    lines = [
        _likely_lines(edges[0], inner[side], _OUTWARDS[side], inner[1 - side % 2 :: 2], reach, view.pixel)
        for side, edges in enumerate((upright, level) * 2)
    ]
    rectangles = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 4)
    rectangles = rectangles[(rectangles[:, 2:] - rectangles[:, :2]).min(axis=1) * view.pixel >= SMALLEST_SIDE]

    def table(image: Array) -> Array:
        return np.asarray(cv2.integral(np.ascontiguousarray(image, np.float32)))

    def along(
        tables: tuple[Array, Array], side: int, near: int, far: int, ends: tuple[Array, Array] | None = None
    ) -> Array:
        """The mean of an image in a strip, from `near` to `far` pixels outside one side of each rectangle."""
        sums = tables[side % 2]
        start, end = ends or (rectangles[:, 1 - side % 2], rectangles[:, 3 - side % 2])
        start, end = (np.clip(one, 0, len(sums) - 1) for one in (start, end))
        low, high = sorted((near * _OUTWARDS[side], far * _OUTWARDS[side]))
        low, high = (np.clip(rectangles[:, side] + one, 0, sums.shape[1] - 1) for one in (low, high + 1))
        total = sums[end, high] - sums[end, low] - sums[start, high] + sums[start, low]
        return np.asarray((total.T / np.maximum((end - start) * (high - low), 1)).T)

    def sides(image: Array, near: int, far: int) -> Array:
        sums = table(image)
        return np.array([along((sums, sums.swapaxes(0, 1)), side, near, far) for side in range(4)])

    wide = partial(cv2.dilate, kernel=np.ones((1, 3), np.uint8))
    edges = table(wide(upright[0])), table(wide(level[0]))
    for side in range(4):
        rectangles = rectangles[along(edges, side, 0, 0) >= _LEAST_SUPPORT]
    if not len(rectangles):
        return rectangles, np.zeros(0)
    support = np.array([along(edges, side, 0, 0) for side in range(4)])

    # A skirting board, a rail or a door runs on past the corners, and a frame does not.
    overshoot = np.zeros(len(rectangles))
    for side in range(4):
        start, end = rectangles[:, 1 - side % 2], rectangles[:, 3 - side % 2]
        for ends in ((start - 12, start - 4), (end + 4, end + 12)):
            overshoot += along(edges, side, 0, 0, ends) ** 2 / 8
    # The relief steps up at the left and the top of a frame, and down at its right and bottom.
    slopes = [table(wide(image)) for image in (upright[1], level[1], upright[2], level[2])]
    steps = [along((sums, sums), side, 0, 0) for side, sums in enumerate(slopes)]
    ring = _GAP, _GAP + _RING
    changes, border = np.maximum(upright[3], level[3].T), round(WIDEST_BORDER / view.pixel)
    busy, pattern = (sides(changes, *strip).mean(axis=0) for strip in (ring, (border, border + 3 * _RING)))
    colours = sides(lab, *ring)
    uneven = np.linalg.norm(colours - np.median(colours, axis=0), axis=2).mean(axis=0) / 40
    # Beside a crate there is air, and beside a whole wall there are a floor and other walls.
    off_wall = sides((relief < -DEEPEST_FRAME) | (relief > DEEPEST_FRAME), *ring).mean(axis=0)
    bounded = np.clip(relief, -DEEPEST_FRAME, DEEPEST_FRAME)
    sunken = np.clip((sides(bounded, *ring) - sides(bounded, -_GAP - _RING, -_GAP)) / 0.02, 0, 1).mean(axis=0)
    score = support.min(axis=0) + 0.5 * (1 - busy) + 0.6 * np.min(steps, axis=0)
    # On brick or wallpaper the surroundings are busy too, and only the step in colour tells a frame.
    contrast = np.linalg.norm(sides(lab, -_GAP - _RING, -2) - sides(lab, _GAP, _GAP + 3 * _RING), axis=2)
    score += 0.5 * np.minimum(contrast.min(axis=0) / 25, np.minimum(busy, 1.3 * pattern))
    return rectangles, score - overshoot - 0.4 * np.minimum(uneven, 1) - 2 * off_wall - sunken


def _edges(lab: Array, relief: Array) -> tuple[Array, Array, Array, Array]:
    """From 0 to 1: upright edges, steps up and steps down towards the right, and any change at all."""
    slope = partial(cv2.filter2D, ddepth=-1, kernel=np.array([[-1, 0, 1]], np.float32))
    change = slope(lab)
    # Averaging along the edge cancels a painting's own texture.
    straight = cv2.blur(change, (1, 7))
    strength, busy = (np.sqrt(np.einsum("ijk,ijk->ij", one, one)) for one in (straight, change))
    crest = strength >= 0.9 * cv2.dilate(strength, np.ones((1, 3), np.uint8))
    rise = slope(relief)
    up, down = (np.clip(sign * rise / 0.01 - 1, 0, 1) for sign in (1, -1))
    edges = np.maximum(np.clip(strength / 4 - 1, 0, 1) * crest, np.maximum(up, down))
    return edges, up, down, np.clip(busy / 8 - 0.4, 0, 1)


def _likely_lines(
    edges: Array, start: int, outwards: int, between: Array, reach: int | None, pixel: float
) -> Array:
    """The columns from `start` outwards with the longest unbroken edges through the rows `between`."""
    middle = int(between.mean())
    solid = cv2.blur(cv2.dilate(edges, np.ones((1, 3), np.uint8)), (1, 9)) > 0.55
    lengths = sum(np.cumprod(rows, axis=0).sum(axis=0) for rows in (solid[middle:], solid[middle::-1]))
    half = max(round(0.15 / pixel), abs(int(between[1] - between[0])) // 2)
    nearby = edges[max(0, middle - half) : middle + half].mean(axis=0)
    score = nearby * (1 + np.minimum(lengths * pixel, 1.5))
    peaks = np.flatnonzero((score > 0.2) & (score >= np.roll(score, 1)) & (score > np.roll(score, -1)))
    distances = (peaks - start) * outwards
    in_reach = (distances >= 0) & (distances <= (reach or len(score)))
    peaks = peaks[in_reach & (peaks > 2) & (peaks < len(score) - 3)]
    return peaks[np.argsort(-score[peaks])[:_LINES]]


def _cuboid(view: WallView, rectangle: Array) -> Cuboid:
    """Return a rectangle's box. Where the picture stands out, the box and so its mask hold no wall."""
    left, top, right, bottom = np.maximum(rectangle, 0).tolist()
    within = view.relief[top : bottom + 1, left : right + 1]
    within = within[np.abs(within) < DEEPEST_FRAME]
    back, front = np.percentile(within, (3, 99.5)).tolist() if len(within) else (0.0, 0.0)
    inset = rectangle - 2 * _OUTWARDS
    rim = _relief_on(view, inset, 0.5)
    behind = _relief_on(view, rectangle + (_GAP + 1) * _OUTWARDS, 0.7)
    stands_out = min(rim, back) - behind > 0.02
    back = max(behind + 0.012, back - DEEPEST_FRAME) if stands_out else back - 0.025
    margin = _MARGIN + view.pixel if stands_out else view.pixel / 2
    low, high = view.points(rectangle.reshape(2, 2), rim)
    return view.wall.cuboid(np.append(low[:2] - margin, -front - 0.025), np.append(high[:2] + margin, -back))


def _relief_on(view: WallView, rectangle: Array, quantile: float) -> float:
    left, top, right, bottom = np.clip(rectangle, 0, np.tile(view.depth.shape[::-1], 2) - 1).tolist()
    relief = view.relief
    outline = np.append(relief[top:bottom, [left, right]], relief[[top, bottom], left:right])
    outline = outline[np.abs(outline) < DEEPEST_FRAME]
    return float(np.quantile(outline, quantile)) if len(outline) else 0.0

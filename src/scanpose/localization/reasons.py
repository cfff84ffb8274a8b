"""Why a photo has no verified pose, and what to do about it. The words before the colon are stable."""

import statistics
from collections.abc import Sequence

import cv2
import numpy as np

from scanpose.geometry import Array
from scanpose.localization import thresholds
from scanpose.localization.detail import measure_detail
from scanpose.localization.locations import Location
from scanpose.localization.patches import SIDE
from scanpose.localization.query import Query, halve, smooth, to_grey

TOO_DARK = "too dark: turn on a light, or face a brighter part of the room"
TOO_BLURRED = "too blurred: hold the camera still"
LITTLE_DETAIL = "too little detail: step back, or face something with more pattern"
NOT_RECOGNISED = (
    "not recognised: it shows another building, or what the scan lacks. Step back, or face elsewhere"
)
LOOK_ALIKES = "look-alikes: several places look the same. Face another way, or give the room"
ONLY_FLOOR = "look-alikes: only the floor agrees, and its pattern may repeat. Raise the camera"
FEW_EDGES = "look-alikes: only a few edges agree, as they might elsewhere. Step back"
MOVABLE = "movable: only a picture or the like agrees, and it may hang elsewhere now. Step back"
WINDOW = "window: only the view outside agrees, and it looks the same from elsewhere. Face the room"
MIRRORED = "mirrored: the photo has left and right swapped. Turn mirroring off"
WRONG_CAMERA = "camera does not fit: the photo needs a focal length of about {:.0%} of the calibration's"
WRONG_GRAVITY = "gravity does not fit: the photo is tilted {:.0f}° against it. Check its axes, and any mount"
NO_FRAME = "no frame: the pose follows from the motion alone"
NO_TRACK = "no track: no recent frame was located. Send one"
UNREADABLE = "unreadable: the file is damaged, or does not fit its calibration"
REFUSED = "refused: the method gave no pose"


def diagnose(query: Query) -> str:
    """What is most likely wrong with a photo that no pose fits."""
    grey = halve(to_grey(query.colour))
    if np.percentile(grey, 90) < thresholds.DARK_LEVEL:
        return TOO_DARK
    coarse = smooth(halve(halve(grey)))
    if measure_detail(coarse, np.ones_like(coarse), SIDE).mean() < thresholds.MIN_DETAIL:
        return LITTLE_DETAIL
    return TOO_BLURRED if _sharpness(grey) < thresholds.MIN_SHARPNESS else NOT_RECOGNISED


def common_misfit(locations: Sequence[Location]) -> str | None:
    """The reason, if so many of one camera's answers say that it does not fit that the others are wrong."""
    kind = WRONG_CAMERA.partition(":")[0]
    misfits = [one.reason for one in locations if one.reason and one.reason.startswith(kind)]
    located = sum(one.status == "ok" for one in locations)
    enough = max(2, thresholds.MISFITS_AN_ANSWER * located)
    return statistics.mode(misfits) if len(misfits) >= enough else None


def _sharpness(grey: Array) -> float:
    """How much a further blur would flatten the strongest edges, in the direction in which that is least."""
    fine, blurred = smooth(grey), cv2.GaussianBlur(grey, (0, 0), 3)
    ratios = []
    for step in (0, 1), (1, 0), (1, 1), (1, -1):
        slopes = [np.abs(image - np.roll(image, step, (0, 1)))[1:-1, 1:-1] for image in (fine, blurred)]
        ratios.append((np.sum(slopes[0] ** 4) / (np.sum(slopes[1] ** 4) + 1e-6)) ** 0.25)
    return float(min(ratios))

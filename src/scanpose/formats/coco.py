"""Exhibits in an image, and COCO's way of writing them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from scanpose.geometry import Array

LEAST_SIDE, LEAST_SHARE = 20, 0.25
"""An exhibit counts in a score if its box is this many pixels each way, and this share of it is visible."""


class Region(NamedTuple):
    """Some pixels of an image."""

    left: int
    top: int
    pixels: Array
    """(h, w) bool, of its bounding box"""

    @classmethod
    def of(cls, pixels: Array, left: int = 0, top: int = 0) -> "Region | None":
        """The pixels of a uint8 image that are not 0, if there are any."""
        x, y, width, height = cv2.boundingRect(pixels)
        return cls(left + x, top + y, pixels[y : y + height, x : x + width] > 0) if width else None

    def holds(self, x: int, y: int) -> bool:
        left, top, width, height = self.box
        return 0 <= x - left < width and 0 <= y - top < height and bool(self.pixels[y - top, x - left])

    def scaled(self, across: float, down: float) -> "Region":
        """The region in a copy of its image that is enlarged by these factors."""
        left, top, width, height = self.box
        x, right = round(left * across), round((left + width) * across)
        y, bottom = round(top * down), round((top + height) * down)
        return Region(x, y, cv2.resize(self.pixels * np.uint8(255), (right - x, bottom - y)) > 127)

    @property
    def box(self) -> list[int]:
        """Left, top, width and height, counted from the image's corner."""
        return [self.left, self.top, self.pixels.shape[1], self.pixels.shape[0]]

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.pixels.shape[0], self.left : self.left + self.pixels.shape[1]]

    def to_rle(self, width: int, height: int) -> dict[str, Any]:
        """The region as COCO's run-length encoding of a mask of this size."""
        from faster_coco_eval.core import mask as run_lengths

        whole = np.zeros((height, width), np.uint8, order="F")
        whole[self.window] = self.pixels
        return {"size": [height, width], "counts": run_lengths.encode(whole)["counts"].decode()}


def regions(mask: Array) -> Iterator[tuple[int, Region]]:
    """Each exhibit's position in the list of exhibits, and its pixels."""
    if (whole := Region.of((mask > 0).view(np.uint8))) is None:
        return
    part = mask[whole.window]
    # Each value that occurs starts a run somewhere, and there are far fewer runs than pixels.
    for value in np.unique(np.append(part[:, :1], part[:, 1:][part[:, 1:] != part[:, :-1]])).tolist():
        if value and (region := Region.of((part == value).view(np.uint8), whole.left, whole.top)):
            yield value - 1, region


def require_whole_runs(segmentation: Any) -> None:
    """Raise ValueError for runs that do not add up to their image, on which COCO's libraries hang."""
    if not isinstance(segmentation, dict):
        return
    (height, width), runs = segmentation["size"], segmentation["counts"]
    if isinstance(runs, str):
        # Five bits a character, the lowest first. From the fourth on, a run is a step from the last but one.
        words, runs = re.findall(r"[P-o]*[0-O]|.", runs), []
        for word in words:
            run = sum((ord(one) - 48 & 31) << 5 * place for place, one in enumerate(word))
            run -= (ord(word[-1]) - 48 & 16) << 5 * len(word) - 4
            runs.append(run + (runs[-2] if len(runs) > 2 else 0))
    if min(runs) < 0 or sum(runs) != height * width:
        raise ValueError("a mask's runs do not fit its size")


def categories(exhibits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """COCO's categories for a manifest's exhibits. Their ids count from 1, as mask values do."""
    return [
        {"id": number, "name": one["id"], "supercategory": "exhibit", "title": one.get("name", "")}
        for number, one in enumerate(exhibits, 1)
    ]

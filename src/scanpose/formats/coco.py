"""Exhibits in an image, and COCO's way of writing them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval.core import mask as run_lengths
from scipy import ndimage

from scanpose.geometry import Array

LEAST_SIDE, LEAST_SHARE = 20, 0.25
"""An exhibit counts in a score if its box is this many pixels each way, and this share of it is visible."""


class Region(NamedTuple):
    """Some pixels of an image."""

    left: int
    top: int
    pixels: Array
    """(h, w) bool, of its bounding box"""

    @property
    def box(self) -> list[int]:
        """Left, top, width and height, counted from the image's corner."""
        return [self.left, self.top, self.pixels.shape[1], self.pixels.shape[0]]

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.pixels.shape[0], self.left : self.left + self.pixels.shape[1]]

    def to_rle(self, width: int, height: int) -> dict[str, Any]:
        whole = np.zeros((height, width), np.uint8, order="F")
        whole[self.window] = self.pixels
        return {"size": [height, width], "counts": run_lengths.encode(whole)["counts"].decode()}


def regions(mask: Array) -> Iterator[tuple[int, Region]]:
    """Each exhibit's position in the list of exhibits, and its pixels."""
    for index, window in enumerate(ndimage.find_objects(mask) if mask.any() else []):
        if window:
            yield index, Region(window[1].start, window[0].start, mask[window] == index + 1)


def categories(exhibits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Their ids count from 1, as mask values do."""
    return [
        {"id": number, "name": one["id"], "supercategory": "exhibit", "title": one.get("name", "")}
        for number, one in enumerate(exhibits, 1)
    ]

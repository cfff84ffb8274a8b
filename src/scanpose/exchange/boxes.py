"""COCO and YOLO."""

import json
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import yaml

from scanpose.evaluation.annotations import annotations_of
from scanpose.exchange.export_steps import copy_images, each_frame, held_out, new_file
from scanpose.formats.coco import Region, regions
from scanpose.formats.datasets import Dataset
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError


def write_coco(dataset: Dataset, out: Path) -> None:
    _require_exhibits(dataset)
    (out / "annotations.json").write_text(json.dumps(annotations_of(dataset)), encoding="utf-8", newline="\n")
    copy_images(dataset, out / "images")


def write_yolo_boxes(dataset: Dataset, out: Path) -> None:
    def box(region: Region) -> Array:
        corner, size = np.reshape(region.box, (2, 2))
        return np.array([corner + size / 2, size])

    _write_yolo(dataset, out, box)


def write_yolo_segments(dataset: Dataset, out: Path) -> None:
    _write_yolo(dataset, out, _outline)


def _outline(region: Region) -> Array:
    """One polygon. Separate pieces are joined by lines that go there and back, and so enclose nothing."""
    # At twice the size, an outline through pixel centres is a quarter of a pixel from the true edge.
    doubled = region.pixels.repeat(2, axis=0).repeat(2, axis=1).view(np.uint8)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rings = [simple if len(simple := cv2.approxPolyDP(one, 1.2, True)) > 3 else one for one in contours]
    joined = [part for ring in rings[1:] for part in (rings[0][:1], ring, ring[:1])]
    return (np.concatenate([rings[0], *joined])[:, 0] + 0.5) / 2 + (region.left, region.top)


def _write_yolo(dataset: Dataset, out: Path, points_of: Callable[[Region], Array]) -> None:
    _require_exhibits(dataset)

    def label(row: int) -> None:
        mask = dataset.mask(row)
        lines = [
            f"{index} {' '.join(f'{value:.6f}' for value in (points_of(region) / mask.shape[::-1]).flat)}\n"
            for index, region in regions(mask)
        ]
        new_file(out / "labels" / f"{dataset.name(row)}.txt").write_text(
            "".join(lines), encoding="utf-8", newline="\n"
        )

    list(each_frame(dataset, label))
    lines = np.array([f"./images/{name}\n" for name in copy_images(dataset, out / "images")])
    for part, rows in (("train", ~held_out(dataset)), ("val", held_out(dataset))):
        (out / f"{part}.txt").write_text("".join(lines[rows]), encoding="utf-8", newline="\n")
    description = {"train": "train.txt", "val": "val.txt", "names": dict(enumerate(dataset.exhibits))}
    (out / "data.yaml").write_text(
        yaml.safe_dump(description, sort_keys=False), encoding="utf-8", newline="\n"
    )


def _require_exhibits(dataset: Dataset) -> None:
    dataset.require("masks")
    if not dataset.exhibits:
        raise ScanposeError(
            f"{dataset.path} has no exhibits to export. Label some with 'scanpose label', and simulate again."
        )

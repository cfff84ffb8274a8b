"""COCO and YOLO."""

import json
from pathlib import Path

import cv2
import numpy as np
import yaml

from scanpose.evaluation.annotations import annotations_of
from scanpose.exchange.export_steps import copy_images, each_frame, held_out, write_text
from scanpose.formats.coco import Region, regions
from scanpose.formats.datasets import Dataset
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError


def write_coco(dataset: Dataset, out: Path) -> None:
    _require_exhibits(dataset)
    write_text(out / "annotations.json", json.dumps(annotations_of(dataset)))
    copy_images(dataset, out / "images")


def write_yolo(dataset: Dataset, out: Path, segments: bool = False) -> None:
    """Write YOLO's labels as boxes, or as polygons with `segments`."""
    _require_exhibits(dataset)

    def label(row: int) -> None:
        mask, lines = dataset.mask(row), []
        for index, region in regions(mask):
            shares = (_outline(region) if segments else _centre_and_size(region)) / mask.shape[::-1]
            lines.append(f"{index} {' '.join(f'{share:.6f}' for share in shares.flat)}\n")
        write_text(out / "labels" / f"{dataset.name(row)}.txt", "".join(lines))

    list(each_frame(dataset, label))
    lines = np.array([f"./images/{name}\n" for name in copy_images(dataset, out / "images")])
    write_text(out / "train.txt", "".join(lines[~held_out(dataset)]))
    write_text(out / "val.txt", "".join(lines[held_out(dataset)]))
    description = {"train": "train.txt", "val": "val.txt", "names": dict(enumerate(dataset.exhibits))}
    write_text(out / "data.yaml", yaml.safe_dump(description, sort_keys=False))


def _centre_and_size(region: Region) -> Array:
    corner, size = np.reshape(region.box, (2, 2))
    return np.array([corner + size / 2, size])


def _outline(region: Region) -> Array:
    """One polygon. Separate pieces are joined by lines that go there and back, and so enclose nothing."""
    # At twice the size, an outline through pixel centres is a quarter of a pixel from the true edge.
    doubled = region.pixels.repeat(2, axis=0).repeat(2, axis=1).view(np.uint8)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rings = [simple if len(simple := cv2.approxPolyDP(one, 1.2, True)) > 3 else one for one in contours]
    joined = [part for ring in rings[1:] for part in (rings[0][:1], ring, ring[:1])]
    return (np.concatenate([rings[0], *joined])[:, 0] + 0.5) / 2 + (region.left, region.top)


def _require_exhibits(dataset: Dataset) -> None:
    dataset.require("masks")
    if not dataset.exhibits:
        raise ScanposeError(
            f"{dataset.path} has no exhibits to export. Label some with 'scanpose label', and simulate again."
        )

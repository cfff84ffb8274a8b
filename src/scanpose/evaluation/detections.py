"""Scoring detected exhibits."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.evaluation.annotations import annotations_of
from scanpose.formats.coco import LEAST_SHARE, LEAST_SIDE, require_whole_runs
from scanpose.formats.datasets import Dataset, open_dataset
from scanpose.formats.files import read_text
from scanpose.formats.folders import PathLike
from scanpose.formats.names import NameIndex
from scanpose.runtime.errors import ScanposeError

_Entry = dict[str, Any]
_LARGEST_FILE, _CONFIDENT = 2_000_000_000, 0.5


@dataclass(frozen=True)
class DetectionScores:
    """How well exhibits were detected. Shares run from 0 to 1, and a figure over nothing is None.

    Attributes:
        images: How many images the truth has.
        counted: How many true exhibits are large and visible enough to count.
        ignored: How many are not.
        map50: The boxes' mean average precision at an IoU of 0.5.
        map: The same over IoUs of 0.5 to 0.95.
        mask_map50: `map50` for masks, if both sides have them.
        mask_map: `map` for masks.
        centre_accuracy: The share of right central exhibits, over the images that have one.
        centre_accuracy_all: The same over all images.
        ap50: Each exhibit's average precision at an IoU of 0.5.
    """

    images: int
    counted: int
    ignored: int
    map50: float | None
    map: float | None
    mask_map50: float | None
    mask_map: float | None
    centre_accuracy: float | None
    centre_accuracy_all: float | None
    ap50: dict[str, float]

    def summary(self) -> dict[str, Any]:
        """Return the attributes by name, for JSON."""
        return dict(vars(self))

    def __str__(self) -> str:
        figures = {
            "mAP@0.5": self.map50,
            "mAP@0.5:0.95": self.map,
            "Mask mAP@0.5": self.mask_map50,
            "Mask mAP@0.5:0.95": self.mask_map,
            "Centre, where there is one": self.centre_accuracy,
            "Centre, all images": self.centre_accuracy_all,
        } | {f"AP@0.5 of {name}": value for name, value in self.ap50.items()}
        lines = [f"{self.images:,} images with {self.counted:,} exhibits, and {self.ignored:,} ignored ones"]
        lines += [f"{name:<28}{value:.3f}" for name, value in figures.items() if value is not None]
        return "\n".join(lines)


def evaluate_detections(truth: Dataset | PathLike, results: PathLike | list[_Entry]) -> DetectionScores:
    """Score detected exhibits as COCO does.

    Args:
        truth: A dataset with masks, or a COCO file.
        results: COCO results or their file. They match by `file_name` and `exhibit`, or else by ids.

    Returns:
        The average precisions, and how often the central exhibit is right.
    """
    found = results if isinstance(results, list) else _read(Path(results))
    is_file = not isinstance(truth, Dataset) and Path(truth).is_file()
    true = _read(Path(str(truth))) if is_file else annotations_of(open_dataset(truth))
    try:
        return score_detections(true, _in_terms_of(true, found))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RuntimeError) as error:
        raise ScanposeError(
            f"{truth} is not COCO annotations, or the second file is not COCO results ({error!r}). "
            "Give a dataset or annotations first, then what 'scanpose detect' wrote."
        ) from error


def _read(path: Path) -> Any:
    try:
        return json.loads(read_text(path, _LARGEST_FILE))
    except (ValueError, RecursionError) as error:
        raise ScanposeError(f"{path} cannot be read as JSON: {error}. Give a COCO file.") from None


def _in_terms_of(truth: _Entry, results: list[_Entry]) -> list[_Entry]:
    images, ids = truth["images"], {image["id"] for image in truth["images"]}
    names = NameIndex([_stem(image.get("file_name", "")) for image in images], "the truth")
    categories = {one["name"]: one["id"] for one in truth["categories"]}
    matched = []
    for result in results:
        if "file_name" in result:
            row = names.find(_stem(result["file_name"]))
            image = None if row is None else images[row]["id"]
        else:
            image = result["image_id"]
        if "exhibit" in result and result["exhibit"] not in categories:
            raise ScanposeError(
                f"The truth has no exhibit '{result['exhibit']}'. Make both with the same labels."
            )
        if image in ids:
            category = categories.get(result.get("exhibit")) or result["category_id"]
            matched.append(result | {"image_id": image, "category_id": category})
    if results and not matched:
        raise ScanposeError(
            "The results and the truth have no image in common. Give those of the same photos."
        )
    return matched


def _stem(name: str) -> str:
    """A dataset stores every photo as a JPEG."""
    return name if "#" in name else name.rpartition(".")[0] or name


def counts(annotation: _Entry) -> bool:
    """Return whether a true exhibit is large and visible enough that a detector must find it."""
    large = min(annotation["bbox"][2:]) >= LEAST_SIDE
    return bool(large and annotation.get("visible_share", 1) >= LEAST_SHARE and not annotation.get("iscrowd"))


def score_detections(truth: _Entry, results: list[_Entry]) -> DetectionScores:
    """Score COCO results whose image and category ids are those of the truth."""
    # COCO's crowds are neither asked for nor held against a detector.
    annotations = [
        {"area": one["bbox"][2] * one["bbox"][3], **one, "id": number, "iscrowd": int(not counts(one))}
        for number, one in enumerate(truth["annotations"], 1)
    ]
    names = {one["id"]: one["name"] for one in truth["categories"]}
    boxes = _precisions(truth | {"annotations": annotations}, results, "bbox")
    masks = {}
    if results and all("segmentation" in one for one in (*results, *annotations)):
        for one in (*results, *annotations):
            require_whole_runs(one["segmentation"])
        masks = _precisions(truth | {"annotations": annotations}, results, "segm")
    centres = _centres(truth["images"], results, names)
    ignored = sum(one["iscrowd"] for one in annotations)
    return DetectionScores(
        len(truth["images"]),
        len(annotations) - ignored,
        ignored,
        _mean([one[0] for one in boxes.values()]),
        _mean([np.mean(one) for one in boxes.values()]),
        _mean([one[0] for one in masks.values()]),
        _mean([np.mean(one) for one in masks.values()]),
        _mean([true == found for true, found in centres if true is not None]),
        _mean([true == found for true, found in centres]),
        {names[category]: one[0] for category, one in boxes.items()},
    )


def _precisions(truth: _Entry, results: list[_Entry], kind: str) -> dict[int, list[float]]:
    """For each category that has any exhibit that counts, its AP at each IoU."""
    from faster_coco_eval import COCO, COCOeval_faster  # The light install has none.

    present = sorted({one["category_id"] for one in truth["annotations"] if not one["iscrowd"]})
    if not results or not present:
        return {category: [0.0] for category in present}
    annotated, shape = COCO(truth), "bbox" if kind == "bbox" else "segmentation"
    plain = [{key: one[key] for key in ("image_id", "category_id", "score", shape)} for one in results]
    scoring = COCOeval_faster(annotated, annotated.loadRes(plain), kind, print_function=lambda *_: None)
    scoring.params.catIds, scoring.params.areaRng, scoring.params.areaRngLbl = present, [[0, 1e12]], ["all"]
    scoring.evaluate()
    scoring.accumulate()
    return dict(zip(present, scoring.eval["precision"][..., 0, -1].mean(axis=1).T.tolist(), strict=True))


def _centres(images: list[_Entry], results: list[_Entry], names: dict[int, str]) -> list[tuple[Any, Any]]:
    """Each image's true and found central exhibit. Results that do not say are judged by their boxes."""
    known, found = {image["id"]: image for image in images if "exhibit" in image}, {}
    for one in sorted(results, key=lambda one: one["score"]):
        if image := known.get(one["image_id"]):
            x, y, width, height = one["bbox"]
            covers = 0 <= image["width"] / 2 - x < width and 0 <= image["height"] / 2 - y < height
            if one.get("centre", covers and one["score"] >= _CONFIDENT):
                found[image["id"]] = names.get(one["category_id"])
    return [(image["exhibit"], found.get(number)) for number, image in known.items()]


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values else None

"""Detecting the exhibits in photos and videos, into COCO results."""

import itertools
import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanpose.detection import Detection, Sightings
from scanpose.detection.detector import require_exhibits
from scanpose.detection.inventory import Change, Inventory
from scanpose.formats import films
from scanpose.formats.folders import PathLike, require_empty, require_replaceable, staged
from scanpose.formats.overlays import annotate, write_picture
from scanpose.geometry import Array
from scanpose.methods import open_method
from scanpose.methods.interface import STILLS_PER_SECOND
from scanpose.methods.sequences import detect_frames
from scanpose.photos.frame_sets import FrameSet, FrameSets
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log, track
from scanpose.sites import Site, open_site

_Seen = tuple[FrameSet, Sightings]
_LEAST_DRAWN, _CERTAIN = 0.3, 0.6  # scores


@dataclass(frozen=True)
class Detections:
    """What `detect` found in all of its photos."""

    results: list[dict[str, Any]]
    """COCO results, each also with `file_name`, `exhibit`, `name`, `centre`, `distance` and `source`."""
    images: int
    """The number of photos and video frames."""
    changes: list[Change]
    """The exhibits that seem to have moved or gone."""


def detect(
    site: Site | PathLike,
    inputs: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    method: object = "default",
    camera: PathLike | None = None,
    fov: float | None = None,
    sequence: bool = False,
    draw: PathLike | None = None,
    device: str = "auto",
) -> Detections:
    """Find the exhibits in photos and videos.

    Args:
        site: A site with labelled exhibits, in which the method has been built.
        inputs: Photos, videos, folders, globs or a dataset.
        out: A JSON file to write the COCO results to.
        method: `default`, `fasterrcnn`, `maskrcnn`, `retinanet`, or any method that locates.
        camera: A calibration file.
        fov: Degrees across a photo's width, in place of `camera`.
        sequence: Track from each frame to the next.
        draw: A new folder or video file that shows the detections.
        device: Where PyTorch runs: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The results, in the upright photos' pixels, and the exhibits that seem to have moved or gone.
    """
    if out is not None:
        require_replaceable(Path(out), _is_detections, "detections")
    if draw is not None:
        require_empty(Path(draw))
    site, frame_sets = open_site(site), FrameSets(inputs, camera, fov, None)
    require_exhibits(site)
    if frame_sets.live:
        raise ScanposeError("detect takes files. For a live camera, use 'scanpose serve'.")
    detector = open_method(method, site, device, "detect", sequence=sequence or None)
    inventory, results = Inventory(site.exhibits), []
    # A dataset's frames get the image ids of its COCO export.
    names = frame_sets.dataset.poses.images if frame_sets.dataset else None
    numbers = {name: number for number, name in enumerate(names or [], 1)}
    count = 0

    def noted() -> Iterator[_Seen]:
        nonlocal count
        seen = detect_frames(detector, frame_sets, sequence)
        for frame_set, sightings in track(seen, "Detecting", len(frame_sets)):
            count += 1
            if not any(shot.is_panorama for shot in frame_set.shots):  # Nothing is projected into one.
                inventory.add(sightings)
            number = numbers.get(frame_set.name, count)
            for found in sightings.detections:
                results.append(_result(frame_set, number, found, found is sightings.centre))
            if frame_set.shots:
                yield frame_set, sightings

    if draw is None:
        deque(noted(), 0)
    else:
        _draw(noted(), Path(draw))
    changes = inventory.changes()
    results = without_doubtful(results, {change.exhibit.id for change in changes})
    if out is not None:
        with staged(Path(out)) as draft:
            draft.write_text("[" + ",\n".join(map(json.dumps, results)) + "]\n", encoding="utf-8")
    shown = [one for one in results if one["score"] >= _LEAST_DRAWN]
    exhibits, photos = (len({one[key] for one in shown}) for key in ("exhibit", "image_id"))
    log.info(f"{exhibits:,} exhibits in {photos:,} of {count:,} photos")
    return Detections(results, count, changes)


def without_doubtful(results: list[dict[str, Any]], absent: set[str]) -> list[dict[str, Any]]:
    """Where other photos show that a work has left its place, a weak match there is something else."""
    return [
        one
        for one in results
        if one["exhibit"] not in absent or one["source"] != "projection" or one["score"] >= _CERTAIN
    ]


def _is_detections(head: bytes) -> bool:
    return head.strip() == b"[]" or b'"centre": ' in head


def _result(frame_set: FrameSet, number: int, found: Detection, centre: bool) -> dict[str, Any]:
    width, height = frame_set.size
    region, shape = found.region, frame_set.shots[0].pixels.shape
    if shape[:2] != (height, width):
        region = region.scaled(width / shape[1], height / shape[0])
    result = {
        "image_id": number,
        "file_name": frame_set.name,
        "category_id": found.index + 1,
        "centre": centre,
        "exhibit": found.exhibit.id,
        "name": found.exhibit.name,
        "score": round(found.score, 4),
        "bbox": region.box,
        "distance": None if found.distance is None else round(found.distance, 3),
        "source": found.source,
    }
    if frame_set.time is not None:
        result["time"] = round(frame_set.time, 6)
    return result if found.source == "box" else result | {"segmentation": region.to_rle(width, height)}


def _draw(seen: Iterator[_Seen], target: Path) -> None:
    def picture(frame_set: FrameSet, sightings: Sightings) -> Array:
        centre = sightings.centre
        likely = [one for one in sightings.detections if one.score >= _LEAST_DRAWN]
        caption = f"Looking at {centre.exhibit.title}" if centre else ""
        caption += f", {centre.distance:.1f} m away" if centre and centre.distance else ""
        titles = [f"{one.exhibit.id} {one.exhibit.name} {one.score:.2f}" for one in likely]
        tags = [(one.index, one.region, title) for one, title in zip(likely, titles, strict=True)]
        return annotate(frame_set.shots[0].pixels, tags, caption)

    with staged(target) as draft:
        if target.suffix.lower() in films.SUFFIXES:
            first = list(itertools.islice(seen, 2))
            step = (first[-1][0].time or 0) - (first[0][0].time or 0) if first else 0
            pictures = itertools.starmap(picture, itertools.chain(first, seen))
            films.write_film(draft, pictures, 1 / step if step > 0 else STILLS_PER_SECOND)
            return
        draft.mkdir()
        for frame_set, sightings in seen:
            write_picture(draft, frame_set.name, picture(frame_set, sightings))

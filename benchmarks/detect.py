"""Score a detector on an unseen walk with blur, light changes and passers-by, in a built site.

python benchmarks/detect.py SITE [--method NAME] [--sequence]
python benchmarks/detect.py SITE --changed     with works hidden, taken down and swapped
python benchmarks/detect.py SITE --timing      what the default adds to the time of locating
    --exhibits N                               after labelling patches of wall, up to N exhibits
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import scanpose
from scanpose.evaluation.annotations import annotations_of
from scanpose.evaluation.detections import counts
from scanpose.sites import Exhibit
from scanpose.sites.plan import cut_walls

CONDITIONS = dict.fromkeys(("motion_blur", "exposure", "white_balance", "local_light", "noise", "people"), 1)
FOV = 60


def walk(site, folder, arguments, **more):
    stride = 1 if arguments.sequence else arguments.stride
    options = {"frames": arguments.frames, "stride": stride, "seed": arguments.seed}
    return scanpose.simulate(site, folder, conditions=CONDITIONS | more, **options)


def changed(site, folder, arguments):
    """Of the exhibits that the scan shows from a frame's pose and that the frame lacks, those reported."""
    now = walk(site, folder / "now", arguments, rehung=3, people=3, occluders=2)
    before = annotations_of(scanpose.simulate(site, folder / "before", poses=now.poses))["annotations"]
    left = {(one["image_id"], one["category_id"]): one["area"] for one in annotations_of(now)["annotations"]}
    found = scanpose.detect(site, now.path, fov=FOV, method=arguments.method)
    reported = {(one["image_id"], one["category_id"]) for one in found.results}
    absent, seen = Counter(), Counter()
    for one in filter(counts, before):
        key, change = (
            (one["image_id"], one["category_id"]),
            now.manifest.exhibits[one["category_id"] - 1].get("change"),
        )
        if left.get(key, 0) <= (0 if change else 0.1 * one["area"]):
            absent[change or "hidden"] += 1
            seen[change or "hidden"] += key in reported
    print(*(f"{kind}: {seen[kind]} of {count} reported as seen" for kind, count in absent.items()), sep="\n")
    print("True changes:", {one["id"]: one["change"] for one in now.manifest.exhibits if "change" in one})
    print(*found.changes, scanpose.evaluate_detections(now, found.results), sep="\n")


def crowded(site, count):
    walls = cut_walls(site.mesh, site.floors[0])[..., :2]
    lengths = np.linalg.norm(walls[:, 1] - walls[:, 0], axis=1)
    walls = np.random.default_rng(0).choice(walls, count - len(site.exhibits), False, lengths / lengths.sum())
    patches = [
        Exhibit(
            id=f"patch-{number}",
            center=(*(start + end) / 2, 1.6),
            size=(0.8, 0.1, 0.8),
            yaw=np.degrees(np.arctan2(*(end - start)[::-1])),
        )
        for number, (start, end) in enumerate(walls)
    ]
    return site.with_labels(site.labels.model_copy(update={"exhibits": [*site.exhibits, *patches]}))


def timing(site, dataset):
    detector = scanpose.Detector(site)
    photos, seconds = [dataset.colour(row) for row in range(len(dataset))], [0, 0]
    detector.matcher.match(photos[0], dataset.camera.fx)
    for photo in photos[:20]:
        detector.detect(photo, dataset.camera)
    for photo in photos:
        start = time.perf_counter()
        location = detector.localizer.locate(photo, dataset.camera)
        located = time.perf_counter()
        detector.detect(photo, dataset.camera, location=location)
        seconds = seconds[0] + located - start, seconds[1] + time.perf_counter() - located
    locating, detecting = (1e3 * total / len(photos) for total in seconds)
    print(f"{len(site.exhibits)} exhibits: locating {locating:.1f} ms, detecting {detecting:.1f} ms more")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("site", type=scanpose.Site.open)
    parser.add_argument("--method", default="default")
    for name, value in (("frames", 1000), ("stride", 17), ("seed", 77), ("exhibits", 0)):
        parser.add_argument(f"--{name}", type=int, default=value)
    for name in ("sequence", "changed", "timing"):
        parser.add_argument(f"--{name}", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.changed:
            return changed(arguments.site, Path(folder), arguments)
        dataset = walk(arguments.site, folder, arguments)
        if arguments.timing:
            return timing(
                crowded(arguments.site, arguments.exhibits) if arguments.exhibits else arguments.site, dataset
            )
        options = {"fov": FOV, "method": arguments.method, "sequence": arguments.sequence}
        found = scanpose.detect(arguments.site, dataset.path, **options)
        return print(scanpose.evaluate_detections(dataset, found.results), *found.changes, sep="\n")


if __name__ == "__main__":
    main()

"""A video of a dataset, with its labels drawn in."""

from pathlib import Path

import numpy as np

from scanpose.exchange.export_steps import by_camera
from scanpose.formats.coco import regions
from scanpose.formats.datasets import Dataset
from scanpose.formats.films import write_film
from scanpose.formats.overlays import annotate
from scanpose.geometry import Array
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered

_USUAL_FPS = 5.0


def write_preview(dataset: Dataset, out: Path) -> None:
    poses, blank = dataset.poses, [None] * len(dataset)
    titles = [f"{one['id']} {one.get('name', '')}" for one in dataset.manifest.exhibits]

    def draw(row: int) -> Array:
        facts = [dataset.name(row), "x {:.2f} y {:.2f} z {:.2f}".format(*poses.positions[row])]
        if room := poses.columns.get("room", blank)[row]:
            facts.append(f"room {room}")
        if exhibit := poses.columns.get("exhibit", blank)[row]:
            facts.append(f"facing {exhibit} at {poses.columns['exhibit_distance'][row]:.1f} m")
        found = [(n, region, titles[n]) for n, region in regions(dataset.mask(row))] if titles else []
        return annotate(dataset.colour(row), found, " · ".join(facts))

    for path, rows in by_camera(dataset, out, "preview.mp4"):
        step = np.median(np.diff(poses.times[rows])) if poses.times is not None and len(rows) > 1 else 0
        fps = float(np.clip(1 / step, 1, 240)) if step > 0 else _USUAL_FPS
        write_film(path, track(map_ordered(draw, rows.tolist()), "Filming", len(rows)), fps)

"""Some frames of a dataset, as a dataset of their own."""

import os
import shutil
from pathlib import Path

from scanpose.formats.datasets import FRAMES, Dataset, frame_files, write_manifest
from scanpose.formats.poses import write_poses
from scanpose.geometry import Array
from scanpose.runtime.progress import track


def write_subset(dataset: Dataset, rows: Array, folder: Path) -> None:
    """Frames are hard links where the disk allows, so they take no more space."""
    for row in track(rows.tolist(), f"Writing {folder.name}", len(rows)):
        name = dataset.name(row)
        for source, target in zip(frame_files(dataset.path, name), frame_files(folder, name), strict=True):
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(source, target)
                except OSError:
                    shutil.copyfile(source, target)
    for table in filter(
        Path.is_file, (dataset.path / name for name in ("cameras.csv", "rig.csv", "odometry.csv"))
    ):
        shutil.copyfile(table, folder / table.name)
    poses = dataset.poses.select(rows)
    poses.columns.pop("split", None)
    write_poses(folder / FRAMES, poses)
    write_manifest(folder, dataset.manifest.model_copy(update={"frames": len(rows), "recipe_digest": ""}))

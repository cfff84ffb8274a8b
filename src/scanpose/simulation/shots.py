"""The frames to render: from an agent's walks, or from a pose table."""

import itertools
import math
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from scanpose.formats.datasets import Record, frame_name
from scanpose.formats.poses import PoseTable
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.simulation.agents import Agent
from scanpose.sites import Site


def from_agent(site: Site, agent: Agent, seed: int, frames: int | None, stride: int) -> Iterator[Record]:
    """Time runs on from walk to walk, so that it names a frame too."""
    walks = agent.walks(site, seed, frames is not None)
    steps = enumerate((number, pose) for number, walk in enumerate(walks) for pose in walk)
    count = 0
    for step, (walk, pose) in itertools.islice(itertools.islice(steps, 0, None, stride), frames):
        yield Record(f"{count:06d}", round(step / agent.fps, 9), pose, {"walk": walk})
        count += 1
    if count < (frames or 1):
        raise ScanposeError(f"The agent stopped after {count} frames. It must give at least {frames or 1}.")


def rows_to_render(table: PoseTable, source: str, frames: int | None, stride: int) -> dict[int, str]:
    """Rows and their frames' names, checked before anything is written."""
    rows = np.flatnonzero(table.has_pose)[::stride][:frames].tolist()
    if len(rows) < (frames or 1):
        remedy = "Ask for fewer frames, or leave --frames out" if rows else "Give a table with poses"
        raise ScanposeError(
            f"{source} gives {len(rows)} poses to render, not {frames or 'even one'}. {remedy}."
        )
    if empty := len(table) - int(table.has_pose.sum()):
        log.warning("%s: %d rows have no pose and are skipped.", source, empty)
    images = table.images or [""] * len(table)
    names = {row: frame_name(images[row], source) if images[row] else f"{row:06d}" for row in rows}
    # Some file systems ignore letter case.
    taken: dict[str, int] = {}
    folders = {str(folder).casefold() for name in names.values() for folder in PurePosixPath(name).parents}
    for row, name in names.items():
        key = name.casefold()
        if taken.setdefault(key, row) != row or {f"{key}.jpg", f"{key}.png"} & folders:
            raise ScanposeError(
                f"{source}: more than one row would be stored as '{name}'. Give each image its own name."
            )
    return names


def from_table(table: PoseTable, names: dict[int, str]) -> Iterator[Record]:
    for row, name in names.items():
        time = None if table.times is None or math.isnan(table.times[row]) else float(table.times[row])
        pose = table.pose(row)
        assert pose is not None
        yield Record(
            name, time, pose, {"walk": table.columns["walk"][row]} if "walk" in table.columns else {}
        )

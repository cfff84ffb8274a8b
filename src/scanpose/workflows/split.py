"""Splitting a dataset into one to train on and one to test on."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scanpose.evaluation.nearness import lower_bounds, nearest_facing
from scanpose.evaluation.splits import STRATEGIES
from scanpose.formats.datasets import Dataset, open_dataset
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.subsets import write_subset
from scanpose.runtime.errors import ScanposeError, choose

_SPELLINGS = {
    "centered": "centred",
    "block": "blocks",
    "walk": "walks",
    "interpolation": "close",
    "cross": "crossing",
}
_TWIN_M, _TWIN_DEGREES, _SAME_WAY = 0.1, 10, 45


@dataclass(frozen=True)
class Split:
    """The `train` and `test` datasets that `split` wrote, and the `figures` of its `split.json`."""

    train: Dataset
    test: Dataset
    figures: dict[str, Any]

    def __str__(self) -> str:
        figures, near = self.figures, self.figures["nearest_m"]
        lines = ["{train:,} frames to train, {test:,} to test, {unused:,} unused".format(**figures)]
        if near:
            distances = f"median {near['median']:.2f} m, 5% under {near['p5']:.2f} m"
            lines.append(f"The nearest training pose that faces within {_SAME_WAY}°: {distances}")
        lines.append(f"{figures['share_with_twin']:.1%} have one within {_TWIN_M} m and {_TWIN_DEGREES}°")
        if figures["share_with_twin"] > 0.5:
            lines[-1] += ": this test mostly measures memory. The blocks strategy keeps the two apart."
        return "\n".join(lines)


def split(
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    strategy: str,
    share: float = 0.2,
    size: float | None = None,
    seed: int = 0,
) -> Split:
    """Write `train/` and `test/`, with a picture of both and figures of how near they lie.

    Args:
        dataset: The dataset or its folder.
        out: A new or empty folder.
        strategy: `random`, `blocks`, `close`, `centred`, `crossing`, `gaps` or `walks`.
        share: The test set's share of the frames, between 0 and 1.
        size: Metres of a block or a gap, between training lines, or across the crossing band.
        seed: Decides the random choices.

    Returns:
        Both datasets, and the figures.
    """
    from scanpose.reports import charts

    choice = choose("strategy", _SPELLINGS.get(strategy.lower(), strategy.lower()), STRATEGIES)
    if not (0 < share < 1 and (size is None or 0 < size < math.inf) and seed >= 0):
        raise ScanposeError("Give a `share` between 0 and 1, a positive `size`, and a `seed` from 0 up.")
    dataset, out = open_dataset(dataset), Path(out)
    require_empty(out)
    try:
        chosen = choice(dataset.poses, share, size, np.random.default_rng(seed))
        sides = [np.flatnonzero(side) for side in chosen]
        if not all(map(len, sides)):
            raise ScanposeError("One side would be empty. Give another `size` or `strategy`, or more frames.")
    except ScanposeError as error:
        raise ScanposeError(f"{dataset.path} cannot be split by {strategy}. {error}") from None
    train, test = map(dataset.poses.select, sides)
    distances = nearest_facing(train, test, _SAME_WAY)[0]
    percentiles = np.nanpercentile(distances, (5, 50, 95)).tolist() if not np.isnan(distances).all() else []
    figures = {"strategy": strategy, "seed": seed, "train": len(train), "test": len(test)} | {
        "unused": len(dataset) - len(train) - len(test),
        "nearest_m": dict(zip(("p5", "median", "p95"), percentiles, strict=False)),
        "share_with_twin": float(np.mean(nearest_facing(train, test, _TWIN_DEGREES)[0] <= _TWIN_M)),
        "lower_bounds": lower_bounds(train, test),
    }
    with staged(out) as draft:
        for name, rows in zip(("train", "test"), sides, strict=True):
            write_subset(dataset, rows, draft / name)
        Image.fromarray(charts.split(dataset.poses, train, test)).save(draft / "split.png")
        (draft / "split.json").write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    return Split(Dataset.open(out / "train"), Dataset.open(out / "test"), figures)

"""What every cloud reader gives: points, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scanpose.geometry import Array

MAX_POINTS = 1_000_000_000
CHUNK = 500_000


class Chunk(NamedTuple):
    positions: Array
    """(N, 3) in the file's coordinates; NaN for a ray that did not return"""
    colours: Array | None = None
    """(N, 3) up to 1, 255 or 65,535, which only the whole file tells; NaN where a point has none"""
    intensities: Array | None = None
    """(N,) on any scale"""


@dataclass(frozen=True)
class Cloud:
    path: Path
    count: int
    """as the file states it, or an estimate"""
    chunks: Iterator[Chunk]
    claimed_up: str | None = None
    claimed_unit: float | None = None

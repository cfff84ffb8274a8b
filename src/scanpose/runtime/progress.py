"""Progress and messages, always on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

log = logging.getLogger("scanpose")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if that takes over a second."""
    # A log file gets a line now and then instead of an animation.
    interval = 0.2 if sys.stderr.isatty() else 10.0
    yield from tqdm(items, description, total, delay=1.0, mininterval=interval, maxinterval=interval)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

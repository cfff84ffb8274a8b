"""The museum paper's online filters of positions."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.stats import trim_mean

from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError, choose

FILTERS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda recent: recent.mean(axis=0),
    "median": lambda recent: np.median(recent, axis=0),
    "trimmed": lambda recent: trim_mean(recent, 0.25, axis=0),
}
LONGEST_WINDOW = 1_000


class Smoother:
    """Gives a statistic of the last `window` positions. `trimmed` is the mean of the middle two quartiles."""

    def __init__(self, statistic: str = "trimmed", window: int = 5) -> None:
        if not 1 <= window <= LONGEST_WINDOW:
            raise ScanposeError(f"`window` cannot be {window}. Give 1 to {LONGEST_WINDOW:,} frames.")
        self._filter, self._recent = choose("filter", statistic, FILTERS), deque[Array](maxlen=window)

    def __call__(self, position: Array) -> Array:
        self._recent.append(position)
        return self._filter(np.array(self._recent))

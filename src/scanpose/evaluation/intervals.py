"""95% confidence intervals that allow for neighbouring frames failing together."""

import math

import numpy as np
from scipy.special import stdtrit

from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array

_STRETCHES, _ENOUGH_WALKS = 20, 10
Interval = list[float] | None


def independent_groups(truth: PoseTable) -> Array:
    """A number for each row: its walk if there are many, or else one of twenty stretches in order."""
    if "walk" in truth.columns:
        numbers = {walk: number for number, walk in enumerate(dict.fromkeys(truth.columns["walk"]))}
        if len(numbers) >= _ENOUGH_WALKS:
            return np.array([numbers[walk] for walk in truth.columns["walk"]])
    times = np.arange(len(truth)) if truth.times is None else truth.times
    places = np.argsort(np.argsort(times, kind="stable"))
    return np.asarray(places * min(_STRETCHES, len(truth)) // len(truth))


def mean_interval(values: Array, groups: Array) -> Interval:
    if (margin := _margin(values, groups)) is None:
        return None
    return [max(float(values.mean()) - margin, 0.0), float(values.mean()) + margin]


def share_interval(flags: Array, groups: Array) -> Interval:
    """Return Wilson's interval, for as many independent frames as would vary as much as the groups do."""
    if (margin := _margin(flags.astype(float), groups)) is None:
        return None
    share, z = float(flags.mean()), 1.96
    # With no failure at all, nothing shows how failures would cluster.
    count = min(len(flags), share * (1 - share) * (z / margin) ** 2) if margin else len(flags)
    middle = share + z**2 / (2 * count)
    reach = z * math.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4)
    return [min(max((middle + side * reach) / (1 + z**2 / count), 0.0), 1.0) for side in (-1, 1)]


def percentile_interval(values: Array, percent: float, groups: Array) -> Interval:
    """Return Woodruff's interval: the percentiles at the ends of the interval of the share below."""
    shares = share_interval(values <= np.percentile(values, percent), groups) if len(values) else None
    if shares is None:
        return None
    ends = np.quantile(values, [min(shares[0], percent / 100), max(shares[1], percent / 100)])
    return [float(end) for end in ends]


def _margin(values: Array, groups: Array) -> float | None:
    count = np.count_nonzero(np.bincount(groups))
    if count < 2:
        return None
    sums = np.bincount(groups, values - values.mean())
    return float(stdtrit(count - 1, 0.975) * math.sqrt((sums**2).sum() * count / (count - 1)) / len(values))

"""The report's charts, as pixels, so that their size does not grow with the number of frames."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter
from PIL import Image

from scanpose.evaluation import Evaluation
from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array
from scanpose.sites.plan import Plan

TRUE, ESTIMATED, REFUSED = "#1d3fa8", "#f59e0b", "#dc2626"
_TEXT, _RULE = "#4b5563", "#e5e7eb"
SMALLEST_ERROR = 1e-4
"""Metres. Smaller errors are drawn at this one, since a logarithmic axis has no zero."""


def paths(evaluation: Evaluation, rows: Array, plan: Plan | None = None) -> Array:
    """The true and estimated positions of some frames from above, on a plan or on plain axes."""
    true, estimated = (table.positions[rows, :2] for table in (evaluation.truth, evaluation.estimate))
    located = evaluation.located[rows]
    if plan is None:
        axes = _axes(8, 5, "x (m)", "y (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.ticklabel_format(useOffset=False, style="plain")
    else:
        height, width, _ = plan.image.shape
        axes = Figure((8, 8 * height / width), dpi=200).add_axes((0, 0, 1, 1))
        axes.imshow(plan.image, extent=plan.extent, alpha=0.6)
        axes.set_autoscale_on(False)
        axes.set_axis_off()
    for run in _runs(evaluation.truth, rows):
        axes.plot(*evaluation.truth.positions[run, :2].T, color=TRUE, linewidth=3.4, solid_capstyle="round")
    links = np.stack([true, estimated, np.full_like(true, np.nan)], axis=1)[located]
    axes.plot(*links.reshape(-1, 2).T, color=ESTIMATED, linewidth=0.5)
    axes.plot(
        *true.T, "o", color=TRUE, markersize=5 if evaluation.truth.times is None else 3, markeredgewidth=0
    )
    axes.plot(*estimated.T, "o", color=ESTIMATED, markersize=2.4, markeredgewidth=0)
    axes.plot(*true[_refused(evaluation)[rows]].T, "x", color=REFUSED, markersize=5, markeredgewidth=1.2)
    return _pixels(axes)


def distribution(evaluation: Evaluation) -> Array:
    """The share of all frames within each error. Refused frames keep it below 100%."""
    axes = _axes(4.6, 3.1, "Error (m)", "Share of all frames")
    for errors, colour, label in (
        (evaluation.planar_errors, TRUE, "floor plane"),
        (evaluation.position_errors, ESTIMATED, "3D"),
    ):
        ordered = np.sort(np.maximum(errors[evaluation.located], SMALLEST_ERROR))
        steps = np.concatenate([ordered[:1], ordered, 2 * ordered[-1:]])
        shares = np.minimum(np.arange(len(steps)), len(ordered)) / len(errors)
        axes.step(steps, shares, where="post", color=colour, label=label)
    axes.set(xscale="log", xlim=_decades(evaluation), ylim=(0, 1.02))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="upper left", labelcolor=_TEXT)
    return _pixels(axes)


def timeline(evaluation: Evaluation) -> Array:
    """Each frame's floor-plane error, by time if all have one. Refusals are marked along the top."""
    times = evaluation.truth.times
    if times is None or np.isnan(times).any():
        axes, x = _axes(4.6, 3.1, "Frame", "Floor-plane error (m)"), np.arange(1, len(evaluation.truth) + 1)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        axes, x = _axes(4.6, 3.1, "Time (s)", "Floor-plane error (m)"), times - times.min()
    axes.plot(x, np.maximum(evaluation.planar_errors, SMALLEST_ERROR), "o", color=TRUE, markersize=2)
    refused = x[_refused(evaluation)]
    axes.plot(refused, np.full(len(refused), 0.97), "x", color=REFUSED, transform=axes.get_xaxis_transform())
    axes.set(yscale="log", ylim=_decades(evaluation))
    axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return _pixels(axes)


def _refused(evaluation: Evaluation) -> Array:
    """The frames to mark. Not those of a true trajectory that is only sampled faster than the estimate."""
    between_samples = (evaluation.statuses == "missing") & (evaluation.matched_by == "time")
    return np.asarray(~evaluation.located & ~between_samples)


def _decades(evaluation: Evaluation) -> tuple[float, float]:
    """Powers of ten that enclose all position errors."""
    extremes = [np.nanmin(evaluation.planar_errors), np.nanmax(evaluation.position_errors)]
    low, high = np.log10(np.maximum(extremes, SMALLEST_ERROR))
    return 0.8 * 10 ** np.floor(low), 10 ** np.ceil(high + 0.1)


def _runs(truth: PoseTable, rows: Array) -> list[Array]:
    """Stretches of the rows that follow each other in one walk. Photos without times form none."""
    if truth.times is None:
        return []
    places = np.argsort(np.argsort(truth.times))
    rows = rows[np.argsort(places[rows])]
    walks = np.array(truth.columns.get("walk", [0] * len(truth)))[rows]
    return np.split(rows, 1 + np.flatnonzero((np.diff(places[rows]) > 1) | (walks[1:] != walks[:-1])))


def _axes(width: float, height: float, across: str, up: str) -> Axes:
    axes = Figure((width, height), dpi=200, layout="constrained").add_subplot()
    axes.set_xlabel(across, color=_TEXT)
    axes.set_ylabel(up, color=_TEXT)
    axes.spines[:].set_visible(False)
    axes.tick_params(which="both", length=0, labelcolor=_TEXT, labelsize=9)
    axes.grid(color=_RULE)
    return axes


def _pixels(axes: Axes) -> Array:
    assert isinstance(axes.figure, Figure)
    file = io.BytesIO()
    axes.figure.savefig(file, format="png", dpi="figure", facecolor="white")
    return np.asarray(Image.open(file).convert("RGB"))

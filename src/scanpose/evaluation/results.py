"""An evaluation: each frame's errors, and the figures that sum them up."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every table and (N,) array has one row for each true pose. Errors are NaN where it was not located."""

    truth: PoseTable
    estimate: PoseTable
    """Its column `status` is always filled, with `missing` where the estimate had no row."""
    matched_by: Literal["image", "time"]
    unmatched: int
    """How many of the estimate's rows have no true pose."""
    planar_errors: Array
    """Metres in the floor plane."""
    position_errors: Array
    """Metres in 3D."""
    heading_errors: Array
    """Degrees about the vertical."""
    rotation_errors: Array
    """Degrees about any axis."""

    @property
    def statuses(self) -> Array:
        return np.array(self.estimate.columns["status"])

    @property
    def located(self) -> Array:
        return self.estimate.has_pose

    def within(self, metres: float = 0.25, degrees: float = 5.0) -> Array:
        """Which frames were located this well, in 3D and full rotation."""
        return np.asarray((self.position_errors <= metres) & (self.rotation_errors <= degrees))

    def summary(self) -> dict[str, Any]:
        """Plain values for JSON. Shares run from 0 to 1, and a figure over no frames is None."""
        located, ok = self.located, self.statuses == "ok"
        counts = Counter(self.estimate.columns["status"])
        radii = np.array(self.estimate.columns.get("error_m", [None] * len(ok)), float)
        return {
            "frames": len(self.truth),
            "matched": len(self.truth) - counts["missing"],
            "located": int(located.sum()),
            "unmatched": self.unmatched,
            "matched_by": self.matched_by,
            "share_located": _mean(located),
            "share_within_25cm_5deg": _mean(self.within()),
            "mae": _mean(self.planar_errors[located]),
            "cep": _percentile(self.planar_errors[located], 50),
            "ce95": _percentile(self.planar_errors[located], 95),
            **_spread("3d", self.position_errors[located]),
            **_spread("heading", self.heading_errors[located]),
            **_spread("rotation", self.rotation_errors[located]),
            "share_ok_over_1m": _mean(self.position_errors[ok] > 1),
            "share_ok_within_error_m": _mean((self.position_errors <= radii)[ok & ~np.isnan(radii)]),
            "statuses": dict(counts.most_common()),
        }

    def __str__(self) -> str:
        figures = self.summary()
        frames, good = figures["frames"], self.within().sum()
        facts = {
            "Frames": f"{frames}, of which {figures['matched']} matched by {self.matched_by}",
            "Statuses": ", ".join(f"{count} {status}" for status, count in figures["statuses"].items()),
            "Located": f"{figures['share_located']:.1%} ({figures['located']} of {frames})",
            "Within 25 cm and 5°": f"{figures['share_within_25cm_5deg']:.1%} ({good} of {frames})",
        }
        for label, key in (
            ("Over 1 m off", "share_ok_over_1m"),
            ("Within error_m", "share_ok_within_error_m"),
        ):
            if figures[key] is not None:
                facts[label] = f"{figures[key]:.1%} of the ok answers"
        if self.unmatched:
            facts["Left out"] = f"{self.unmatched} of the estimate's rows, which have no true pose"
        lines = [f"{label:<22}{text}" for label, text in facts.items()]
        if figures["located"]:
            lines += ["", f"{'Errors where located':<32}{'mean':>9}{'median':>9}{'95%':>9}"]
            for label, keys, digits in (
                ("Floor plane, m (MAE, CEP, CE95)", ("mae", "cep", "ce95"), 4),
                ("3D, m", _spread_keys("3d"), 4),
                ("Heading, degrees", _spread_keys("heading"), 2),
                ("Rotation, degrees", _spread_keys("rotation"), 2),
            ):
                lines.append(f"{label:<32}" + "".join(f"{figures[key]:>9.{digits}f}" for key in keys))
        return "\n".join(lines)


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None


def _percentile(values: Array, percent: float) -> float | None:
    return float(np.percentile(values, percent)) if len(values) else None


def _spread_keys(name: str) -> tuple[str, ...]:
    return f"mean_{name}", f"median_{name}", f"p95_{name}"


def _spread(name: str, errors: Array) -> dict[str, float | None]:
    figures = _mean(errors), _percentile(errors, 50), _percentile(errors, 95)
    return dict(zip(_spread_keys(name), figures, strict=True))

"""Charts as data. parts.html draws them as SVG."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

# The plot's edges in parts.html's view box of 340 × 270, which is small enough to be read on a phone.
LEFT, RIGHT, TOP, BOTTOM = 50, 328, 18, 228
COLOURS = 8  # c0 to c7 in style.css


class Axis(NamedTuple):
    title: str
    low: float = 0.0
    high: float = 1.0
    numbered: bool = True

    @classmethod
    def around(cls, title: str, values: np.ndarray, numbered: bool = True) -> Axis:
        low, high = float(np.min(values)), float(np.max(values))
        margin = 0.04 * (high - low) or 0.5
        return cls(title, low - margin, high + margin, numbered)

    def ticks(self) -> np.ndarray:
        """Up to six round values."""
        least = (self.high - self.low) / 5
        steps = np.array([1, 2, 5, 10, 20]) * 10 ** np.floor(np.log10(least))
        step = steps[steps >= least * 0.999][0]
        multiples = np.arange(np.ceil(self.low / step - 1e-6), np.floor(self.high / step + 1e-6) + 1)
        return multiples * step + 0.0 if self.numbered else multiples[:0]  # adding 0 turns -0 into 0


class Series(NamedTuple):
    name: str  # "" keeps it out of the legend
    x: np.ndarray
    y: np.ndarray
    mark: Literal["dots", "crosses", "line", "marked line", "area", "guide"]
    colour: int = 0


class Band(NamedTuple):
    """A named stretch of the x axis."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    bands: list[Band] = field(default_factory=list)

    def across(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(values, [self.x.low, self.x.high], [LEFT, RIGHT])).round(1)

    def up(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(values, [self.y.low, self.y.high], [BOTTOM, TOP])).round(1)

    def path(self, series: Series, mark: str) -> str:
        """One SVG path for all of the series' points, which is far smaller than an element for each."""
        known = np.isfinite(series.x + series.y)
        points = [f"{x:g} {y:g}" for x, y in zip(self.across(series.x[known]), self.up(series.y[known]), strict=True)]
        if shape := {"dots": "h0", "crosses": "m-3-3l6 6m0-6l-6 6"}.get(mark):
            return "".join(f"M{point}{shape}" for point in points)
        return "M" + "L".join(points) if points else ""

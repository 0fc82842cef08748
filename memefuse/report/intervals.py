"""Bootstrap intervals over rows, in bounded time."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from memefuse.comparison import RESAMPLES

CELLS = 100_000  # rows × columns in one resample
FEWEST_ROWS = 1000
FEWEST_RESAMPLES = 50
WORK = 10_000_000  # cells in all resamples together


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def bootstrap(figures: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, columns: int) -> np.ndarray:
    """`figures` of all the rows, then of each resample, along a new first axis; NaN where one is undefined.

    A large table gets fewer and smaller resamples, whose spread is scaled to what all its rows would give.
    """
    size = min(len(rows), max(FEWEST_ROWS, CELLS // columns))
    count = np.clip(WORK // (size * columns), FEWEST_RESAMPLES, RESAMPLES)
    random, whole = np.random.default_rng(0), figures(rows)
    draws = np.array([figures(random.choice(rows, size)) for _ in range(count)])
    if size < len(rows):
        centre = np.nansum(draws, 0) / np.maximum(np.isfinite(draws).sum(0), 1)
        draws = whole + (draws - centre) * np.sqrt(size / len(rows))
    return np.concatenate([whole[None], draws])


def estimate(draws: np.ndarray) -> Estimate | None:
    """One of `bootstrap`'s figures, or the difference of two, with its 95% interval."""
    if np.isnan(draws[0]) or np.isnan(draws[1:]).all():
        return None
    return Estimate(float(draws[0]), *np.nanquantile(draws[1:], [0.025, 0.975]).tolist())

"""Late sequential fusion (PBR, section 2.4.1), as pure functions.

`scores` is (voters, rows, columns) with the base first, and NaN where a voter has nothing to read. Zones are
(rows, groups): exclusive classes form one group, and otherwise each column is its own.
"""

from __future__ import annotations

import numpy as np

LOW, MIDDLE, HIGH = 0, 1, 2
ZONE_NAMES = np.array(["low", "middle", "high"])


def confidence(scores: np.ndarray, exclusive: bool) -> np.ndarray:
    return scores.max(-1, keepdims=True) if exclusive else scores


def rank_borders(base: np.ndarray, fraction: float) -> list[float]:
    """For each group, a score with that fraction of the rows below it: Eq. 4's t1 = 300 of 1000 is 0.7."""
    ranked = np.sort(base[~np.isnan(base).any(1)], axis=0)
    padded = np.concatenate([np.zeros((1, base.shape[1])), ranked, np.full((1, base.shape[1]), 1.01)])
    below = round(fraction * len(ranked))
    return ((padded[below] + padded[below + 1]) / 2).tolist()


def zones(base: np.ndarray, low: list[float], high: list[float], exclusive: bool) -> np.ndarray:
    """Eq. 4's intervals. A row that the base cannot read, or an unsure choice among classes, is in the middle."""
    sure = confidence(base, exclusive)
    return np.where(sure >= np.array(high), HIGH, np.where((sure < np.array(low)) & (not exclusive), LOW, MIDDLE))


def entitled(reads: list[str]) -> np.ndarray:
    """Eq. 4's voters, (zones, voters): the base and the text voters; all; the base alone."""
    base = np.arange(len(reads)) == 0
    return np.array([base | (np.array(reads) == "text"), np.ones_like(base), base], float)


def vote(scores: np.ndarray, weights: np.ndarray, majority: bool, exclusive: bool) -> np.ndarray:
    """Eq. 4's `vote`, with weights of (voters, rows, groups): the weighted mean of all, or of the winning side."""
    present = ~np.isnan(confidence(scores, exclusive))
    weights = weights * present
    weights = np.where(weights.sum(0) > 0, weights, present)  # those entitled have nothing to read: the rest step in
    if majority:
        choice = scores.argmax(-1)[..., None] if exclusive else scores >= 0.5
        support = np.array([(weights * (choice == own)).sum(0) for own in choice])
        weights = weights * np.isclose(support, support.max(0))
    with np.errstate(invalid="ignore"):
        return (weights * np.nan_to_num(scores)).sum(0) / weights.sum(0)


def late_sequential_fusion(
    scores: np.ndarray, zone: np.ndarray, weights: np.ndarray, majority: bool, exclusive: bool
) -> np.ndarray:
    """Eq. 4, with each zone's weights given as (zones, voters)."""
    return vote(scores, np.moveaxis(weights[zone], -1, 0), majority, exclusive)


def mixture_weights(likelihood: np.ndarray, prior: float | np.ndarray = 1.0) -> np.ndarray:
    """The weights under which the mean of the voters best predicts the labels, by expectation-maximisation.

    `likelihood` is (voters, cases): each voter's probability of the true answer. `prior` made-up cases for each voter
    hold the weights where the real ones are few.
    """
    weights = np.full(len(likelihood), 1 / len(likelihood))
    likelihood = likelihood + 1e-9
    for _ in range(200):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) + prior
        weights /= weights.sum()
    return weights

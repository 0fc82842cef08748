"""Maps a voter's scores to probabilities: Platt scaling for each column, or one temperature for exclusive classes."""

from __future__ import annotations

import numpy as np

Calibration = list[list[float]]  # [slope, intercept] on the log-odds of each column
PULL = 2.0  # precision of the prior that a voter is calibrated already; it decides where labels are few
SHIFT_PULL = 10.0  # likewise, that dev rows behave as training rows do: a shift of about 0.3 in log-odds is expected


def logit(p: np.ndarray) -> np.ndarray:
    p = np.clip(p, 1e-7, 1 - 1e-7)
    return np.log(p / (1 - p))


def sigmoid(z: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(z / 2)) / 2


def softmax(z: np.ndarray) -> np.ndarray:
    e = np.exp(z - z.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def calibrated(scores: np.ndarray, calibration: Calibration | None, exclusive: bool) -> np.ndarray:
    if calibration is None:
        return scores
    slope, intercept = np.array(calibration).T
    return softmax(slope * np.log(scores + 1e-30)) if exclusive else sigmoid(slope * logit(scores) + intercept)


def fit_calibration(scores: np.ndarray, truth: np.ndarray, exclusive: bool) -> Calibration | None:
    """From the cells where both are known; None if there are none."""
    known = ~np.isnan(scores + truth)
    if not known.any():
        return None
    if exclusive:
        rows = known.all(1)
        return [[inverse_temperature(np.log(scores[rows] + 1e-30), truth[rows], PULL), 0.0]]
    return [platt(logit(p[k]), y[k], PULL) for p, y, k in zip(scores.T, truth.T, known.T, strict=True)]


def inverse_temperature(logits: np.ndarray, truth: np.ndarray, pull: float) -> float:
    """The most likely factor on the logits, by bisection on the slope of the convex loss."""
    low, high = 0.05, 200.0
    for _ in range(24):
        middle = (low * high) ** 0.5
        slope = np.sum((softmax(middle * logits) - truth) * logits) + pull * (middle - 1)
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float(middle)


def platt(z: np.ndarray, y: np.ndarray, pull: float) -> list[float]:
    """The most likely [slope, intercept], by Newton steps that are halved until they help.

    The slope stays positive, so that calibration never reverses a voter's ranking.
    """
    x, identity = np.stack([z, np.ones_like(z)], 1).astype(float), np.array([1.0, 0.0])

    def loss(w: np.ndarray) -> float:
        return float(np.sum(np.logaddexp(0, x @ w) - y * (x @ w)) + pull / 2 * np.sum((w - identity) ** 2))

    w = identity
    for _ in range(40):
        p = sigmoid(x @ w)
        step = np.linalg.solve((x.T * p * (1 - p)) @ x + pull * np.eye(2), x.T @ (p - y) + pull * (w - identity))
        if w[0] <= 0.05 and step[0] > 0:
            step = np.array([0, (np.sum(p - y) + pull * w[1]) / (np.sum(p * (1 - p)) + pull)])
        while np.abs(step).max() > 1e-6 and loss(w - step) > loss(w):
            step /= 2
        w = np.maximum(w - step, [0.05, -np.inf])
        if np.abs(step).max() <= 1e-6:
            break
    return w.tolist()


def aligned_to_dev(scores: np.ndarray, truth: np.ndarray, dev: np.ndarray) -> np.ndarray:
    """Out-of-fold scores moved to the scale of new rows.

    Out-of-fold scores are many, but they come from smaller models, on rows like the training ones. Dev rows are few,
    but stand for the rows to come. Where a score means something else on dev, the out-of-fold ones move by that
    difference, shrunk by the prior that there is none.
    """
    scores = scores.copy()
    for p, y in zip(scores.T, truth.T, strict=True):
        known, z = ~np.isnan(p + y), logit(p)
        folded, new = known & ~dev, known & dev
        if folded.any() and new.any():
            (slope, intercept), shift = platt(z[folded], y[folded], PULL), 0.0
            for _ in range(20):
                q = sigmoid(slope * z[new] + intercept + shift)
                shift -= np.clip((np.sum(q - y[new]) + SHIFT_PULL * shift) / (np.sum(q * (1 - q)) + SHIFT_PULL), -1, 1)
            p[folded] = sigmoid(z[folded] - shift / slope)
    return scores

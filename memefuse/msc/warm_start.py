"""A linear model for the heads to start from, self-trained in closed form. Not in the paper.

Heads that start at random believe their first guesses, and pseudo-labels then entrench them. Ridge regression that
takes on the surest unlabelled rows a few at a time does not, and its leave-one-out scores say how far to trust it.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from memefuse.decide.calibration import inverse_temperature, platt

PENALTY = 1.0
PSEUDO_WEIGHT = 0.3  # of a pseudo-labelled row, a labelled one weighing 1
CURRICULUM = np.linspace(0.1, 0.9, 12).tolist()  # the share of the unlabelled rows taken on, round by round


def with_bias(x: Tensor) -> Tensor:
    return F.pad(x, (0, 1), value=1.0)


def ridge(x: Tensor, y: Tensor, weights: Tensor, labelled: int) -> tuple[Tensor, Tensor]:
    """The coefficients, and the leave-one-out predictions of the first `labelled` rows."""
    used = weights > 0
    weighted = (x[used] * weights[used, None]).T
    factor = torch.linalg.cholesky(weighted @ x[used] + PENALTY * torch.eye(x.shape[1]))
    coefficients = torch.cholesky_solve(weighted @ y[used], factor)
    own = x[:labelled]
    leverage = (weights[:labelled] * torch.linalg.solve_triangular(factor, own.T, upper=False).square().sum(0))[:, None]
    return coefficients, (own @ coefficients - leverage * y[:labelled]) / (1 - leverage)


def warm_start(
    x: Tensor, labels: Tensor, classes: int, single_label: bool, zero_shot: Tensor | None, parts: dict[str, slice]
) -> dict[str, Tensor]:
    """For each head, a map from its `parts` of the features to logits.

    `x` holds the labelled rows, then the unlabelled, at unit length. With `single_label`, the first group is a choice
    among classes, and is self-trained. `zero_shot` maps `x` to that group's scores.
    """
    n, design = len(labels), with_bias(x)
    known = (labels >= 0)[..., None]
    hot = F.one_hot(labels.clamp(min=0), classes).float() * known
    y = torch.zeros(len(x), hot.shape[1] * classes)
    y[:n] = torch.where(known, hot, hot.sum(0) / known.sum(0).clamp(min=1)).flatten(1)
    weights = torch.zeros(len(x))
    # Classes weigh the same, or self-training would swallow a rare one.
    counts = hot[:, 0].sum(0)
    weights[:n] = n / counts.count_nonzero() / counts[labels[:, 0]] if single_label else 1.0

    prior = torch.zeros(x.shape[1], y.shape[1])
    if zero_shot is not None:
        guess = x @ zero_shot
        left, offered = (t[:n] - ridge(design, t, weights, n)[1] for t in (y[:, :classes], guess))
        prior[:, :classes] = zero_shot * ((left * offered).sum() / offered.square().sum().clamp(min=1e-9)).clamp(min=0)

    def fit(part: slice) -> tuple[Tensor, Tensor]:
        mean = x[:, part] @ prior[part]
        coefficients, held_out = ridge(with_bias(x[:, part]), y - mean, weights, n)
        return coefficients + F.pad(prior[part], (0, 0, 0, 1)), held_out + mean[:n]

    for share in CURRICULUM if single_label and len(x) > n else ():
        scores = design[n:] @ fit(slice(None))[0]
        if share == CURRICULUM[0]:
            y[n:] = scores  # subtypes keep what the labels alone say
        top = scores[:, :classes].topk(2)
        margin = top.values[:, 0] - top.values[:, 1]
        weights[n:] = PSEUDO_WEIGHT * (margin >= margin.quantile(1 - share))
        y[n:, :classes] = F.one_hot(top.indices[:, 0], classes).float()
    return {name: _as_logits(*fit(part), labels.numpy(), classes, single_label) for name, part in parts.items()}


def _as_logits(coefficients: Tensor, held_out: Tensor, labels: np.ndarray, classes: int, single_label: bool) -> Tensor:
    """Scaled so that the leave-one-out scores are probabilities."""
    logits = coefficients.unflatten(1, (-1, classes)).clone()
    for group, scores in enumerate(4 * held_out.unflatten(1, (-1, classes)).numpy().swapaxes(0, 1)):
        known = labels[:, group] >= 0
        scores, truth = scores[known], labels[known, group]
        if single_label and group == 0:
            logits[:, group] *= 4 * inverse_temperature(scores, np.eye(classes)[truth], 1.0)
        else:
            slope, intercept = platt(scores[:, 1] - scores[:, 0], truth, 1.0)
            logits[:, group] *= 4 * slope
            logits[-1, group, 1] += intercept
    return logits.flatten(1)

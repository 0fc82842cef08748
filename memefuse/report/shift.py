"""How far two sets of rows lie apart, as pure functions on arrays."""

from __future__ import annotations

import numpy as np

from memefuse.scores import auroc

FOLDS = 5
FEWEST_ROWS = 2 * FOLDS


def domain_auroc(source: np.ndarray, target: np.ndarray) -> float | None:
    """The held-out AUROC of a linear classifier that tells the rows of `target` from those of `source`.

    Both are (rows, features). It is about 0.5 for one distribution and 1 for two that share nothing. Rows with a NaN
    are left out, and with fewer than ten on either side the answer is None.
    """
    source, target = (x[np.isfinite(x).all(1)] for x in (source, target))
    if min(len(source), len(target)) < FEWEST_ROWS:
        return None
    x = np.concatenate([source, target], dtype=float)
    x -= x.mean(0)
    is_target, random = np.arange(len(x)) >= len(source), np.random.default_rng(0)
    fold = np.concatenate([random.permutation(len(side)) % FOLDS for side in (source, target)])
    scatter, areas = x.T @ x, []
    # Fisher's discriminant, shrunk by the mean variance: nothing to tune, and the features' scale does not matter.
    shrunk = scatter + (scatter.diagonal().mean() or 1) * np.eye(len(scatter))
    for held in (fold == number for number in range(FOLDS)):
        kept_source, kept_target, tested = ~held & ~is_target, ~held & is_target, x[held]
        apart = (kept_target / kept_target.sum() - kept_source / kept_source.sum()) @ x
        direction = np.linalg.solve(shrunk - tested.T @ tested, apart)
        areas.append(auroc(is_target[held], tested @ direction))
    return float(np.mean(np.array(areas, float)))


def chance_limit(sources: int, targets: int) -> float:
    """What `domain_auroc` seldom passes when nothing shifted.

    Three of Mann and Whitney's standard errors, and not two, since the folds learn from each other's rows.
    """
    return 0.5 + 3 * ((sources + targets + 1) / (12 * sources * targets)) ** 0.5


def principal_plane(x: np.ndarray) -> np.ndarray:
    """(rows, 2): the first two principal components, by subspace iteration."""
    x = x - x.mean(0)
    basis = np.random.default_rng(0).normal(size=(x.shape[1], 10)).astype(x.dtype)
    for _ in range(8):
        basis = np.linalg.qr(x.T @ (x @ basis))[0]
    left, strength, _ = np.linalg.svd(x @ basis, full_matrices=False)
    return np.pad(left * strength, ((0, 0), (0, 2)))[:, :2]
